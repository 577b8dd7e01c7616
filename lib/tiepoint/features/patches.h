#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tiepoint/geometry/points.h"
#include "tiepoint/io/photo.h"

namespace tiepoint {

// Pictures here are 8-bit grey copies of photos, at any resolution. Points, distances and
// homographies are in pixels of the full-size photos.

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

/// A point of photo a and its place in photo b.
struct Tie {
  Eigen::Vector2d a;
  Eigen::Vector2d b;
  /// The map from small offsets in a to offsets in b.
  Eigen::Matrix2d shape;
  /// How far `b` may be off: a bound for a guess, and a standard error once it is aligned.
  double error;
};

/// The tie that a homography gives `point`.
Tie tie_at(const Eigen::Matrix3d& b_from_a, const Eigen::Vector2d& point, double error);

enum class Shape { known, guessed };

/// Whether both ends of `tie` lie far enough inside their photos, and from anything masked, to be
/// aligned.
bool can_align(const Pyramid& a, const Pyramid& b, const Tie& tie);

/// Moves the b end of each guess to where the patch around its a end fits best, from coarse to
/// fine. None where the patches do not agree.
std::vector<std::optional<Tie>> align_ties(const Pyramid& a, const Pyramid& b,
                                           std::span<const Tie> guesses, Shape shape, int threads);

/// Up to `count` well-textured points, spread evenly over a photo of `size`. Send them through a
/// model and `align_ties`, to get many more matches than descriptors give.
Points<2> find_corners(const Picture& grey, Size size, int count);

}  // namespace tiepoint
