#pragma once

#include <vector>

#include "tiepoint/features/match.h"

namespace tiepoint {

// Pictures here are 8-bit grey copies of photos, at any resolution. Points and distances are
// in pixels of the full-size photos.

/// A picture and its halvings.
struct Pyramid {
  Pyramid() = default;
  Pyramid(const Picture& grey, Size photo);

  std::vector<cv::Mat> levels;
  /// Pixels of the photo for each of the first level.
  Eigen::Array2d step;
  /// The integral image of the masked pixels; empty if there are none.
  cv::Mat hidden;
};

/// Whether both ends of `match` lie far enough inside their photos, and from anything masked, to be
/// aligned.
bool can_align(const Pyramid& a, const Pyramid& b, const AffineMatch& match);

/// Whether alignment takes a match's `affine` as known, or refines it too.
enum class LocalAffine { known, guessed };

/// Moves the b end of each guess to where the patch around its a end fits best (pyramidal
/// Lucas-Kanade). Where the patches do not agree, the guess stays as it is, and is not `aligned`.
AffineMatches align_patches(const Pyramid& a, const Pyramid& b, AffineMatches guesses,
                            LocalAffine affine, int threads);

/// How much the picture changes around a point in the direction where it does so least: the smaller
/// eigenvalue of the structure tensor, at half resolution, where jagged lines are smooth.
double texture_at(const Pyramid& pyramid, const Eigen::Vector2d& point);

/// About `count` well-textured points, spread evenly (Shi and Tomasi 1994), masked or not. Send
/// them through a model and `align_patches`, to get many more matches than descriptors give.
Points<2> find_corners(const Pyramid& pyramid, int count);

}  // namespace tiepoint
