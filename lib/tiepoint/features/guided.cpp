#include "tiepoint/features/guided.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "tiepoint/core/median.h"

namespace tiepoint {
namespace {

using Eigen::Vector2d;

/// Squares of a photo that are each taken once.
class Squares {
 public:
  explicit Squares(double side) : side_(side) {}

  /// False if the square that holds `point` was taken before.
  bool take(const Vector2d& point) {
    return taken_.insert(std::llround(point.y() / side_) << 32 ^ std::llround(point.x() / side_))
        .second;
  }

 private:
  double side_;
  std::unordered_set<long long> taken_;
};

/// The places of the features, without those whose patch would mostly repeat another's.
std::vector<Vector2d> places(const View& view) {
  Squares squares(6 * view.pyramid.step.x());
  std::vector<Vector2d> points;
  for (const auto& point : view.features.points.rowwise()) {
    if (squares.take(point)) points.emplace_back(point);
  }
  return points;
}

void align_into(std::vector<Tie>& ties, const View& a, const View& b,
                const std::vector<Tie>& guesses, Shape shape, int threads) {
  for (const std::optional<Tie>& tie : align_ties(a.pyramid, b.pyramid, guesses, shape, threads)) {
    if (tie) ties.push_back(*tie);
  }
}

/// The estimators weigh all rows alike, so the ties that are far less precise than most are
/// dropped.
Ties most_precise(const std::vector<Tie>& ties) {
  std::vector<double> errors;
  for (const Tie& tie : ties) errors.push_back(tie.error);
  const double limit = 2 * median(std::move(errors));
  Ties precise;
  for (const Tie& tie : ties) {
    if (tie.error <= limit) precise.add(tie, 1 / tie.error);
  }
  return precise;
}

/// The tie whose a end is nearest to `point`, among `ties` in order of that end's x.
const Tie& nearest(const std::vector<Tie>& ties, const Vector2d& point) {
  const auto start =
      std::ranges::lower_bound(ties, point.x(), {}, [](const Tie& tie) { return tie.a.x(); });
  const Tie* best = &ties.front();
  double least = std::numeric_limits<double>::infinity();
  const auto walk = [&](auto tie, auto end) {
    for (; tie != end && std::pow(tie->a.x() - point.x(), 2) < least; ++tie) {
      const double distance = (tie->a - point).squaredNorm();
      if (distance < least) std::tie(least, best) = std::pair(distance, &*tie);
    }
  };
  walk(start, ties.end());
  walk(std::reverse_iterator(start), ties.rend());
  return *best;
}

}  // namespace

int supported_spots(const Matches& matches, const Evidence& evidence) {
  Squares squares(matches.size_a.value().diagonal() / 120);
  int spots = 0;
  for (int row = 0; row < matches.a.rows(); ++row) {
    spots += evidence.inliers[row] && squares.take(matches.a.row(row));
  }
  return spots;
}

Guided follow_homography(const View& a, const View& b, const Eigen::Matrix3d& b_from_a,
                         double reach, int threads) {
  // The photo that sees the overlap from closer has more features there.
  const auto guesses_from = [&](const View& view, const Eigen::Matrix3d& a_from_view) {
    std::vector<Tie> guesses;
    for (const Vector2d& point : places(view)) {
      const Tie guess = tie_at(b_from_a, transfer(a_from_view, point), reach);
      if (can_align(a.pyramid, b.pyramid, guess)) guesses.push_back(guess);
    }
    return guesses;
  };
  const std::vector<Tie> guesses =
      std::max(guesses_from(a, Eigen::Matrix3d::Identity()), guesses_from(b, b_from_a.inverse()),
               [](const auto& x, const auto& y) { return x.size() < y.size(); });
  std::vector<Tie> ties;
  align_into(ties, a, b, guesses, Shape::known, threads);
  return {most_precise(ties), static_cast<int>(guesses.size())};
}

Guided follow_neighbours(const View& a, const View& b, const Ties& guesses,
                         const Evidence& evidence, int threads) {
  std::vector<Tie> seeds;
  for (int i = 0; i < guesses.count(); ++i) {
    if (evidence.inliers[i]) seeds.push_back(guesses.ties[i]);
  }
  std::vector<Tie> ties;
  align_into(ties, a, b, seeds, Shape::guessed, threads);
  const int tried = static_cast<int>(seeds.size());
  if (ties.empty()) return {{}, tried};

  const double farthest = 0.04 * a.features.size.diagonal();
  std::ranges::stable_sort(ties, {}, [](const Tie& tie) { return tie.a.x(); });
  seeds.clear();
  for (const Vector2d& point : places(a)) {
    const Tie& known = nearest(ties, point);
    const double distance = (point - known.a).norm();
    if (distance < 2 * a.pyramid.step.x() || distance > farthest) continue;
    const Vector2d step = known.shape * (point - known.a);
    seeds.push_back({point, known.b + step, known.shape, 0.2 * step.norm()});
  }
  align_into(ties, a, b, seeds, Shape::guessed, threads);
  return {most_precise(ties), tried + static_cast<int>(seeds.size())};
}

}  // namespace tiepoint
