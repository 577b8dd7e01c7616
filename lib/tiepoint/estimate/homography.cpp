#include "tiepoint/estimate/homography.h"

#include <Eigen/LU>

#include "tiepoint/estimate/consensus/consensus.h"
#include "tiepoint/estimate/rows.h"
#include "tiepoint/models/matrices.h"
#include "tiepoint/models/transfer.h"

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

Estimate<Eigen::Matrix3d> find_map(TransferModel map, int off_line, const PointsView<2>& a,
                                   const PointsView<2>& b, const Hints& hints,
                                   const RansacOptions& options) {
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  Dataset data({a.data(), 2}, {b.data(), 2}, rows, hints.quality);
  const Frame frame = Frame::of(data, hints, 1 / data.a().scale, 1 / data.b().scale);
  const Spots spots = frame.spots();
  data.share_votes(spots.a * 1.25, spots.b * 1.25);

  const auto problem = [&](const Dataset& rows) {
    return transfer_problem(map, rows, {spots.a / 2, spots.b / 2});
  };
  const Recipe recipe{.threshold = 0.0025,
                      .min_trials = 0,
                      .check_trials = 128,
                      .max_trials = 60'000,
                      .off_line = off_line,
                      .loose = 0.35};
  const Consensus consensus(data, problem, frame, recipe, options);
  return conclude(consensus, consensus.find(),
                  [&](ParametersView model) { return in_input_units(data, model); });
}

}  // namespace

Estimate<Eigen::Matrix3d> find_homography(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints, const RansacOptions& options) {
  return find_map(TransferModel::homography, 2, a, b, hints, options);
}

Estimate<Eigen::Matrix3d> find_affine(const PointsView<2>& a, const PointsView<2>& b,
                                      const Hints& hints, const RansacOptions& options) {
  return find_map(TransferModel::affine, 1, a, b, hints, options);
}

Estimate<Eigen::Matrix3d> find_similarity(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints, const RansacOptions& options) {
  return find_map(TransferModel::similarity, 0, a, b, hints, options);
}

}  // namespace tiepoint
