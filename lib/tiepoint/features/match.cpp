#include "tiepoint/features/match.h"

#include <Eigen/LU>
#include <cmath>
#include <stdexcept>

namespace tiepoint {

AffineMatches match_features(const Features& a, const Features& b, double ratio, int threads) {
  if (a.kind != b.kind) throw std::invalid_argument("features of two kinds cannot be matched");
  const std::vector<Nearest> nearest = nearest_two(
      a.descriptors, b.descriptors, descriptor_bytes(a.kind), metric_of(a.kind), threads);

  AffineMatches matches;
  for (int i = 0; i < a.count(); ++i) {
    const auto [j, best, second] = nearest[i];
    if (second == Nearest::kNone || second == 0) continue;
    const double share = static_cast<double>(best) / second;
    const double found = metric_of(a.kind) == Metric::euclidean ? std::sqrt(share) : share;
    // A feature with two orientations would count twice.
    const bool repeated = !matches.empty() && matches.back().feature_a == a.number(i) &&
                          matches.back().feature_b == b.number(j);
    if (found >= ratio || repeated) continue;
    const Eigen::Matrix2d frame = b.frames[j].cast<double>();
    const double width = 2 * std::sqrt(std::abs(frame.determinant()));
    matches.push_back({a.points.row(i), b.points.row(j),
                       frame * a.frames[i].cast<double>().inverse(), width, 1 - found, a.number(i),
                       b.number(j)});
  }
  return matches;
}

Matches positions(const AffineMatches& matches, Size a, Size b) {
  Matches rows{Points<2>(matches.size(), 2), Points<2>(matches.size(), 2), {}, a, b};
  for (int i = 0; i < std::ssize(matches); ++i) {
    rows.a.row(i) = matches[i].a;
    rows.b.row(i) = matches[i].b;
    rows.quality.push_back(matches[i].quality);
  }
  return rows;
}

}  // namespace tiepoint
