#pragma once

#include <cmath>
#include <unordered_set>

#include "tiepoint/views/graph.h"

// Guided matching: once there is a model, patches are aligned where it says that they should be.

namespace tiepoint::matching {

/// The squares of a grid over a photo, each of which is taken once.
class Squares {
 public:
  explicit Squares(double side) : side_(side) {}

  /// False if the square that holds `point` was taken before.
  bool take(const Eigen::Vector2d& point) {
    return taken_.insert(std::llround(point.y() / side_) << 32 ^ std::llround(point.x() / side_))
        .second;
  }
  int taken() const { return static_cast<int>(taken_.size()); }

 private:
  double side_;
  std::unordered_set<long long> taken_;
};

/// How many squares of this side in photo a hold one of `matches`.
inline int spread(const AffineMatches& matches, double side) {
  Squares squares(side);
  for (const AffineMatch& match : matches) squares.take(match.a);
  return squares.taken();
}

struct Guided {
  /// Aligned, and ranked by precision.
  AffineMatches matches;
  /// How many patches were tried.
  int tried = 0;
};

/// Looks for each feature within `reach` of where a homography puts it.
Guided follow_homography(const Putative& views, const Eigen::Matrix3d& b_from_a, double reach);

/// For a scene with depth: aligns `seeds`, then looks for each other feature where its nearest
/// aligned neighbour suggests (match propagation; Lhuillier and Quan 2002).
Guided follow_neighbours(const Putative& views, const AffineMatches& seeds);

}  // namespace tiepoint::matching
