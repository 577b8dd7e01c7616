// Decoding. Regions are pulled on the calling thread, since callers read several photos at once.
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "tiepoint/io/photo/source.h"

namespace tiepoint {
namespace {

using namespace libvips;

/// Few enough to stay in the cache between decoding and conversion.
constexpr int kStripRows = 16;
/// A shrunken mask counts only pixels that nothing masked has bled into.
constexpr int kSolid = 250;

cv::Size cv_size(Size size) { return {size.width, size.height}; }

Size as_stored(const PhotoSource& source, Size upright) {
  return source.transposed() ? Size{upright.height, upright.width} : upright;
}

cv::Mat upright(const cv::Mat& stored, int orientation) {
  if (stored.empty()) return stored;
  cv::Mat turned = orientation >= 5 ? stored.t() : stored;
  constexpr int kFlips[] = {1, -1, 0};
  if (orientation % 4 != 1) cv::flip(turned, turned, kFlips[(orientation - 2) % 4]);
  return turned;
}

cv::Mat resized(const cv::Mat& pixels, Size size) {
  if (pixels.empty() || pixels.size() == cv_size(size)) return pixels;
  cv::Mat result;
  cv::resize(pixels, result, cv_size(size), 0, 0,
             size.width < pixels.cols ? cv::INTER_AREA : cv::INTER_LINEAR);
  return result;
}

/// Resamples what the decoder made with `shrink`, which may stop short of the photo's right and
/// bottom edges, so that it reaches them.
cv::Mat spanning(const cv::Mat& pixels, int shrink, Size photo) {
  const double x = 1.0 * photo.width / (shrink * pixels.cols);
  const double y = 1.0 * photo.height / (shrink * pixels.rows);
  if (x == 1 && y == 1) return pixels;
  cv::Mat result;
  cv::warpAffine(pixels, result, cv::Matx23d(x, 0, (x - 1) / 2, 0, y, (y - 1) / 2), pixels.size(),
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
  return result;
}

/// From the embedded profile, or else sRGB, to `profile`, which libvips takes only as a file.
Image with_profile(const Image& image, const std::string& profile, int bits) {
  const auto convert = [&](const std::string& file) {
    const bool cmyk = image->Type == VIPS_INTERPRETATION_CMYK;
    return made_by(LIBVIPS(icc_transform), image, file.c_str(), "embedded", TRUE, "input_profile",
                   cmyk ? "cmyk" : "srgb", "depth", bits);
  };
  if (profile.empty()) return convert("srgb");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      fdopen(memfd_create("profile", MFD_CLOEXEC), "w"), fclose);
  if (!file || std::fwrite(profile.data(), profile.size(), 1, file.get()) != 1 ||
      std::fflush(file.get()) != 0) {
    throw FileError::from_errno("a colour profile", "hold it", errno);
  }
  return convert(fmt::format("/proc/self/fd/{}", fileno(file.get())));
}

/// Grey or RGB of 8 or 16 bits, in the colours of `profile`; then, if the photo has alpha, a band
/// that is 255 where it is mostly opaque.
Image colours_and_coverage(const PhotoSource& source, int shrink, const std::string& profile) {
  Image image = source.load(shrink);
  const PixelFormat& own = source.format;
  const bool cmyk = image->Type == VIPS_INTERPRETATION_CMYK;
  if (image->Coding != VIPS_CODING_NONE ||
      (image->BandFmt != VIPS_FORMAT_UCHAR && image->BandFmt != VIPS_FORMAT_USHORT)) {
    image = made_by(LIBVIPS(colourspace), image, VIPS_INTERPRETATION_RGB16);
  }
  const int bands = cmyk ? 4 : own.channels;
  Image colours =
      image->Bands == bands ? image : made_by(LIBVIPS(extract_band), image, 0, "n", bands);
  if (cmyk || own.profile != profile) {
    if (own.channels == 1 && own.profile.empty()) {
      colours = made_by(LIBVIPS(colourspace), colours, interpretation(3, own.bits));
    }
    colours = with_profile(colours, profile, own.bits);
  }
  if (!source.alpha) return colours;
  const Image opaque = made_by(LIBVIPS(moreeq_const1), made_by(LIBVIPS(extract_band), image, bands),
                               own.bits == 8 ? 128.0 : 32768.0);
  VipsImage* both = nullptr;
  check(LIBVIPS(bandjoin2)(colours.get(), opaque.get(), &both, nullptr));
  return owned(both);
}

/// Copies to the channels and depth of `to`.
void convert(const cv::Mat& from, cv::Mat& to) {
  const bool same_depth = from.depth() == to.depth();
  cv::Mat recoloured = same_depth ? to : cv::Mat();
  if (from.channels() != to.channels()) {
    cv::cvtColor(from, recoloured, to.channels() == 1 ? cv::COLOR_RGB2GRAY : cv::COLOR_GRAY2RGB);
  } else {
    from.copyTo(recoloured);
  }
  if (!same_depth) recoloured.convertTo(to, to.depth(), to.depth() == CV_8U ? 1 / 257.0 : 257.0);
}

/// The rows of a photo as it is stored.
class Decoder {
 public:
  Decoder(const PhotoSource& source, int shrink, Size size, const std::string& profile)
      : source_(source) {
    const Size stored = as_stored(source, size);
    source_.reporting_damage([&] {
      image_ = colours_and_coverage(source, shrink, profile);
      if (stored != Size{image_->Xsize, image_->Ysize}) {
        image_ = made_by(LIBVIPS(resize), image_, 1.0 * stored.width / image_->Xsize, "vscale",
                         1.0 * stored.height / image_->Ysize);
      }
    });
    if (stored != Size{image_->Xsize, image_->Ysize}) {
      throw FileError(source.name, "changed while it was being read");
    }
  }

  void read(cv::Mat pixels, cv::Mat mask) {
    // A region belongs to one thread, and the next call may come from another.
    const auto region = owned(LIBVIPS(region_new)(image_.get()));
    for (int top = 0; top < pixels.rows; top += kStripRows) {
      const cv::Range rows(top, std::min(top + kStripRows, pixels.rows));
      const VipsRect area{0, next_row_, pixels.cols, rows.size()};
      source_.reporting_damage([&] { check(LIBVIPS(region_prepare)(region.get(), &area)); });
      cv::Mat strip = pixels_of(*region);
      if (source_.alpha) {
        std::vector<cv::Mat> bands;
        cv::split(std::exchange(strip, {}), bands);
        if (!mask.empty()) cv::compare(bands.back(), kSolid, mask.rowRange(rows), cv::CMP_GE);
        cv::merge(bands.data(), bands.size() - 1, strip);
      }
      cv::Mat target = pixels.rowRange(rows);
      convert(strip, target);
      next_row_ += rows.size();
    }
  }

  Picture read_all(int type) {
    Picture picture{cv::Mat(image_->Ysize, image_->Xsize, type)};
    if (source_.alpha) picture.mask.create(picture.pixels.size(), CV_8U);
    read(picture.pixels, picture.mask);
    return picture;
  }

 private:
  const PhotoSource& source_;
  Image image_;
  int next_row_ = 0;
};

cv::Mat read_mask(const Photo& mask, Size size) {
  const Picture picture = mask.read(mask.size(), {1, mask.format().bits, mask.format().profile});
  // Masks come as 0 and 1 as well as black and white.
  double most = 0;
  cv::minMaxLoc(picture.pixels, nullptr, &most);
  cv::Mat kept = picture.pixels > most / 2;
  if (!picture.mask.empty()) kept &= picture.mask;
  return resized(kept, size) >= kSolid;
}

/// Maps all but the few most extreme values onto 8 bits.
cv::Mat stretched(const Picture& deep) {
  constexpr double kSigmas = 6;  // No Gaussian photo has a pixel beyond; a hot pixel lies there.
  double least = 0;
  double most = 0;
  cv::minMaxLoc(deep.pixels, &least, &most, nullptr, nullptr, deep.mask);
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(deep.pixels, mean, deviation, deep.mask);
  least = std::max(least, mean[0] - kSigmas * deviation[0]);
  most = std::min(most, mean[0] + kSigmas * deviation[0]);
  const double gain = 255 / std::max(1.0, most - least);
  cv::Mat grey;
  deep.pixels.convertTo(grey, CV_8U, gain, -least * gain);
  return grey;
}

void require_positive(Size size) {
  if (size.width > 0 && size.height > 0) return;
  throw std::invalid_argument(
      fmt::format("a photo cannot be read at {} x {} pixels", size.width, size.height));
}

}  // namespace

struct PhotoRows::State {
  Photo photo;
  Size size;
  int type;
  std::optional<Decoder> decoder;
  /// The whole of a photo that is stored turned, and of a separate mask.
  Picture turned = {};
  cv::Mat mask = {};
  int next_row = 0;
};

PhotoRows::PhotoRows(const Photo& photo, Size size, const PixelFormat& format) {
  require_positive(size);
  const PhotoSource& source = PhotoSource::of(photo);
  state_.reset(
      new State{photo, size, format.cv_type(),
                Decoder(source, source.quick_shrink(size, /*exact=*/true), size, format.profile)});
}

PhotoRows::PhotoRows(PhotoRows&&) noexcept = default;
PhotoRows& PhotoRows::operator=(PhotoRows&&) noexcept = default;
PhotoRows::~PhotoRows() = default;

void PhotoRows::read(cv::Mat pixels, cv::Mat mask) {
  State& state = *state_;
  const PhotoSource& source = PhotoSource::of(state.photo);
  const cv::Range rows(state.next_row, state.next_row + pixels.rows);
  if (rows.empty()) return;
  if (pixels.cols != state.size.width || pixels.type() != state.type ||
      rows.end > state.size.height ||
      (!mask.empty() && (mask.size() != pixels.size() || mask.type() != CV_8U))) {
    throw std::invalid_argument("the rows to fill do not fit " + source.name);
  }
  state.next_row = rows.end;
  if (!mask.empty() && !source.alpha) mask = 255;

  if (source.orientation == 1) {
    state.decoder->read(pixels, mask);
  } else {
    if (state.decoder) {
      const Picture stored = state.decoder->read_all(state.type);
      state.decoder.reset();
      state.turned = {upright(stored.pixels, source.orientation),
                      upright(stored.mask, source.orientation)};
    }
    state.turned.pixels.rowRange(rows).copyTo(pixels);
    if (!mask.empty() && source.alpha) state.turned.mask.rowRange(rows).copyTo(mask);
  }
  if (source.mask && !mask.empty()) {
    if (state.mask.empty()) state.mask = read_mask(*source.mask, state.size);
    mask &= state.mask.rowRange(rows);
  }
}

Picture Photo::read(Size size, const PixelFormat& format) const {
  PhotoRows rows(*this, size, format);
  Picture picture{cv::Mat(cv_size(size), format.cv_type())};
  if (masked()) picture.mask.create(cv_size(size), CV_8U);
  rows.read(picture.pixels, picture.mask);
  return picture;
}

Picture Photo::read_grey(Size size) const {
  require_positive(size);
  const PhotoSource& source = *source_;
  const int shrink = source.quick_shrink(size, /*exact=*/false);
  const Size quick{source.size.width / shrink, source.size.height / shrink};
  const Picture stored = Decoder(source, shrink, quick, source.format.profile)
                             .read_all(source.format.bits == 8 ? CV_8U : CV_16U);
  const auto finish = [&](const cv::Mat& plane) {
    const cv::Mat whole = spanning(plane, shrink, as_stored(source, source.size));
    return upright(resized(whole, as_stored(source, size)), source.orientation);
  };

  Picture grey{finish(stored.pixels)};
  if (source.alpha) grey.mask = finish(stored.mask) >= kSolid;
  if (source.mask) {
    const cv::Mat kept = read_mask(*source.mask, size);
    grey.mask = source.alpha ? grey.mask & kept : kept;
  }
  if (!grey.mask.empty() && cv::countNonZero(grey.mask) == cv_size(size).area())
    grey.mask = cv::Mat();
  if (source.format.bits == 16) grey.pixels = stretched(grey);
  return grey;
}

}  // namespace tiepoint
