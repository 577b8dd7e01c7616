#pragma once

#include <cstdint>
#include <memory>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tiepoint/geometry/points.h"
#include "tiepoint/io/file.h"

namespace tiepoint {

/// A photo with more pixels is refused from its header.
constexpr std::int64_t kMostPhotoPixels = 1'000'000'000;

/// Upright pixels in memory.
struct Picture {
  /// Grey or RGB (not BGR), of 8 or 16 bits.
  cv::Mat pixels;
  /// 8 bits: 255 where a pixel counts, 0 where it is transparent or masked. Empty if all count.
  cv::Mat mask = {};

  Size size() const { return {pixels.cols, pixels.rows}; }
};

struct PixelFormat {
  /// 1 or 3.
  int channels = 3;
  /// 8 or 16.
  int bits = 8;
  /// The bytes of an ICC profile; empty for sRGB.
  std::string profile = {};

  /// Of grey or RGB pixels, with or without alpha.
  static PixelFormat of(const cv::Mat& pixels) {
    return {pixels.channels() < 3 ? 1 : 3, pixels.depth() == CV_8U ? 8 : 16};
  }
  int cv_type() const { return CV_MAKETYPE(bits == 8 ? CV_8U : CV_16U, channels); }
};

struct PhotoSource;

/// A photo in a file or in memory, seen upright. It holds no decoded pixels, is cheap to copy, and
/// may be read from several threads at once. Every read throws `FileError` for a damaged file.
class Photo {
 public:
  /// Reads only the header. `mask` names a picture of the same shape, black where the photo is to
  /// be ignored.
  static Photo open(const Path& path, const Path& mask = {});

  /// Shares `pixels`: grey, grey and alpha, RGB or RGBA, of 8 or 16 bits. `mask` has 8 bits, and is
  /// 0 where the photo is to be ignored.
  static Photo from_pixels(const cv::Mat& pixels, std::string name, const cv::Mat& mask = {});

  /// This photo, ignored where `mask` is black. Throws `FileError` if their shapes differ.
  Photo with_mask(const Photo& mask) const;

  /// The path as it was given, or the name.
  const std::string& name() const;
  Size size() const;
  /// The format that loses nothing. CMYK counts as sRGB.
  const PixelFormat& format() const;
  /// Whether there is an alpha channel or a mask.
  bool masked() const;
  /// In pixels of `size()`, where EXIF gives it.
  std::optional<double> focal_length() const;

  /// The whole photo shrunk to `size`, in `format`. Pixel x of the result is centred on
  /// (x + 0.5) * size().width / size.width - 0.5 of the photo.
  Picture read(Size size, const PixelFormat& format) const;

  /// The same in 8-bit grey, for finding features: faster, since colour profiles are ignored, and
  /// 16-bit values are stretched to use the range.
  Picture read_grey(Size size) const;

  /// The size of at least about `pixels` pixels that is quickest to read: the photo's own, divided
  /// by a power of two.
  Size quick_size(double pixels) const;

 private:
  friend struct PhotoSource;

  explicit Photo(std::shared_ptr<const PhotoSource> source) : source_(std::move(source)) {}

  std::shared_ptr<const PhotoSource> source_;
};

/// Decodes a photo from top to bottom, on the calling thread, holding only a few rows. A photo that
/// is stored turned, or in a format that cannot stream, is held whole from the first read on.
class PhotoRows {
 public:
  PhotoRows(const Photo& photo, Size size, const PixelFormat& format);
  PhotoRows(PhotoRows&&) noexcept;
  PhotoRows& operator=(PhotoRows&&) noexcept;
  ~PhotoRows();

  /// Fills `pixels` (the full width, of the format's type; it may be part of a larger matrix) with
  /// the next `pixels.rows` rows. Likewise `mask`, unless it is empty.
  void read(cv::Mat pixels, cv::Mat mask = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Saves the 20 ms in which libvips would load all its plug-ins; the one for HEIC is then loaded
/// when it is needed. For a program that makes no other use of libvips, before it starts threads.
void defer_photo_plugins();

/// `size` reduced to at most about `pixels` pixels, in the same shape. Never enlarged.
Size shrunk_to(Size size, double pixels);

/// The format that holds all of `photos`: the most channels and bits, and the first profile.
PixelFormat common_format(std::span<const Photo> photos);

/// The files of `folder` that have a photo's extension and are not hidden, in order of name.
std::vector<Path> photos_in(const Path& folder);

/// The files among `inputs`, with each folder replaced by its photos.
std::vector<Path> list_photos(std::span<const Path> inputs);

/// Opens `files` with no mask, one mask for all, or one for each. An empty path is no mask.
std::vector<Photo> open_photos(std::span<const Path> files, std::span<const Path> masks = {});

}  // namespace tiepoint
