#include "tiepoint/features/two_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiepoint/core/parallel.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/features/guided.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;

// Support is counted in separate spots.
/// With this much, more effort would not change a model.
constexpr int kAmple = 60;
/// Patches that confirm a model: fewer could be chance.
constexpr int kConfirming = 12;
/// Matches that carry a model where patches do not agree, as between two kinds of sensor.
constexpr int kStandingAlone = 20;

template <class Model>
struct Geometry {
  std::function<Estimate<Model>(const Matches&, const RansacOptions&)> fit;
  std::function<Guided(const Matcher&, const Ties&, const Estimate<Model>&)> guide;
};

template <class Model>
struct Attempt {
  PairEstimate<Model> estimate;
  bool ample = false;
};

template <class Model>
PairEstimate<Model> fit_ties(const Geometry<Model>& geometry, const Matcher& matcher,
                             const Ties& ties, const RansacOptions& options) {
  Matches matches = ties.matches(matcher.a(), matcher.b());
  return {geometry.fit(matches, options), std::move(matches)};
}

template <class Model>
PairEstimate<Model> refused(PairEstimate<Model> estimate) {
  estimate.status = Status::no_consensus;
  estimate.model.reset();
  estimate.clear_rows(static_cast<int>(estimate.matches.a.rows()));
  return estimate;
}

template <class Model>
Attempt<Model> attempt(const Geometry<Model>& geometry, const Matcher& matcher,
                       const PairOptions& options, const RansacOptions& ransac) {
  const Ties& guesses = matcher.guesses();
  PairEstimate<Model> rough = fit_ties(geometry, matcher, guesses, ransac);
  const int rough_spots = supported_spots(rough.matches, rough);
  const bool ample = rough_spots >= kAmple ||
                     (rough.status == Status::degenerate && guesses.count() >= 5 * kAmple);
  if (!rough.ok() || !options.subpixel) return {std::move(rough), ample};

  // A model from few matches holds only near them, and reaches further with each round.
  PairEstimate<Model> fine = rough;
  Guided guided{guesses};
  int aligned = 0;
  for (int round = 0; round < (ample ? 1 : 3) && fine.ok(); ++round) {
    guided = geometry.guide(matcher, guided.found, fine);
    aligned = guided.found.count();
    for (int i = 0; i < guesses.count(); ++i) {  // The result also shows what was rejected.
      if (rough.residuals[i] > 3 * rough.threshold) guided.found.add(guesses.ties[i], 0);
    }
    const int trials = fine.trials;
    fine = fit_ties(geometry, matcher, guided.found, ransac);
    fine.trials += trials;
  }

  const int spots = supported_spots(fine.matches, fine);
  if (spots >= std::max(kConfirming, rough_spots / 4)) {
    const bool confirmed = spots >= kAmple && fine.inlier_count >= guided.tried / 3;
    fine.budget_exhausted |= rough.budget_exhausted && !confirmed;
    return {std::move(fine), ample || confirmed};
  }
  if (fine.status == Status::degenerate && aligned >= kAmple) return {std::move(fine), ample};
  return {rough_spots >= kStandingAlone ? std::move(rough) : refused(std::move(rough)), ample};
}

template <class Model>
PairEstimate<Model> solve(const Geometry<Model>& geometry, const Photo& a, const Photo& b,
                          const PairOptions& options, const RansacOptions& ransac) {
  ransac.validate();
  Matcher matcher(a, b, options);
  Attempt<Model> best = attempt(geometry, matcher, options, ransac);
  while (!best.ample && matcher.try_harder()) {
    Attempt<Model> next = attempt(geometry, matcher, options, ransac);
    if (next.ample || next.estimate.inlier_count >= best.estimate.inlier_count) {
      best = std::move(next);
    }
  }
  return std::move(best.estimate);
}

auto by_neighbours(int threads) {
  return [threads](const Matcher& matcher, const Ties& ties, const Evidence& evidence) {
    return follow_neighbours(matcher.a(), matcher.b(), ties, evidence, threads);
  };
}

}  // namespace

Estimate<Matrix3d> find_plane_map(PlaneMap kind, const Matches& matches,
                                  const RansacOptions& options) {
  const auto find = kind == PlaneMap::homography ? find_homography
                    : kind == PlaneMap::affine   ? find_affine
                                                 : find_similarity;
  return find(matches.a, matches.b, matches.hints(), options);
}

PairEstimate<Matrix3d> homography_between(const Photo& a, const Photo& b,
                                          const PairOptions& options, const RansacOptions& ransac,
                                          PlaneMap kind) {
  const auto fit = [kind](const Matches& matches, const RansacOptions& chosen) {
    return find_plane_map(kind, matches, chosen);
  };
  const auto guide = [&](const Matcher& matcher, const Ties&, const Estimate<Matrix3d>& rough) {
    const double reach = std::max(rough.threshold, 3 * matcher.b().pyramid.step.x());
    return follow_homography(matcher.a(), matcher.b(), *rough.model, reach, options.threads);
  };
  return solve<Matrix3d>({fit, guide}, a, b, options, ransac);
}

PairEstimate<Matrix3d> fundamental_between(const Photo& a, const Photo& b,
                                           const PairOptions& options,
                                           const RansacOptions& ransac) {
  const auto fit = [](const Matches& matches, const RansacOptions& chosen) {
    return find_fundamental(matches.a, matches.b, matches.hints(), chosen);
  };
  return solve<Matrix3d>({fit, by_neighbours(options.threads)}, a, b, options, ransac);
}

PairEstimate<RelativePose> pose_between(const Photo& a, const Photo& b, const Camera& camera_a,
                                        const Camera& camera_b, const PairOptions& options,
                                        const RansacOptions& ransac) {
  const auto fit = [&](const Matches& matches, const RansacOptions& chosen) {
    return find_relative_pose(matches.a, matches.b, camera_a, camera_b, matches.hints(), chosen);
  };
  return solve<RelativePose>({fit, by_neighbours(options.threads)}, a, b, options, ransac);
}

Matches match_photos(const Photo& a, const Photo& b, const PairOptions& options) {
  Matcher matcher(a, b, options);
  Ties ties;
  int support = 0;
  do {
    ties = matcher.guesses();
    support =
        options.subpixel ? sharpen(matcher.a(), matcher.b(), ties, options.threads) : ties.count();
  } while (support < kAmple && matcher.try_harder());
  return ties.matches(matcher.a(), matcher.b());
}

std::vector<std::string> match_all(int count, const std::function<Photo(int)>& open,
                                   const std::function<void(int, int, Matches)>& take,
                                   const PairOptions& options, int neighbours) {
  options.validate();
  if (neighbours < 0) {
    throw std::invalid_argument(
        fmt::format("neighbours is {}; give a count, or 0 for all", neighbours));
  }
  const int reach = neighbours > 0 ? std::min(neighbours, count) : count;
  const int batch = 4 * thread_count(options.threads);
  std::vector<std::string> problems(count);
  std::vector<View> views(count);
  int ready = 0;
  // A few photos at a time, holding only the views that later pairs need.
  for (int first = 0; first < count; first += batch) {
    const int last = std::min(count, first + batch);
    const int needed = std::min(count, last + reach);
    parallel_for(needed - ready, options.threads, [&](int k) {
      try {
        views[ready + k] = View(open(ready + k), options);
      } catch (const FileError& error) {
        problems[ready + k] = error.what();
      }
    });
    ready = needed;

    std::vector<std::pair<int, int>> pairs;
    for (int a = first; a < last; ++a) {
      for (int b = a + 1; b < std::min(count, a + reach + 1); ++b) {
        if (problems[a].empty() && problems[b].empty()) pairs.emplace_back(a, b);
      }
    }
    std::vector<Matches> found(pairs.size());
    parallel_for(static_cast<int>(pairs.size()), options.threads, [&](int k) {
      const View& a = views[pairs[k].first];
      const View& b = views[pairs[k].second];
      Ties ties = guess_ties(a.features, b.features, options.features.ratio, 1);
      if (options.subpixel) sharpen(a, b, ties, 1);
      found[k] = ties.matches(a, b);
    });
    for (std::size_t k = 0; k < pairs.size(); ++k) {
      take(pairs[k].first, pairs[k].second, std::move(found[k]));
    }
    std::fill(views.begin() + first, views.begin() + last, View());
  }
  return problems;
}

}  // namespace tiepoint
