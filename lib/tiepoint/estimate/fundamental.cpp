#include "tiepoint/estimate/fundamental.h"

#include "tiepoint/models/models.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/degensac.h"
#include "tiepoint/robust/rows.h"

// The numbers here are tuned.

namespace tiepoint {
namespace {

/// Plane and parallax: seeks the epipole among the matches off the plane, and returns the better
/// fit. A narrow lead is judged over all matches, at the threshold `sharp`.
Finding follow_parallax(const Pipeline& pipeline, const DominantHomography& plane,
                        const Finding& fit, double sharp) {
  constexpr double kClearLead = 1.2;
  const Dataset off = pipeline.data().subset(plane.rows_off());
  if (off.size() <= 2) return fit;
  const SearchPlan plan{.confidence = pipeline.options().confidence,
                        .seed = pipeline.options().seed,
                        .min_trials = 512,
                        .max_trials = 8192,
                        .check_trials = 2048,
                        .fewest_inliers = 3,
                        .optimize = LocalOptimization::none};
  const auto parallax = fundamental_model(plane.model())(off);
  Parameters model = search(*parallax, pipeline.scoring(fit.threshold), plan).best.model;
  if (model.empty()) return fit;
  const Finding other = pipeline.refit(std::move(model), fit.threshold);

  // These matches decide: over all, a free epipole gains as much from the plane's noise.
  const auto score = [&](const Finding& candidate) {
    const Residuals residuals(*parallax, candidate.model);
    return pipeline.scoring(fit.threshold).evaluate(residuals.squared(), off).score;
  };
  const double before = score(fit);
  const double after = score(other);
  if (after <= before) return fit;
  return after > kClearLead * before ? other : pipeline.better(fit, other, sharp);
}

/// DEGENSAC: a sample that lies mostly on one plane gives a matrix that fits the whole plane and
/// nothing else.
Finding recover_from_plane(const Pipeline& pipeline, Finding fit) {
  constexpr int kTrials = 256;
  const auto plane = DominantHomography::find(homography_model({pipeline.background().spots * 0.5}),
                                              pipeline, fit);
  if (!plane) return fit;
  const double sharp = fit.noise.sharp_threshold();
  fit = pipeline.inner_ransac(fit, plane->balanced_rows(), sharp, kTrials);
  fit = follow_parallax(pipeline, *plane, fit, sharp);
  if (plane->explains(fit)) fit.status = Status::degenerate;
  return fit;
}

}  // namespace

Estimate<Eigen::Matrix3d> find_fundamental(const PointsView<2>& a, const PointsView<2>& b,
                                           const Hints& hints, const RansacOptions& options) {
  const Plan plan{
      .threshold = 0.0003, .check_trials = 512, .max_trials = 256'000, .off_line = 4, .loose = 0};
  constexpr double kSpotsToAVote = 0.75;
  constexpr double kWeightOfWorst = 0.25;
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  Dataset data({a.data(), 2}, {b.data(), 2}, rows, hints.quality, /*same_scale=*/true);
  const Background background =
      image_background(data, hints, 1 / data.a().scale, 1 / data.b().scale);
  data.share_votes(background.spots * kSpotsToAVote);
  data.favour_best(kWeightOfWorst);

  TrialBudget budget(options);
  Pipeline pipeline(data, fundamental_model(), background, plan, budget);
  Finding fit = pipeline.find();
  if (fit.ok()) fit = recover_from_plane(pipeline, std::move(fit));
  if (fit.ok() && pipeline.exact_solutions().size() > 1) fit.status = Status::too_few_points;
  return pipeline.conclude(std::move(fit), [&](ParametersView f) -> Eigen::Matrix3d {
    return (normalizer(data.b()).transpose() * matrix_at(f.data()) * normalizer(data.a()))
        .normalized();
  });
}

}  // namespace tiepoint
