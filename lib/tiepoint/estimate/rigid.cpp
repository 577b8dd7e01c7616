#include "tiepoint/estimate/rigid.h"

#include "tiepoint/models/models.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/pipeline.h"
#include "tiepoint/robust/rows.h"

namespace tiepoint {
namespace {

/// Inliers that lie along one line, to within twice their noise, leave a turn about it open.
Status test_rigid(const Pipeline& pipeline, const Finding& fit) {
  const Status status = pipeline.test_against_chance(fit);
  if (status != Status::ok) return status;
  const Dataset inliers = pipeline.inliers(fit);
  return spreads_of(inliers, inliers.b())[1] > 2 * fit.noise.sigma ? status : Status::degenerate;
}

Motion in_input_units(const Dataset& data, ParametersView model, bool scaled) {
  const Side& a = data.a();
  const Side& b = data.b();
  const auto [linear, shift] = rigid_at(model.data());
  const double size = scaled ? linear.row(0).norm() : 1;
  Motion motion{.rotation = linear / size, .scale = size * a.scale / b.scale};
  motion.translation = shift / b.scale + Eigen::Vector3d::Map(b.centre.data()) -
                       motion.scale * motion.rotation * Eigen::Vector3d::Map(a.centre.data());
  return motion;
}

}  // namespace

Eigen::Matrix4d Motion::matrix() const {
  Eigen::Matrix4d result = Eigen::Matrix4d::Identity();
  result.topRows<3>() << scale * rotation, translation;
  return result;
}

Settings settings(RigidOptions& options) {
  return settings(options.ransac) + Settings{{"scale", &options.scale, "Fit a uniform scale too"}};
}

Estimate<Motion> find_rigid(const PointsView<3>& a, const PointsView<3>& b,
                            const RigidOptions& options) {
  // The trials and rows are those that the least share needs.
  const Plan plan{.max_trials = 600'000, .least_share = 0.02, .test = test_rigid};
  constexpr int kSearchedRows = 4096;
  // Without a threshold, the share by which noise may change a length. Tuned.
  constexpr double kStretch = 0.2;
  constexpr double kLine = 1e-3;  // Its breadth over its length.
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), {}, options.ransac);
  const Dataset data({a.data(), 3}, {b.data(), 3}, rows, {}, !options.scale, kSearchedRows);
  const Background background = cloud_background(data);
  RigidSetup setup{.scaled = options.scale, .relative_slack = kStretch};
  if (const auto threshold = options.ransac.given_threshold(3)) {
    setup = {options.scale, 2 * std::max(Dataset::kFinest, *threshold / background.unit)};
  }

  TrialBudget budget(options.ransac);
  Pipeline pipeline(data, rigid_model(setup), background, plan, budget);
  Finding fit = pipeline.find();
  if (fit.status == Status::degenerate && fit.model.empty() && background.extent > 0) {
    // Most samples of unrelated points give no motion either.
    const Eigen::VectorXd spreads = spreads_of(data, data.a());
    if (spreads[1] > kLine * spreads[2]) fit.status = Status::no_consensus;
  }
  return pipeline.conclude(std::move(fit), [&](ParametersView model) {
    return in_input_units(data, model, options.scale);
  });
}

}  // namespace tiepoint
