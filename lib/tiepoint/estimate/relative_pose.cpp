#include "tiepoint/estimate/relative_pose.h"

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>

#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/models.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/degensac.h"
#include "tiepoint/robust/rows.h"

// The numbers here are tuned.

namespace tiepoint {
namespace {

/// The two poses that a homography between rays allows (Ma, Soatto, Košecká and Sastry
/// 2004, 5.3.3). The two rays see the plane from a and from b.
std::array<Rigid, 2> poses_of_plane(Eigen::Matrix3d h, const Eigen::Vector3d& ray,
                                    const Eigen::Vector3d& ray_b) {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(h.transpose() * h);
  const Eigen::Vector3d squares = solver.eigenvalues() / solver.eigenvalues()[1];
  const Eigen::Matrix3d& v = solver.eigenvectors();
  h /= std::copysign(std::sqrt(solver.eigenvalues()[1]), (h * ray).dot(ray_b));
  std::array<Rigid, 2> poses;
  for (int i = 0; i < 2; ++i) {
    const Eigen::Vector3d u = (std::sqrt(1 - squares[0]) * v.col(2) +
                               (i == 0 ? 1 : -1) * std::sqrt(squares[2] - 1) * v.col(0))
                                  .normalized();
    const Eigen::Vector3d normal = v.col(1).cross(u);
    const Eigen::Vector3d first = h * v.col(1);
    const Eigen::Vector3d second = h * u;
    const Eigen::Matrix3d rotation = first * v.col(1).transpose() + second * u.transpose() +
                                     first.cross(second) * normal.transpose();
    poses[i] = {rotation,
                std::copysign(1.0, normal.dot(ray)) * ((h - rotation) * normal).normalized()};
  }
  return poses;
}

bool differ(const Rigid& first, const Rigid& second) {
  constexpr double kOneDegree = 0.0175;
  return (first.translation - second.translation).norm() > kOneDegree ||
         (first.rotation - second.rotation).norm() > kOneDegree;
}

/// Refits both poses of a plane that most inliers lie on, since a sample from the plane gives
/// either. Keeps the best in `fit`, and returns those that fit nearly as many matches.
std::vector<Parameters> weigh_poses_of_plane(const Pipeline& moving,
                                             const DominantHomography& plane, Finding& fit) {
  constexpr double kNearlyAsMany = 0.9;
  const Dataset& data = moving.data();
  Eigen::Vector3d ray_a = Eigen::Vector3d::Zero();
  Eigen::Vector3d ray_b = Eigen::Vector3d::Zero();
  for (const int row : Residuals(moving.problem(), fit.model).rows(fit.threshold)) {
    ray_a += ray_at(data, data.a(), row);
    ray_b += ray_at(data, data.b(), row);
  }
  std::vector<Parameters> rivals;
  for (const Rigid& pose : poses_of_plane(matrix_at(plane.model().data()), ray_a, ray_b)) {
    if (!pose.translation.allFinite()) continue;
    Parameters model = fit.model;
    write_pose(pose, model.data());
    const Finding other = moving.refit(std::move(model), fit.threshold);
    rivals.push_back(other.model);
    fit = moving.better(fit, other, fit.threshold);
  }
  const double votes = moving.support(fit.model, fit.threshold).votes;
  std::erase_if(rivals, [&](const Parameters& rival) {
    return moving.support(rival, fit.threshold).votes < kNearlyAsMany * votes;
  });
  return rivals;
}

/// The three things that two views of a still scene can show.
struct SceneModels {
  ProblemFactory moving;
  ProblemFactory turning;
  ProblemFactory plane;
};

/// Finds a pose, and tells which kind of scene it belongs to.
class PoseSearch {
 public:
  PoseSearch(const Dataset& data, const Background& background, SceneModels models,
             const RansacOptions& options)
      : models_(std::move(models)),
        budget_(options),
        moving_(data, models_.moving, background,
                {.threshold = 0.0004,
                 .min_trials = 16,
                 .check_trials = 48,
                 .max_trials = 64'000,
                 .off_line = 2,
                 .loose = 0},
                budget_),
        turning_(data, models_.turning, background,
                 {.threshold = 0.003, .check_trials = 256, .max_trials = 32'000, .loose = 0.3},
                 budget_) {
    // Samples of two need few trials, but a caller's limit must leave them some.
    budget_.hold(std::max(0, options.max_trials - options.min_trials) / 8);
    fit = moving_.find();
    budget_.hold(0);
    if (!fit.ok()) {
      if (fit.status != Status::too_few_points && !budget_.empty()) search_for_turn();
    } else if (!check_for_turn()) {
      check_for_plane();
    }
  }

  /// The one that `fit` belongs to.
  const Pipeline& pipeline() const { return scene == Scene::rotation_only ? turning_ : moving_; }

  Finding fit;
  Scene scene = Scene::general;
  /// A homography that most inliers obey.
  std::optional<DominantHomography> plane;

 private:
  /// Without any parallax, five matches may give no essential matrix at all.
  void search_for_turn() {
    constexpr double kMostOfThem = 0.7;
    // A transfer error has √2 times the noise of a Sampson distance.
    constexpr double kAsTight = 2.5;
    const bool exhausted = budget_.exhausted;
    Finding turn = turning_.find();
    // Some turn roughly fits any matches along a line, whether or not the camera moved.
    const bool on_a_line = fit.status == Status::degenerate && !fit.model.empty();
    if (turn.ok() && turn.noise.inliers > kMostOfThem * fit.noise.inliers &&
        (!on_a_line || turn.noise.sigma < kAsTight * fit.noise.sigma)) {
      fit = std::move(turn);
      scene = Scene::rotation_only;
      return;
    }
    budget_.exhausted = exhausted;
    // Unrelated rays may all fail the cheirality test, which makes them no degenerate set.
    if (fit.model.empty() && turn.status == Status::no_consensus) fit.status = turn.status;
  }

  bool check_for_turn() {
    const auto turn = DominantHomography::find(models_.turning, moving_, fit);
    if (!turn || !turn->explains(fit)) return false;
    fit = turning_.refit(turn->model(), turn->threshold());
    scene = Scene::rotation_only;
    return true;
  }

  void check_for_plane() {
    constexpr double kSharpInCores = 1.6;
    constexpr int kTrials = 192;
    plane = DominantHomography::find(models_.plane, moving_, fit);
    if (!plane) return;
    fit =
        moving_.inner_ransac(fit, plane->balanced_rows(), kSharpInCores * fit.noise.core, kTrials);
  }

  SceneModels models_;
  TrialBudget budget_;
  Pipeline moving_;
  Pipeline turning_;
};

/// Weighs the rows for an epipolar model, and returns the angle by which rays may miss each other.
double prepare_votes(Dataset& data, const Background& background, const RansacOptions& options) {
  constexpr double kSpotsToAVote = 0.75;
  constexpr double kWeightOfWorst = 0.4;
  data.share_votes(background.spots * kSpotsToAVote);
  data.favour_best(kWeightOfWorst);
  const double threshold = options.given_threshold(1).value_or(0) / background.unit;
  return 2 * std::max({background.spots.a, background.spots.b, threshold});
}

}  // namespace

Estimate<RelativePose> find_relative_pose(const PointsView<2>& a, const PointsView<2>& b,
                                          const Camera& camera_a, const Camera& camera_b,
                                          const Hints& hints, const RansacOptions& options) {
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  const bool wide = is_wide(camera_a) || is_wide(camera_b);
  const auto rays_a = sightings(camera_a, a, wide);
  const auto rays_b = sightings(camera_b, b, wide);
  Dataset data(side_of_rays(rays_a), side_of_rays(rays_b), rows, hints.quality);
  const double focal = camera_b.fx;
  const Background background = image_background(data, hints, camera_a.fx, focal);
  const EssentialSetup essential{{focal / camera_a.fx, focal / camera_a.fy, 1, focal / camera_b.fy},
                                 prepare_votes(data, background, options)};
  const TransferSetup transfer{background.spots * 0.5, camera_b.fy / focal};
  PoseSearch found(
      data, background,
      {essential_model(essential), rotation_model(transfer), homography_model(transfer)}, options);

  const Pipeline& pipeline = found.pipeline();
  std::vector<Parameters> rivals = pipeline.exact_solutions();
  if (found.plane) {
    rivals = weigh_poses_of_plane(pipeline, *found.plane, found.fit);
    if (found.plane->explains(found.fit)) {
      found.scene = Scene::planar;
    } else {
      rivals.clear();
    }
  }
  return pipeline.conclude(found.fit, [&](ParametersView model) {
    if (found.scene == Scene::rotation_only)
      return RelativePose{matrix_at(model.data()), {}, found.scene};
    const Rigid best = pose_at(model.data());
    RelativePose pose{best.rotation, best.translation, found.scene};
    for (const Parameters& rival : rivals) {
      if (differ(pose_at(rival.data()), best)) pose.alternatives.push_back(pose_at(rival.data()));
    }
    return pose;
  });
}

Points<3> triangulate(const PointsView<2>& a, const PointsView<2>& b, const Camera& camera_a,
                      const Camera& camera_b, const Rigid& b_from_a) {
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), {}, {});
  const auto rays_a = sightings(camera_a, a, /*wide=*/true);
  const auto rays_b = sightings(camera_b, b, /*wide=*/true);
  const auto [a_from_b, centre_b] = b_from_a.inverse();
  Points<3> points(rows, 3);
  for (int row = 0; row < rows; ++row) {
    // The midpoint of the shortest segment between the two rays.
    const Eigen::Vector3d p = rays_a.row(row).head<3>();
    const Eigen::Vector3d q = a_from_b * rays_b.row(row).head<3>().transpose();
    const Eigen::Vector3d normal = p.cross(q);
    const double depth_a = centre_b.cross(q).dot(normal) / normal.squaredNorm();
    const double depth_b = centre_b.cross(p).dot(normal) / normal.squaredNorm();
    points.row(row) = (depth_a * p + centre_b + depth_b * q) / 2;
    if (!(depth_a > 0 && depth_b > 0)) points.row(row).fill(std::nan(""));
  }
  return points;
}

}  // namespace tiepoint
