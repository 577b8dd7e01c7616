#pragma once

#include <Eigen/Core>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

namespace tiepoint {

/// One point to a row. `Dims` may be `Eigen::Dynamic`.
template <int Dims>
using Points = Eigen::Matrix<double, Eigen::Dynamic, Dims, Eigen::RowMajor>;

/// Borrows densely packed rows, and copies any other Eigen expression.
template <int Dims>
using PointsView = Eigen::Ref<const Points<Dims>, 0, Eigen::OuterStride<Dims>>;

/// The size of an image, in pixels.
struct Size {
  int width = 0;
  int height = 0;

  double diagonal() const { return std::sqrt(1.0 * width * width + 1.0 * height * height); }
  bool operator==(const Size&) const = default;
};

/// What may be known about matches beside their positions. All of it is optional.
struct Hints {
  /// One value to a match, on any scale; higher means likelier. Better matches are tried first.
  std::span<const double> quality = {};
  std::optional<Size> size_a = {};
  std::optional<Size> size_b = {};
};

/// Row i of `a` and row i of `b` are thought to show the same thing.
struct Matches {
  Points<2> a;
  Points<2> b;
  std::vector<double> quality = {};
  std::optional<Size> size_a = {};
  std::optional<Size> size_b = {};

  Hints hints() const { return {quality, size_a, size_b}; }
  /// The given rows, in that order.
  Matches subset(const std::vector<int>& rows) const;
};

/// Where the homography `b_from_a` sends a point.
Eigen::Vector2d transfer(const Eigen::Matrix3d& b_from_a, const Eigen::Vector2d& point);

}  // namespace tiepoint
