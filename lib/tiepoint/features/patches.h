#pragma once

#include <optional>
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
/// Lucas-Kanade). None where the patches do not agree.
std::vector<std::optional<AffineMatch>> align_patches(const Pyramid& a, const Pyramid& b,
                                                      const AffineMatches& guesses,
                                                      LocalAffine affine, int threads);

/// How much the picture changes around a point, in the directions where it does so least and most:
/// the eigenvalues of the structure tensor, at half resolution, where jagged lines are smooth.
Eigen::Vector2d texture_at(const Pyramid& pyramid, const Eigen::Vector2d& point);

/// Up to `count` well-textured points, spread evenly over a photo of `size`. Send them through a
/// model and `align_ties`, to get many more matches than descriptors give.
Points<2> find_corners(const Picture& grey, Size size, int count);

}  // namespace tiepoint
