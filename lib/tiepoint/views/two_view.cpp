#include "tiepoint/features/two_view.h"

#include <limits>
#include <variant>

#include "tiepoint/core/require.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/views/guided.h"

namespace tiepoint {
namespace matching {
namespace {

// Set by trial, on the photo pairs of docs/two-view.md. Support is counted in separate spots, since
// one corner may hold dozens of inliers.
constexpr double kSpotsPerDiagonal = 120;
/// With this much, more effort would not change a model.
constexpr int kAmple = 60;
/// So many putative matches are ample to show that a scene is degenerate.
constexpr int kAmpleMatches = 300;
/// Patches that confirm a model: fewer could be chance.
constexpr int kConfirming = 12;
/// The share of all patches that must agree for a model to be sure.
constexpr double kAgreeing = 0.33;
/// Matches that carry a model where patches do not agree, as between two kinds of sensor.
constexpr int kStandingAlone = 20;
/// A model from few matches holds only near them, and reaches further with each guided round.
constexpr int kGuidedRounds = 3;
/// A putative match is shown as rejected if it lies so many thresholds off the first model.
constexpr double kRejected = 3;

template <class Model>
AffineMatches inliers_of(const Edge<Estimate<Model>>& edge) {
  AffineMatches inliers;
  for (std::size_t row = 0; row < edge.matches.size(); ++row) {
    if (edge.model.inliers[row]) inliers.push_back(edge.matches[row]);
  }
  return inliers;
}

template <class Model>
Estimate<Model> refused(Estimate<Model> estimate) {
  estimate.status = Status::no_consensus;
  estimate.model.reset();
  estimate.inlier_count = 0;
  std::ranges::fill(estimate.inliers, 0);
  std::ranges::fill(estimate.residuals, std::numeric_limits<double>::quiet_NaN());
  return estimate;
}

/// Fits a model, aligns patches where it points, and fits again. A refusal is an edge too, since
/// its status tells the caller why.
template <class Model>
struct GuidedVerifier {
  using Result = Edge<Estimate<Model>>;

  std::function<Estimate<Model>(const Matches&)> fit;
  /// Empty to leave the matches as the features gave them.
  std::function<Guided(const Putative&, const Result&)> guide;

  Result operator()(const Putative& views) const {
    const double spot = views.a.size.diagonal() / kSpotsPerDiagonal;
    Result rough = fitted(views, views.matches);
    const int rough_spots = spread(inliers_of(rough), spot);
    rough.sure = rough_spots >= kAmple || (rough.model.status == Status::degenerate &&
                                           std::ssize(rough.matches) >= kAmpleMatches);
    if (!rough.model.ok() || !guide) return rough;

    Result fine = rough;
    Guided guided;
    for (int round = 0; round < (rough.sure ? 1 : kGuidedRounds) && fine.model.ok(); ++round) {
      guided = guide(views, fine);
      AffineMatches matches = guided.matches;
      for (std::size_t row = 0; row < rough.matches.size(); ++row) {
        if (!(rough.model.residuals[row] > kRejected * rough.model.threshold)) continue;
        matches.emplace_back(rough.matches[row]).quality = 0;
      }
      const int trials = fine.model.trials;
      fine = fitted(views, std::move(matches));
      fine.model.trials += trials;
    }
    fine.sure = rough.sure;

    const int spots = spread(inliers_of(fine), spot);
    if (spots >= kConfirming) {
      const bool confirmed = spots >= kAmple && fine.model.inlier_count >= kAgreeing * guided.tried;
      fine.model.budget_exhausted |= rough.model.budget_exhausted && !confirmed;
      fine.sure |= confirmed;
      return fine;
    }
    const bool flat = fine.model.status == Status::degenerate;
    if (flat && std::ssize(guided.matches) >= kAmple) return fine;
    return rough_spots >= kStandingAlone ? rough : Result{rough.matches, refused(rough.model)};
  }

  Result fitted(const Putative& views, AffineMatches matches) const {
    const Estimate<Model> estimate = fit(positions(matches, views.a.size, views.b.size));
    return {std::move(matches), estimate, 1.0 * estimate.inlier_count};
  }
};

/// The guide for any model of a scene with depth.
constexpr auto from_inliers = [](const Putative& views, const auto& edge) {
  return follow_neighbours(views, inliers_of(edge));
};

/// The verifier with no model: it keeps every match, and aligns those whose patches agree.
Edge<std::monostate> keep_all(const Putative& views, bool align) {
  const AffineMatches matches =
      align ? views.align(views.matches, LocalAffine::guessed) : views.matches;
  return {.matches = matches,
          .sure = std::ranges::count(matches, align, &AffineMatch::aligned) >= kAmple};
}

/// The one edge of the graph of two photos.
template <class Model>
Edge<Model> edge_between(const Photo& a, const Photo& b, const Verifier<Model>& verifier,
                         const PairOptions& options) {
  options.validate();
  View views[] = {{a.size(), a}, {b.size(), b}};
  const Effort most = options.try_harder ? Effort::tilted : Effort::plain;
  return connect(views, verifier, options, most).edges.at(0);
}

template <class Model>
PairEstimate<Model> estimate_between(const Photo& a, const Photo& b, GuidedVerifier<Model> verifier,
                                     const PairOptions& options, const RansacOptions& ransac) {
  ransac.validate();
  if (!options.subpixel) verifier.guide = {};
  const auto edge = edge_between<Estimate<Model>>(a, b, verifier, options);
  return {edge.model, positions(edge.matches, a.size(), b.size())};
}

}  // namespace
}  // namespace matching

using Eigen::Matrix3d;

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
  const auto fit = [&](const Matches& matches) { return find_plane_map(kind, matches, ransac); };
  const auto guide = [](const matching::Putative& views, const auto& edge) {
    return follow_homography(views, *edge.model.model, edge.model.threshold);
  };
  return matching::estimate_between<Matrix3d>(a, b, {fit, guide}, options, ransac);
}

PairEstimate<Matrix3d> fundamental_between(const Photo& a, const Photo& b,
                                           const PairOptions& options,
                                           const RansacOptions& ransac) {
  const auto fit = [&](const Matches& matches) {
    return find_fundamental(matches.a, matches.b, matches.hints(), ransac);
  };
  return matching::estimate_between<Matrix3d>(a, b, {fit, matching::from_inliers}, options, ransac);
}

PairEstimate<RelativePose> pose_between(const Photo& a, const Photo& b, const Camera& camera_a,
                                        const Camera& camera_b, const PairOptions& options,
                                        const RansacOptions& ransac) {
  const auto fit = [&](const Matches& matches) {
    return find_relative_pose(matches.a, matches.b, camera_a, camera_b, matches.hints(), ransac);
  };
  return matching::estimate_between<RelativePose>(a, b, {fit, matching::from_inliers}, options,
                                                  ransac);
}

PairEstimate<RelativePose> pose_between(const Photo& a, const Photo& b, const PairOptions& options,
                                        const RansacOptions& ransac) {
  if (a.size().diagonal() != b.size().diagonal()) {
    throw std::invalid_argument(fmt::format(
        "{} and {} differ in size, and so share no focal length; give the camera of each", a.name(),
        b.name()));
  }
  const auto fit = [&](const Matches& matches) {
    return find_relative_pose(matches.a, matches.b, matches.hints(), ransac);
  };
  return matching::estimate_between<RelativePose>(a, b, {fit, matching::from_inliers}, options,
                                                  ransac);
}

Matches match_photos(const Photo& a, const Photo& b, const PairOptions& options) {
  const auto verifier = [&](const auto& views) {
    return matching::keep_all(views, options.subpixel);
  };
  const auto edge = matching::edge_between<std::monostate>(a, b, verifier, options);
  return positions(edge.matches, a.size(), b.size());
}

std::vector<std::string> match_all(int count, const std::function<Photo(int)>& open,
                                   const std::function<void(int, int, Matches)>& take,
                                   const PairOptions& options, int neighbours) {
  options.validate();
  detail::require(neighbours >= 0, "neighbours is {}; give a count, or 0 for all", neighbours);
  const int reach = neighbours > 0 ? std::min(neighbours, count) : count;
  const int batch = 4 * thread_count(options.threads);
  std::vector<std::string> problems(count);
  std::vector<matching::View> views(count);
  int ready = 0;
  // A few photos at a time, holding only the views that later pairs need.
  for (int first = 0; first < count; first += batch) {
    const int last = std::min(count, first + batch);
    const int needed = std::min(count, last + reach);
    parallel_for(needed - ready, options.threads, [&](int k) {
      try {
        const Photo photo = open(ready + k);
        views[ready + k] = {photo.size(), photo};
        views[ready + k].detect_upright(options);
      } catch (const FileError& error) {
        problems[ready + k] = error.what();
      }
    });
    ready = needed;

    std::vector<matching::Pair> pairs;
    for (int a = first; a < last; ++a) {
      for (int b = a + 1; b < std::min(count, a + reach + 1); ++b) {
        if (problems[a].empty() && problems[b].empty()) pairs.emplace_back(a, b);
      }
    }
    std::vector<Matches> found(pairs.size());
    parallel_for(static_cast<int>(pairs.size()), options.threads, [&](int k) {
      const matching::View& a = views[pairs[k].first];
      const matching::View& b = views[pairs[k].second];
      const auto edge = matching::keep_all(
          {pairs[k], a, b, match_upright(a, b, options.features, 1), 1}, options.subpixel);
      found[k] = positions(edge.matches, a.size, b.size);
    });
    for (std::size_t k = 0; k < pairs.size(); ++k) {
      take(pairs[k].first, pairs[k].second, std::move(found[k]));
    }
    std::fill(views.begin() + first, views.begin() + last, matching::View());
  }
  return problems;
}

}  // namespace tiepoint
