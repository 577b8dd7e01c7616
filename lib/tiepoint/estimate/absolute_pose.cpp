#include "tiepoint/estimate/absolute_pose.h"

#include "tiepoint/estimate/consensus/consensus.h"
#include "tiepoint/estimate/rows.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/matrices.h"
#include "tiepoint/models/reprojection.h"
#include "tiepoint/ransac/sampler.h"

namespace tiepoint {
namespace {

/// A flat target that is small in the image looks much the same tilted the other way (Schweighofer
/// and Pinz 2006). Every sample gives both poses, but the wrong one may look better until refined.
Finding try_other_poses(const Consensus& consensus, Finding fit) {
  constexpr int kEnoughRows = 64;
  const Problem& problem = consensus.problem();
  const Dataset sample =
      problem.data().subset(Residuals(problem, fit.model).rows(fit.threshold, kEnoughRows));
  const auto among_inliers = reprojection_problem(sample, 1);
  Sampler sampler(sample, problem.shape().sample_size, consensus.options().seed);
  std::vector<double> models;
  among_inliers->solve(sampler.draw(sample.size()), models);

  const Eigen::Matrix3d rotation = matrix_at(fit.model.data());
  const ThresholdJudge judge = consensus.judge(8 * fit.threshold);
  Finding other = fit;
  double best = 0;
  for (auto first = models.begin(); first != models.end(); first += std::ssize(fit.model)) {
    const ParametersView model(first, fit.model.size());
    const Rating rating = judge.rate(Residuals(*among_inliers, model).squared(), sample);
    const bool tilted = (matrix_at(model.data()) - rotation).norm() > 0.25;
    if (tilted && rating.merit > best && rating.support > 0.5 * sample.size()) {
      best = rating.merit;
      other.model.assign(model.begin(), model.end());
    }
  }
  if (best == 0) return fit;
  other.threshold *= 8;
  return consensus.better(fit, consensus.settle(std::move(other)), fit.threshold);
}

}  // namespace

Estimate<Rigid> find_absolute_pose(const PointsView<3>& world, const PointsView<2>& pixels,
                                   const Camera& camera, const Hints& hints,
                                   const RansacOptions& options) {
  const int rows = checked_rows("world", world.rows(), "pixels", pixels.rows(), hints, options);
  const Points<2> rays = detail::on_image_plane(camera, pixels);
  Dataset data({world.data(), 3}, {rays.data(), 2, {0, 0}}, rows, hints.quality);
  const Frame frame = Frame::of(data, hints, 1, camera.fx);
  data.share_votes(0, frame.spots().b / 2);

  const auto problem = [&](const Dataset& part) {
    return reprojection_problem(part, camera.fy / camera.fx);
  };
  const Recipe recipe{.threshold = 0.003,
                      .min_trials = 0,
                      .check_trials = 256,
                      .max_trials = 30'000,
                      .off_line = 1,
                      .loose = 0.3};
  const Consensus consensus(data, problem, frame, recipe, options);
  Finding fit = consensus.find();
  if (fit.ok() && consensus.exact_solutions().size() > 1) fit.status = Status::too_few_points;
  if (fit.ok() && options.refine) fit = try_other_poses(consensus, std::move(fit));
  return conclude(consensus, std::move(fit), [&](ParametersView model) {
    const Rigid pose = rigid_at(model.data());
    const Eigen::Vector3d centre = Eigen::Vector3d::Map(data.a().centre.data());
    return Rigid{pose.rotation, pose.translation / data.a().scale - pose.rotation * centre};
  });
}

}  // namespace tiepoint
