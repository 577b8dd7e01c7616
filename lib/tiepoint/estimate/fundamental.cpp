#include "tiepoint/estimate/fundamental.h"

#include "tiepoint/estimate/consensus/dominant_map.h"
#include "tiepoint/estimate/rows.h"
#include "tiepoint/models/epipolar.h"
#include "tiepoint/models/matrices.h"

namespace tiepoint {
namespace {

/// Seeks the epipole among the matches off the plane (Chum, Werner and Matas 2005), and returns the
/// better fit. A narrow lead is judged over all matches, at the threshold `sharp`.
Finding follow_parallax(const Consensus& consensus, const DominantMap& plane, const Finding& fit,
                        double sharp) {
  const Dataset off = consensus.problem().data().subset(plane.rows_off());
  if (off.size() <= 2) return fit;
  const SearchPlan plan{.confidence = consensus.options().confidence,
                        .seed = consensus.options().seed,
                        .min_trials = 512,
                        .max_trials = 8192,
                        .check_trials = 2048,
                        .fewest_inliers = 3,
                        .optimize = false};
  const auto parallax = parallax_problem(off, plane.model());
  Finding other = fit;
  other.model = search(*parallax, consensus.judge(1.5 * fit.threshold), plan).best.model;
  if (other.model.empty()) return fit;
  other = consensus.settle(std::move(other));

  // These matches decide: over all, a free epipole gains as much from the plane's noise.
  const auto merit = [&](const Finding& candidate) {
    return consensus.judge(fit.threshold)
        .rate(Residuals(*parallax, candidate.model).squared(), off)
        .merit;
  };
  const double before = merit(fit);
  const double after = merit(other);
  if (after <= before) return fit;
  return after > 1.2 * before ? other : consensus.better(fit, other, sharp);
}

/// A sample that lies mostly on one plane gives a matrix that fits the whole plane and nothing
/// else.
Finding recover_from_plane(const Consensus& consensus, Finding fit) {
  const auto plane = DominantMap::find(TransferModel::homography, consensus, fit);
  if (!plane) return fit;
  const double sharp = 0.8 * consensus.loss(fit).scale;
  fit = consensus.restart(fit, plane->balanced_rows(), sharp, 256, 0);
  fit = follow_parallax(consensus, *plane, fit, sharp);
  if (plane->explains(fit)) fit.status = Status::degenerate;
  return fit;
}

}  // namespace

Estimate<Eigen::Matrix3d> find_fundamental(const PointsView<2>& a, const PointsView<2>& b,
                                           const Hints& hints, const RansacOptions& options) {
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  Dataset data({a.data(), 2}, {b.data(), 2}, rows, hints.quality, /*same_scale=*/true);
  const Frame frame = Frame::of(data, hints, 1 / data.a().scale, 1 / data.b().scale);
  data.share_votes(0.75 * frame.spots().a, 0.75 * frame.spots().b);
  data.favour_best(0.25);

  const Recipe recipe{.threshold = 0.0003,
                      .min_trials = 64,
                      .check_trials = 512,
                      .max_trials = 16'000,
                      .off_line = 4,
                      .loose = 0};
  const Consensus consensus(data, fundamental_problem, frame, recipe, options);
  Finding fit = consensus.find();
  if (fit.ok()) fit = recover_from_plane(consensus, std::move(fit));
  if (fit.ok() && consensus.exact_solutions().size() > 1) fit.status = Status::too_few_points;
  return conclude(consensus, std::move(fit), [&](ParametersView model) -> Eigen::Matrix3d {
    return (normalizer(data.b()).transpose() * matrix_at(model.data()) * normalizer(data.a()))
        .normalized();
  });
}

}  // namespace tiepoint
