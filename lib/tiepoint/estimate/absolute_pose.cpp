#include "tiepoint/estimate/absolute_pose.h"

#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/models.h"
#include "tiepoint/ransac/sampler.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/pipeline.h"
#include "tiepoint/robust/rows.h"

// The numbers here are tuned.

namespace tiepoint {
namespace {

/// A flat target that is small in the image looks much the same tilted the other way (Schweighofer
/// and Pinz 2006). Every sample gives both poses, but the wrong one may look better until refined.
Finding try_other_tilt(const Pipeline& pipeline, const ProblemFactory& pnp, const Finding& fit) {
  constexpr int kEnoughRows = 64;
  constexpr double kWidening = 8;
  constexpr double kTenDegrees = 0.25;  // As the norm of a difference of rotations.
  const Dataset sample = pipeline.inliers(fit, kEnoughRows);
  const auto problem = pnp(sample);
  Sampler sampler(sample, problem->shape().sample_size, pipeline.options().seed);
  const ThresholdScoring scoring = pipeline.scoring(kWidening * fit.threshold);
  Hypothesis other;
  for (Parameters& model : problem->models_of(sampler.draw(sample.size()))) {
    if ((matrix_at(model.data()) - matrix_at(fit.model.data())).norm() < kTenDegrees) continue;
    const Support support = scoring.evaluate(Residuals(*problem, model).squared(), sample);
    if (support.score > other.support.score && 2 * support.votes > sample.size()) {
      other = {std::move(model), support};
    }
  }
  if (other.model.empty()) return fit;
  return pipeline.better(fit, pipeline.refit(other.model, other.support.threshold), fit.threshold);
}

/// Through a wide lens, the model's residuals are of first order. These are exact.
void reproject(const PointsView<3>& world, const PointsView<2>& pixels, const Camera& camera,
               Estimate<Rigid>& estimate) {
  for (int row = 0; double& residual : estimate.residuals) {
    if (!std::isnan(residual)) {
      const auto pixel = camera.project(*estimate.model * world.row(row));
      residual = pixel ? (*pixel - pixels.row(row).transpose()).norm() : HUGE_VAL;
    }
    ++row;
  }
  estimate.inlier_count =
      mark_inliers(estimate.residuals, estimate.threshold, estimate.inliers.data()).inliers;
}

}  // namespace

Estimate<Rigid> find_absolute_pose(const PointsView<3>& world, const PointsView<2>& pixels,
                                   const Camera& camera, const Hints& hints,
                                   const RansacOptions& options) {
  const Plan plan{
      .threshold = 0.003, .check_trials = 256, .max_trials = 480'000, .off_line = 1, .loose = 0.3};
  const int rows = checked_rows("world", world.rows(), "pixels", pixels.rows(), hints, options);
  const auto rays = sightings(camera, pixels, is_wide(camera));
  Dataset data({world.data(), 3}, side_of_rays(rays), rows, hints.quality);
  const Background background = image_background(data, hints, 1, camera.fx);
  data.share_votes(background.spots * 0.5);

  TrialBudget budget(options);
  const ProblemFactory pnp = pnp_model({camera.fy / camera.fx});
  Pipeline pipeline(data, pnp, background, plan, budget);
  Finding fit = pipeline.find();
  if (fit.ok() && pipeline.exact_solutions().size() > 1) fit.status = Status::too_few_points;
  if (fit.ok() && options.refine) fit = try_other_tilt(pipeline, pnp, fit);
  auto estimate = pipeline.conclude(std::move(fit), [&](ParametersView model) {
    const Rigid pose = rigid_at(model.data());
    const Eigen::Vector3d centre = Eigen::Vector3d::Map(data.a().centre.data());
    return Rigid{pose.rotation, pose.translation / data.a().scale - pose.rotation * centre};
  });
  if (estimate.ok() && is_wide(camera)) reproject(world, pixels, camera, estimate);
  return estimate;
}

}  // namespace tiepoint
