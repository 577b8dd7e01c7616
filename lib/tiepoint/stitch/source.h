#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tiepoint/stitch/options.h"
#include "tiepoint/views/view.h"

namespace tiepoint::stitching {

/// Pixels in memory, or in an unnamed temporary file that is mapped into it. If `masked`, alpha is
/// one more channel, and hidden pixels are all zero.
class StoredPixels {
 public:
  StoredPixels() = default;
  StoredPixels(cv::Size size, int type, bool masked, bool in_file);

  const cv::Mat& mat() const { return mat_; }
  bool masked() const { return masked_; }
  int colours() const { return mat_.channels() - (masked_ ? 1 : 0); }
  /// The value of white, and of full alpha.
  float white() const { return mat_.depth() == CV_8U ? 255 : 65535; }
  /// The same kind of store with the pixels shrunk to `size`.
  StoredPixels shrunk(cv::Size size) const;
  /// Hands back the memory that using a file took. Others may go on using it meanwhile.
  void release() const;

 private:
  std::shared_ptr<void> mapping_;
  bool masked_ = false;
  bool in_file_ = false;
  cv::Mat mat_;
};

struct Source {
  StoredPixels pixels;
  /// For exposure and seams: `pixels`, `preview_step` times smaller.
  cv::Mat preview;
  int preview_step = 1;
};

/// Photos, decoded once, at the three sizes that the stages work on. The smaller ones come from
/// halving, which drops an odd row or column.
struct Decoded {
  /// The most channels and bits among the photos, and the first one's colour profile.
  PixelFormat format;
  std::vector<Source> sources = {};
  std::vector<matching::View> views = {};
};

Decoded decode(std::span<const Photo> photos, const StitchOptions& options,
               const Progress& progress);

}  // namespace tiepoint::stitching
