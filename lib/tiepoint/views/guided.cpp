#include "tiepoint/views/guided.h"

#include <Eigen/LU>
#include <limits>

#include "tiepoint/core/median.h"

namespace tiepoint::matching {
namespace {

using Eigen::Vector2d;

// Set by trial, on the photo pairs of docs/two-view.md.
/// Patches that lie closer, in pixels of the pyramid, would mostly repeat each other.
constexpr double kPatchSpacing = 6;
/// The estimators weigh all rows alike, so those with over so many times the median error go.
constexpr double kImprecise = 2;
/// The least reach, in those pixels. It brings in a coarser level too, which blur spoils less.
constexpr double kLeastReach = 4;
/// How far a match predicts others, in diagonals, and its error as a share of that distance.
constexpr double kFarthestNeighbour = 0.04;
constexpr double kPredictionError = 0.2;

/// The rows of the features that are worth a patch of their own.
std::vector<int> spaced_features(const View& view) {
  Squares squares(kPatchSpacing * view.pyramid.step.x());
  std::vector<int> rows;
  for (int row = 0; row < view.features.count(); ++row) {
    if (squares.take(view.features.points.row(row))) rows.push_back(row);
  }
  return rows;
}

AffineMatches only_aligned(AffineMatches matches) {
  std::erase_if(matches, [](const AffineMatch& match) { return !match.aligned; });
  return matches;
}

AffineMatches most_precise(AffineMatches matches) {
  std::vector<double> errors;
  for (AffineMatch& match : matches) {
    errors.push_back(match.error);
    match.quality = 1 / match.error;
  }
  const double limit = kImprecise * median(std::move(errors));
  std::erase_if(matches, [&](const AffineMatch& match) { return match.error > limit; });
  return matches;
}

double x_of(const AffineMatch& match) { return match.a.x(); }

/// The match whose a end is nearest to `point`, among `matches` in order of `x_of`.
const AffineMatch& nearest_match(const AffineMatches& matches, const Vector2d& point) {
  const auto start = std::ranges::lower_bound(matches, point.x(), {}, x_of);
  const AffineMatch* best = &matches.front();
  double least = std::numeric_limits<double>::infinity();
  const auto walk = [&](auto match, auto end) {
    for (; match != end && std::pow(x_of(*match) - point.x(), 2) < least; ++match) {
      const double distance = (match->a - point).squaredNorm();
      if (distance < least) std::tie(least, best) = std::pair(distance, &*match);
    }
  };
  walk(start, matches.end());
  walk(std::reverse_iterator(start), matches.rend());
  return *best;
}

}  // namespace

Guided follow_homography(const Putative& views, const Eigen::Matrix3d& b_from_a, double reach) {
  reach = std::max(reach, kLeastReach * views.b.pyramid.step.x());
  const auto map = [&](const Vector2d& point) { return transfer(b_from_a, point); };
  const auto guesses_from = [&](const View& view, const Eigen::Matrix3d& a_from_view,
                                int AffineMatch::*feature) {
    AffineMatches guesses;
    for (const int row : spaced_features(view)) {
      AffineMatch guess =
          match_at(map, transfer(a_from_view, view.features.points.row(row)), reach);
      guess.*feature = view.features.number(row);
      if (can_align(views.a.pyramid, views.b.pyramid, guess)) guesses.push_back(guess);
    }
    return guesses;
  };
  // The photo that sees the overlap from closer has more features there.
  const AffineMatches of_a =
      guesses_from(views.a, Eigen::Matrix3d::Identity(), &AffineMatch::feature_a);
  const AffineMatches of_b = guesses_from(views.b, b_from_a.inverse(), &AffineMatch::feature_b);
  const AffineMatches& guesses = of_a.size() < of_b.size() ? of_b : of_a;
  return {most_precise(only_aligned(views.align(guesses, LocalAffine::known))),
          static_cast<int>(guesses.size())};
}

Guided follow_neighbours(const Putative& views, const AffineMatches& seeds) {
  AffineMatches aligned = only_aligned(views.align(seeds, LocalAffine::guessed));
  if (aligned.empty()) return {{}, static_cast<int>(seeds.size())};
  std::ranges::stable_sort(aligned, {}, x_of);

  const View& a = views.a;
  AffineMatches guesses;
  for (const int row : spaced_features(a)) {
    const Vector2d point = a.features.points.row(row);
    const AffineMatch& known = nearest_match(aligned, point);
    const double distance = (point - known.a).norm();
    if (distance < 2 * a.pyramid.step.x() || distance > kFarthestNeighbour * a.size.diagonal()) {
      continue;
    }
    const Vector2d step = known.affine * (point - known.a);
    guesses.push_back({point, known.b + step, known.affine, kPredictionError * step.norm(), 0,
                       a.features.number(row)});
  }
  std::ranges::copy_if(views.align(guesses, LocalAffine::guessed), std::back_inserter(aligned),
                       &AffineMatch::aligned);
  return {most_precise(aligned), static_cast<int>(seeds.size() + guesses.size())};
}

}  // namespace tiepoint::matching
