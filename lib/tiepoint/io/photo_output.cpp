#include "tiepoint/io/photo_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <exception>
#include <mutex>

#include "tiepoint/io/photo/source.h"

namespace tiepoint {
namespace {

using namespace libvips;

enum class Codec { jpeg, png, tiff, webp, heic, avif };

struct FileType {
  std::string_view extension;
  Codec codec;
  int longest_side;
  int most_bits;
};

constexpr int kLongestSide = 10'000'000;  // What libvips can address.
constexpr std::array<FileType, 8> kFileTypes = {{
    {".jpg", Codec::jpeg, 65'500, 8},
    {".jpeg", Codec::jpeg, 65'500, 8},
    {".png", Codec::png, kLongestSide, 16},
    {".tif", Codec::tiff, kLongestSide, 16},
    {".tiff", Codec::tiff, kLongestSide, 16},
    {".webp", Codec::webp, 16'383, 8},
    {".heic", Codec::heic, 16'384, 8},
    {".avif", Codec::avif, 16'384, 8},
}};

const FileType& file_type(const Path& path, Size size = {1, 1}) {
  const auto type = std::ranges::find(kFileTypes, extension(path), &FileType::extension);
  if (type == kFileTypes.end()) {
    throw FileError(path,
                    "names no picture type; end it in .jpg, .png, .tif, .webp, .heic or .avif");
  }
  if (std::max(size.width, size.height) > type->longest_side) {
    throw FileError(path,
                    fmt::format("would be {} x {} pixels, but a {} file holds at most {} a "
                                "side; write .tif or .png, or a smaller picture",
                                size.width, size.height, type->extension, type->longest_side));
  }
  return *type;
}

/// Turns a `StripSource` into an image that libvips can pull regions from, top to bottom.
class StripFeed {
 public:
  StripFeed(const PhotoOutput& output, int bits, const StripSource& source)
      : output_(output), bits_(bits), source_(source) {}

  Image image() {
    const std::lock_guard lock(mutex_);
    Image image = owned(LIBVIPS(image_new)());
    LIBVIPS(image_init_fields)
    (image.get(), output_.size.width, output_.size.height, channels(),
     bits_ == 8 ? VIPS_FORMAT_UCHAR : VIPS_FORMAT_USHORT, VIPS_CODING_NONE,
     interpretation(output_.format.channels, bits_), 72 / 25.4, 72 / 25.4);
    check(LIBVIPS(image_pipelinev)(image.get(), VIPS_DEMAND_STYLE_FATSTRIP, nullptr));
    check(LIBVIPS(image_generate)(image.get(), nullptr, generate, nullptr, this, nullptr));
    image = made_by(LIBVIPS(copy), image);
    // One worker asks for the rows in order.
    LIBVIPS(image_set_int)(image.get(), VIPS_META_CONCURRENCY, 1);
    return image;
  }

  void rethrow() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int channels() const { return output_.format.channels + output_.alpha; }

  static int generate(VipsRegion* region, void*, void* self, void*, gboolean*) {
    auto& feed = *static_cast<StripFeed*>(self);
    const std::lock_guard lock(feed.mutex_);
    try {
      if (!feed.failure_) feed.fill(region);
    } catch (...) {
      feed.failure_ = std::current_exception();
    }
    return feed.failure_ ? -1 : 0;
  }

  void fill(VipsRegion* region) {
    const VipsRect& area = region->valid;
    while (!strips_.empty() && first_row_ + strips_.front().rows <= area.top) {
      first_row_ += strips_.front().rows;
      strips_.pop_front();
    }
    if (area.top < first_row_) throw std::logic_error("the encoder asked for rows out of order");
    while (end_row_ < area.top + area.height) fetch();

    cv::Mat rows = pixels_of(*region);
    auto strip = strips_.begin();
    for (int y = area.top, top = first_row_; y < area.top + area.height; ++y) {
      while (y >= top + strip->rows) top += (strip++)->rows;
      std::memcpy(rows.ptr(y - area.top), strip->ptr(y - top, area.left),
                  area.width * strip->elemSize());
    }
  }

  void fetch() {
    cv::Mat strip = source_(end_row_);
    if (strip.empty() || strip.cols != output_.size.width || strip.channels() != channels() ||
        strip.depth() != CV_MAT_DEPTH(output_.format.cv_type())) {
      throw std::invalid_argument("a strip does not fit " + output_.path.string());
    }
    if (bits_ < output_.format.bits) strip.convertTo(strip, CV_8U, 1 / 257.0);
    end_row_ += strip.rows;
    strips_.push_back(strip);
  }

  const PhotoOutput& output_;
  int bits_;
  const StripSource& source_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::deque<cv::Mat> strips_;
  int first_row_ = 0;
  int end_row_ = 0;
};

/// libvips gives a text tag as "TEXT (TEXT, ASCII, ...)", and on writing drops only what follows
/// the last bracket, which garbles a text that has brackets of its own.
std::string writable(const std::string& tag) {
  for (std::size_t at = tag.find(" (", 1); at != tag.npos; at = tag.find(" (", at + 1)) {
    if (tag.compare(at + 2, at, tag, 0, at) == 0) return tag.substr(0, at) + " ()";
  }
  return tag;
}

/// Only tags that stay true of a new picture. libvips adds its size and upright orientation.
void copy_tags(const Photo& photo, bool keep_location, const Image& image) {
  const Image original = PhotoSource::of(photo).load();
  const auto copy = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      const char* const tag = text_of(original, name);
      if (tag != nullptr) LIBVIPS(image_set_string)(image.get(), name, writable(tag).c_str());
    }
  };
  copy({"exif-ifd0-Make", "exif-ifd0-Model", "exif-ifd0-Artist", "exif-ifd0-Copyright",
        "exif-ifd2-DateTimeOriginal", "exif-ifd2-OffsetTimeOriginal", "exif-ifd2-LensModel"});
  if (!keep_location) return;
  copy({"exif-ifd3-GPSLatitude", "exif-ifd3-GPSLatitudeRef", "exif-ifd3-GPSLongitude",
        "exif-ifd3-GPSLongitudeRef"});
}

void attach(const Image& image, const char* name, const std::string& bytes) {
  if (!bytes.empty()) LIBVIPS(image_set_blob_copy)(image.get(), name, bytes.data(), bytes.size());
}

void save(const Image& image, Codec codec, int quality, VipsTarget* target) {
  const auto with = [&](auto saver, auto... options) {
    check(saver(image.get(), target, options..., nullptr));
  };
  switch (codec) {
    case Codec::jpeg:
      return with(LIBVIPS(jpegsave_target), "Q", quality, "subsample_mode",
                  quality > 95 ? VIPS_FOREIGN_SUBSAMPLE_OFF : VIPS_FOREIGN_SUBSAMPLE_ON);
    case Codec::png:  // Harder compression takes several times as long, for a tenth of the size.
      return with(LIBVIPS(pngsave_target), "compression", 1, "filter", VIPS_FOREIGN_PNG_FILTER_UP);
    case Codec::tiff: {
      const double bytes = (image->BandFmt == VIPS_FORMAT_UCHAR ? 1.0 : 2.0) * image->Bands *
                           image->Xsize * image->Ysize;
      return with(LIBVIPS(tiffsave_target), "bigtiff", gboolean{bytes > 4e9});
    }
    case Codec::webp:
      return with(LIBVIPS(webpsave_target), "Q", quality);
    case Codec::heic:
    case Codec::avif:
      load_heif();
      return with(LIBVIPS(heifsave_target), "Q", quality, "bitdepth", 8, "compression",
                  codec == Codec::heic ? VIPS_FOREIGN_HEIF_COMPRESSION_HEVC
                                       : VIPS_FOREIGN_HEIF_COMPRESSION_AV1);
  }
}

void encode(const PhotoOutput& output, const StripSource& strips, VipsTarget* target) {
  output.options.validate();
  const FileType& type = file_type(output.path, output.size);
  StripFeed feed(output, std::min(output.format.bits, type.most_bits), strips);
  try {
    const Image image = feed.image();
    if (output.tags_from) copy_tags(*output.tags_from, output.options.keep_location, image);
    attach(image, VIPS_META_ICC_NAME, output.format.profile);
    attach(image, VIPS_META_XMP_NAME, output.xmp);
    save(image, type.codec, output.options.quality, target);
  } catch (const Error& error) {
    feed.rethrow();
    throw FileError(output.path,
                    fmt::format("cannot write it; is the disk full? ({})", error.what()));
  }
  feed.rethrow();
}

PhotoOutput output_for(const Path& path, const cv::Mat& pixels, const SaveOptions& options) {
  return {.path = path,
          .size = {pixels.cols, pixels.rows},
          .format = PixelFormat::of(pixels),
          .alpha = pixels.channels() % 2 == 0,
          .options = options};
}

}  // namespace

void SaveOptions::validate() const {
  if (quality < 1 || quality > 100) {
    throw std::invalid_argument(fmt::format("quality is {}; give a number from 1 to 100", quality));
  }
}

Settings settings(SaveOptions& options) {
  return {
      {"quality", &options.quality, "Quality of a JPEG, WebP, HEIC or AVIF output, from 1 to 100"},
      {"keep_location", &options.keep_location,
       "Copy latitude and longitude into a JPEG, WebP, HEIC or AVIF output"},
  };
}

bool holds_alpha(const Path& path) { return file_type(path).codec != Codec::jpeg; }

void check_photo_output(const Path& path, std::span<const Path> inputs, Size size) {
  check_output(path, inputs);
  if (!path.empty()) file_type(path, size);
}

void write_photo(const PhotoOutput& output, const StripSource& strips) {
  OutputFile file(output.path);
  encode(output, strips, owned(LIBVIPS(target_new_to_descriptor)(file.descriptor())).get());
  file.commit();
}

void write_photo(const Path& path, const cv::Mat& pixels, const SaveOptions& options) {
  write_photo(output_for(path, pixels, options), [&](int) { return pixels; });
}

std::string encode_photo(const cv::Mat& pixels, std::string_view extension,
                         const SaveOptions& options, const std::string& profile) {
  const auto target = owned(LIBVIPS(target_new_to_memory)());
  PhotoOutput output = output_for(fmt::format("picture{}", extension), pixels, options);
  output.format.profile = profile;
  encode(
      output, [&](int) { return pixels; }, target.get());
  VipsBlob* blob = nullptr;
  g_object_get(target.get(), "blob", &blob, nullptr);
  const std::unique_ptr<VipsArea, void (*)(VipsArea*)> bytes(VIPS_AREA(blob), LIBVIPS(area_unref));
  return {static_cast<const char*>(bytes->data), bytes->length};
}

}  // namespace tiepoint
