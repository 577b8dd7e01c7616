#include "tiepoint/estimate/relative_pose.h"

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>

#include "tiepoint/estimate/consensus/dominant_map.h"
#include "tiepoint/estimate/rows.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/epipolar.h"
#include "tiepoint/models/matrices.h"

namespace tiepoint {
namespace {

constexpr Recipe kEssential{.threshold = 0.0004,
                            .min_trials = 16,
                            .check_trials = 48,
                            .max_trials = 4'000,
                            .off_line = 2,
                            .loose = 0};
constexpr Recipe kRotation{.threshold = 0.003,
                           .min_trials = 0,
                           .check_trials = 256,
                           .max_trials = 2'000,
                           .off_line = 0,
                           .loose = 0.3};

/// The two poses that a homography between rays allows (Ma, Soatto, Košecká and Sastry
/// 2004, 5.3.3). `ray` sees the plane from a.
std::array<Rigid, 2> poses_of_plane(Eigen::Matrix3d h, const Eigen::Vector3d& ray) {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(h.transpose() * h);
  const Eigen::Vector3d squares = solver.eigenvalues() / solver.eigenvalues()[1];
  const Eigen::Matrix3d& v = solver.eigenvectors();
  h /= std::copysign(std::sqrt(solver.eigenvalues()[1]), (h * ray).z());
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

/// Settles both poses of a plane that most inliers lie on, since a sample from the plane gives
/// either. Keeps the best in `fit`, and returns those that fit nearly as many matches.
std::vector<Parameters> weigh_poses_of_plane(const Consensus& consensus, const DominantMap& plane,
                                             Finding& fit) {
  const Dataset& data = consensus.problem().data();
  Eigen::Vector3d ray = Eigen::Vector3d::Zero();
  for (const int row : Residuals(consensus.problem(), fit.model).rows(fit.threshold)) {
    ray += Eigen::Vector3d(data.column(0)[row], data.column(1)[row], 1);
  }
  std::vector<Parameters> rivals;
  for (const Rigid& pose : poses_of_plane(matrix_at(plane.model().data()), ray)) {
    if (!pose.translation.allFinite()) continue;
    Finding other = fit;
    write_pose(pose, other.model.data());
    other = consensus.settle(std::move(other));
    rivals.push_back(other.model);
    fit = consensus.better(fit, other, fit.threshold);
  }
  const double support = consensus.rate(fit.model, fit.threshold).support;
  std::erase_if(rivals, [&](const Parameters& rival) {
    return consensus.rate(rival, fit.threshold).support < 0.9 * support;
  });
  return rivals;
}

Estimate<RelativePose> conclude_rotation(const Consensus& turning, Finding fit) {
  return conclude(turning, std::move(fit), [](ParametersView model) {
    return RelativePose{matrix_at(model.data()), std::nullopt, Scene::rotation_only};
  });
}

}  // namespace

Estimate<RelativePose> find_relative_pose(const PointsView<2>& a, const PointsView<2>& b,
                                          const Camera& camera_a, const Camera& camera_b,
                                          const Hints& hints, const RansacOptions& options) {
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  const Points<2> rays_a = detail::on_image_plane(camera_a, a);
  const Points<2> rays_b = detail::on_image_plane(camera_b, b);
  Dataset data({rays_a.data(), 2, {0, 0}}, {rays_b.data(), 2, {0, 0}}, rows, hints.quality);
  const double focal = camera_b.fx;
  const double aspect = camera_b.fy / focal;
  const Frame frame = Frame::of(data, hints, camera_a.fx, focal);
  const Spots spots = frame.spots();
  data.share_votes(0.75 * spots.a, 0.75 * spots.b);

  const double noise = options.threshold.value_or(3 * options.sigma.value_or(0)) / focal;
  data.favour_best(0.4);
  const EssentialSetup setup{.pixel = {focal / camera_a.fx, focal / camera_a.fy, 1, 1 / aspect},
                             .slack = 2 * std::max({spots.a, spots.b, noise})};
  const auto essential = [&](const Dataset& part) { return essential_problem(part, setup); };
  const auto rotation = [&](const Dataset& part) {
    return transfer_problem(TransferModel::rotation, part, {spots.a, spots.b, aspect});
  };
  const Consensus moving(data, essential, frame, kEssential, options);
  const Consensus turning(data, rotation, frame, kRotation, options);

  Finding fit = moving.find();
  if (!fit.ok() && fit.status != Status::too_few_points) {
    // Without any parallax, five matches may give no essential matrix at all.
    Finding turn = turning.find();
    turn.trials += fit.trials;
    if (turn.ok() && turn.noise.inliers > 0.7 * fit.noise.inliers) {
      return conclude_rotation(turning, std::move(turn));
    }
  }

  Scene scene = Scene::general;
  std::vector<Parameters> rivals;
  if (fit.ok()) {
    if (const auto turn = DominantMap::find(TransferModel::rotation, moving, fit, aspect);
        turn && turn->explains(fit)) {
      fit.model = turn->model();
      fit.threshold = turn->threshold();
      return conclude_rotation(turning, turning.settle(std::move(fit)));
    }
    rivals = moving.exact_solutions();
    if (const auto plane = DominantMap::find(TransferModel::homography, moving, fit, aspect)) {
      fit = moving.restart(fit, plane->balanced_rows(), 1.6 * fit.noise.core, 192, 0);
      rivals = weigh_poses_of_plane(moving, *plane, fit);
      if (plane->explains(fit)) {
        scene = Scene::planar;
      } else {
        rivals.clear();
      }
    }
  }
  return conclude(moving, std::move(fit), [&](ParametersView model) {
    const Rigid best = pose_at(model.data());
    RelativePose pose{best.rotation, best.translation, scene};
    for (const Parameters& rival : rivals) {
      if (differ(pose_at(rival.data()), best)) pose.alternatives.push_back(pose_at(rival.data()));
    }
    return pose;
  });
}

Points<3> triangulate(const PointsView<2>& a, const PointsView<2>& b, const Camera& camera_a,
                      const Camera& camera_b, const Rigid& b_from_a) {
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), {}, {});
  const Points<2> rays_a = detail::on_image_plane(camera_a, a);
  const Points<2> rays_b = detail::on_image_plane(camera_b, b);
  const auto [a_from_b, centre_b] = b_from_a.inverse();
  Points<3> points(rows, 3);
  for (int row = 0; row < rows; ++row) {
    // The midpoint of the shortest segment between the two rays.
    const Eigen::Vector3d p(rays_a(row, 0), rays_a(row, 1), 1);
    const Eigen::Vector3d q = a_from_b * Eigen::Vector3d(rays_b(row, 0), rays_b(row, 1), 1);
    const Eigen::Vector3d normal = p.cross(q);
    const double depth_a = centre_b.cross(q).dot(normal) / normal.squaredNorm();
    const double depth_b = centre_b.cross(p).dot(normal) / normal.squaredNorm();
    points.row(row) = (depth_a * p + centre_b + depth_b * q) / 2;
    if (!(depth_a > 0 && depth_b > 0)) points.row(row).fill(std::nan(""));
  }
  return points;
}

}  // namespace tiepoint
