#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tiepoint/io/photo.h"
#include "tiepoint/stitch/options.h"

namespace tiepoint::stitching {

/// Pixels in memory, or in an unnamed temporary file that is mapped into it.
class StoredPixels {
 public:
  StoredPixels() = default;
  StoredPixels(cv::Size size, int type, bool in_file);

  const cv::Mat& mat() const { return mat_; }
  /// The same kind of store with the pixels shrunk to `size`.
  StoredPixels shrunk(cv::Size size) const;
  /// Hands back the memory that using a file took. Others may go on using it meanwhile.
  void release() const;

 private:
  std::shared_ptr<void> mapping_;
  bool in_file_ = false;
  cv::Mat mat_;
};

/// A photo, decoded once, at the three sizes that the stages work on. The smaller ones come from
/// halving, which drops an odd row or column.
struct Source {
  Size size;
  /// In the common format. If `masked`, alpha is one more channel, and hidden pixels are all zero.
  StoredPixels pixels;
  bool masked = false;
  /// For matching.
  Picture grey;
  /// The part of the photo that `grey` shows.
  Size grey_extent;
  /// For exposure and seams: `pixels`, `preview_step` times smaller.
  cv::Mat preview;
  int preview_step = 1;

  int colours() const { return pixels.mat().channels() - (masked ? 1 : 0); }
  /// The value of white, and of full alpha.
  float white() const { return pixels.mat().depth() == CV_8U ? 255 : 65535; }
};

std::vector<Source> decode(std::span<const Photo> photos, const PixelFormat& format,
                           const StitchOptions& options, const Progress& progress);

}  // namespace tiepoint::stitching
