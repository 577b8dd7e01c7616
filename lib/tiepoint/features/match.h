#pragma once

#include <vector>

#include "tiepoint/features/detect.h"
#include "tiepoint/geometry/points.h"

namespace tiepoint {

/// Feature `a` of one photo and feature `b` of another.
struct FeaturePair {
  int a = 0;
  int b = 0;
  /// 1 less the ratio of the nearest to the second-nearest descriptor distance.
  double quality = 0;
};

/// For each feature of `a`, its exact nearest neighbour in `b`, if that is nearer than `ratio`
/// times the second nearest (Lowe 2004). In the order of `a`.
std::vector<FeaturePair> pair_features(const Features& a, const Features& b, double ratio,
                                       int threads = 1);

/// The positions of those pairs.
Matches match(const Features& a, const Features& b, double ratio, int threads = 1);

}  // namespace tiepoint
