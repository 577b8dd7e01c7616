#pragma once

#include <vector>

#include "tiepoint/features/detect.h"

namespace tiepoint {

/// An affine correspondence: a point of photo a, its place in photo b, and the map around it.
struct AffineMatch {
  static constexpr int kNoFeature = -1;

  Eigen::Vector2d a;
  Eigen::Vector2d b;
  /// From small offsets in a to offsets in b.
  Eigen::Matrix2d affine;
  /// How far `b` may be off: a bound for a guess, and a standard error once it is aligned.
  double error;
  /// Higher means likelier.
  double quality = 0;
  /// `Features::number` at each end. An end that only patch alignment found has none.
  int feature_a = kNoFeature;
  int feature_b = kNoFeature;
  /// Whether `align_patches` found that its patches agree.
  bool aligned = false;
};

using AffineMatches = std::vector<AffineMatch>;

/// The match that a map from a to b gives `point`.
AffineMatch match_at(const auto& b_from_a, const Eigen::Vector2d& point, double error) {
  const Eigen::Vector2d b = b_from_a(point);
  Eigen::Matrix2d beside;
  beside << b_from_a(point + Eigen::Vector2d::UnitX()), b_from_a(point + Eigen::Vector2d::UnitY());
  return {point, b, beside.colwise() - b, error};
}

/// For each feature of `a` in turn, its exact nearest neighbour in `b`, if that is nearer than
/// `ratio` times the second nearest (the ratio test; Lowe 2004).
AffineMatches match_features(const Features& a, const Features& b, double ratio, int threads = 1);

/// The matches as the estimators take them.
Matches positions(const AffineMatches& matches, Size a, Size b);

}  // namespace tiepoint
