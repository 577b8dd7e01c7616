#include "tiepoint/io/photo.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "tiepoint/io/photo/source.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using namespace libvips;

constexpr const char* kJpeg = "jpegload_source";
constexpr const char* kHeif = "heifload_source";
/// Only these see a user's file: the other loaders of libvips are not hardened against bad input.
constexpr std::array kLoaders = {kJpeg, "pngload_source", "tiffload_source", "webpload_source",
                                 kHeif};

std::shared_ptr<VipsSource> open_source(const Path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw FileError::from_errno(path, "read it", errno);
  const auto source = owned(LIBVIPS(source_new_from_descriptor)(descriptor));
  close(descriptor);
  if (!fs::is_regular_file(path)) throw FileError(path, "is a folder or a pipe; give a photo file");
  if (fs::file_size(path) == 0) throw FileError(path, "is empty; copy the photo again");
  return source;
}

/// By content, whatever the extension says.
std::string find_loader(const Path& path) {
  const auto source = open_source(path);
  for (const char* loader : kLoaders) {
    if (loader == kHeif) load_heif();
    if (LIBVIPS(type_find)("VipsOperation", loader) != 0 &&
        LIBVIPS(foreign_is_a_source)(loader, source.get())) {
      return loader;
    }
  }
  throw FileError(path, "is not a JPEG, PNG, TIFF, WebP, HEIC or AVIF picture; convert it to one");
}

PixelFormat format_of(const Image& image, const Path& path) {
  const VipsInterpretation space = image->Type;
  if (space == VIPS_INTERPRETATION_scRGB || space == VIPS_INTERPRETATION_LAB ||
      space == VIPS_INTERPRETATION_LABS || space == VIPS_INTERPRETATION_LABQ) {
    return {3, 16};
  }
  if (image->BandFmt != VIPS_FORMAT_UCHAR && image->BandFmt != VIPS_FORMAT_USHORT) {
    throw FileError(path, "has signed, 32-bit or floating-point pixels; save it with 8 or 16 bits");
  }
  PixelFormat format{image->Bands < 3 ? 1 : 3, image->BandFmt == VIPS_FORMAT_UCHAR ? 8 : 16};
  if (space != VIPS_INTERPRETATION_CMYK &&
      LIBVIPS(image_get_typeof)(image.get(), VIPS_META_ICC_NAME) != 0) {
    std::size_t length = 0;
    const void* bytes = nullptr;
    check(LIBVIPS(image_get_blob)(image.get(), VIPS_META_ICC_NAME, &bytes, &length));
    if (LIBVIPS(icc_is_compatible_profile)(image.get(), bytes, length)) {
      format.profile.assign(static_cast<const char*>(bytes), length);
    }
  }
  return format;
}

void read_header(PhotoSource& source) {
  const Image image = source.load();
  if (std::int64_t{image->Xsize} * image->Ysize > kMostPhotoPixels) {
    throw FileError(source.path,
                    fmt::format("has {} x {} pixels, above the limit of {} megapixels; shrink it",
                                image->Xsize, image->Ysize, kMostPhotoPixels / 1'000'000));
  }
  source.orientation = LIBVIPS(image_get_orientation)(image.get());
  source.size =
      source.transposed() ? Size{image->Ysize, image->Xsize} : Size{image->Xsize, image->Ysize};
  source.format = format_of(image, source.path);
  source.alpha = LIBVIPS(image_hasalpha)(image.get());
  source.focal_length = exif_focal_length(image);
}

}  // namespace

Image PhotoSource::load(int shrink) const {
  if (path.empty()) return borrow(pixels);
  const auto decode = [&](VipsSource* source, VipsImage** out, auto... options) {
    // Not "memory": that decodes on a thread pool, which can lose an error in the last rows.
    return LIBVIPS(call)(loader.c_str(), source, out, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                         VIPS_FAIL_ON_ERROR, options...);
  };
  return shrink > 1 ? made_by(decode, open_source(path), "shrink", shrink)
                    : made_by(decode, open_source(path));
}

int PhotoSource::quick_shrink(Size wanted, bool exact) const {
  const auto fits = [&](int side, int least, int shrink) {
    return (!exact || side % shrink == 0) && side / shrink >= least;
  };
  int shrink = loader == kJpeg ? 8 : 1;
  while (shrink > 1 &&
         !(fits(size.width, wanted.width, shrink) && fits(size.height, wanted.height, shrink))) {
    shrink /= 2;
  }
  return shrink;
}

Photo Photo::open(const Path& path, const Path& mask) {
  PhotoSource source{.name = path.string(), .path = path, .loader = find_loader(path)};
  source.reporting_damage([&] { read_header(source); });
  const Photo photo(std::make_shared<PhotoSource>(std::move(source)));
  return mask.empty() ? photo : photo.with_mask(open(mask));
}

Photo Photo::from_pixels(const cv::Mat& pixels, std::string name, const cv::Mat& mask) {
  if (pixels.empty() || pixels.dims != 2 || pixels.channels() > 4 ||
      (pixels.depth() != CV_8U && pixels.depth() != CV_16U) || pixels.total() > kMostPhotoPixels) {
    throw std::invalid_argument(fmt::format(
        "{} has {} x {} pixels of {} channels and {} bits; give up to {} megapixels of 1 "
        "to 4 channels, as unsigned integers of 8 or 16 bits",
        name, pixels.cols, pixels.rows, pixels.channels(), 8 * pixels.elemSize1(),
        kMostPhotoPixels / 1'000'000));
  }
  const Photo photo(std::make_shared<PhotoSource>(
      PhotoSource{.name = std::move(name),
                  .pixels = pixels.isContinuous() ? pixels : pixels.clone(),
                  .size = {pixels.cols, pixels.rows},
                  .format = PixelFormat::of(pixels),
                  .alpha = pixels.channels() % 2 == 0}));
  if (mask.empty()) return photo;
  return photo.with_mask(from_pixels(mask != 0, "the mask of " + photo.name()));
}

Photo Photo::with_mask(const Photo& mask) const {
  if (!same_shape(mask.size(), size())) {
    throw FileError(
        mask.name(),
        fmt::format("is {} x {}, but {} is {} x {}; give a mask of the photo's shape",
                    mask.size().width, mask.size().height, name(), size().width, size().height));
  }
  const auto source = std::make_shared<PhotoSource>(*source_);
  source->mask = mask;
  return Photo(source);
}

const std::string& Photo::name() const { return source_->name; }
Size Photo::size() const { return source_->size; }
const PixelFormat& Photo::format() const { return source_->format; }
bool Photo::masked() const { return source_->alpha || source_->mask; }
std::optional<double> Photo::focal_length() const { return source_->focal_length; }

Size Photo::quick_size(double pixels) const {
  Size quick = size();
  while (std::min(quick.width, quick.height) >= 2 && 0.25 * quick.width * quick.height >= pixels) {
    quick = {quick.width / 2, quick.height / 2};
  }
  return quick;
}

Size shrunk_to(Size size, double pixels) {
  const double scale = std::min(1.0, std::sqrt(pixels / size.width / size.height));
  const auto scaled = [&](int side) { return std::max(1, cvRound(side * scale)); };
  return {scaled(size.width), scaled(size.height)};
}

PixelFormat common_format(std::span<const Photo> photos) {
  PixelFormat common{1, 8};
  for (const Photo& photo : photos) {
    common.channels = std::max(common.channels, photo.format().channels);
    common.bits = std::max(common.bits, photo.format().bits);
  }
  const auto first = std::ranges::find_if(photos, [&](const Photo& photo) {
    return photo.format().channels == common.channels && !photo.format().profile.empty();
  });
  if (first != photos.end()) common.profile = first->format().profile;
  return common;
}

std::vector<Path> photos_in(const Path& folder) {
  constexpr std::array kExtensions = {".jpg",  ".jpeg", ".jpe",  ".jfif", ".png", ".tif",
                                      ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif"};
  std::error_code error;
  std::vector<Path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const Path& path = entry.path();
    if (!path.filename().string().starts_with('.') && !entry.is_directory() &&
        std::ranges::count(kExtensions, extension(path)) > 0) {
      paths.push_back(path);
    }
  }
  if (error) throw FileError::from_errno(folder, "list it", error.value());
  std::ranges::sort(paths);
  return paths;
}

std::vector<Photo> open_photos(std::span<const Path> files, std::span<const Path> masks) {
  if (masks.size() > 1 && masks.size() != files.size()) {
    throw std::invalid_argument(
        fmt::format("there are {} masks for {} photos; give one for all, or one for each",
                    masks.size(), files.size()));
  }
  std::vector<Photo> photos;
  for (std::size_t i = 0; i < files.size(); ++i) {
    photos.push_back(Photo::open(files[i], masks.empty() ? Path() : masks[i % masks.size()]));
  }
  return photos;
}

std::vector<Path> list_photos(std::span<const Path> inputs) {
  std::vector<Path> files;
  for (const Path& input : inputs) {
    std::error_code ignored;  // Opening it as a photo will say what is wrong.
    if (!std::filesystem::is_directory(input, ignored)) {
      files.push_back(input);
      continue;
    }
    const std::vector<Path> found = photos_in(input);
    if (found.empty()) throw FileError(input, "there are no photos in this folder");
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace tiepoint
