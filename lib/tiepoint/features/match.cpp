#include "tiepoint/features/match.h"

#include <cmath>
#include <stdexcept>

#include "tiepoint/features/nearest.h"

namespace tiepoint {

std::vector<FeaturePair> pair_features(const Features& a, const Features& b, double ratio,
                                       int threads) {
  if (a.kind != b.kind) throw std::invalid_argument("features of two kinds cannot be matched");
  const Metric metric = a.kind == FeatureKind::sift ? Metric::euclidean : Metric::hamming;
  const std::vector<Nearest> nearest =
      nearest_two(a.descriptors, b.descriptors, descriptor_bytes(a.kind), metric, threads);

  std::vector<FeaturePair> pairs;
  for (int i = 0; i < a.count(); ++i) {
    const auto [index, best, second] = nearest[i];
    if (second == Nearest::kNone || second == 0) continue;
    const double share = static_cast<double>(best) / second;
    const double found = metric == Metric::euclidean ? std::sqrt(share) : share;
    if (found < ratio) pairs.push_back({i, index, 1 - found});
  }
  return pairs;
}

Matches match(const Features& a, const Features& b, double ratio, int threads) {
  const std::vector<FeaturePair> pairs = pair_features(a, b, ratio, threads);
  const int count = static_cast<int>(pairs.size());
  Matches matches{Points<2>(count, 2), Points<2>(count, 2), {}, a.size, b.size};
  for (int i = 0; i < count; ++i) {
    matches.a.row(i) = a.points.row(pairs[i].a);
    matches.b.row(i) = b.points.row(pairs[i].b);
    matches.quality.push_back(pairs[i].quality);
  }
  return matches;
}

}  // namespace tiepoint
