#include "tiepoint/estimate/homography.h"

#include <Eigen/LU>

#include "tiepoint/models/models.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/pipeline.h"
#include "tiepoint/robust/rows.h"

namespace tiepoint {
namespace {

Eigen::Matrix3d in_input_units(const Dataset& data, ParametersView model) {
  const Eigen::Matrix3d h =
      normalizer(data.b()).inverse() * matrix_at(model.data()) * normalizer(data.a());
  // The last entry is the scale of the origin's image. Beside that of the points' own it may
  // vanish.
  const bool near_zero = std::abs(h(2, 2)) <= 1e-8 * Eigen::Vector3d::Map(&model[6]).norm();
  return h / (near_zero ? h.norm() : h(2, 2));
}

Estimate<Eigen::Matrix3d> find_map(decltype(&homography_model) model, int off_line,
                                   const PointsView<2>& a, const PointsView<2>& b,
                                   const Hints& hints, const RansacOptions& options) {
  // All tuned.
  const Plan plan{.threshold = 0.0025,
                  .check_trials = 128,
                  .max_trials = 960'000,
                  .off_line = off_line,
                  .loose = 0.35};
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  Dataset data({a.data(), 2}, {b.data(), 2}, rows, hints.quality);
  const Background background =
      image_background(data, hints, 1 / data.a().scale, 1 / data.b().scale);
  data.share_votes(background.spots);

  TrialBudget budget(options);
  Pipeline pipeline(data, model({background.spots * 0.5}), background, plan, budget);
  return pipeline.conclude(pipeline.find(),
                           [&](ParametersView h) { return in_input_units(data, h); });
}

}  // namespace

Estimate<Eigen::Matrix3d> find_homography(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints, const RansacOptions& options) {
  return find_map(homography_model, 2, a, b, hints, options);
}

Estimate<Eigen::Matrix3d> find_affine(const PointsView<2>& a, const PointsView<2>& b,
                                      const Hints& hints, const RansacOptions& options) {
  return find_map(affine_model, 1, a, b, hints, options);
}

Estimate<Eigen::Matrix3d> find_similarity(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints, const RansacOptions& options) {
  return find_map(similarity_model, 0, a, b, hints, options);
}

}  // namespace tiepoint
