#include "tiepoint/estimate/relative_pose.h"

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>

#include "tiepoint/estimate/relative/pose_search.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/models.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/rows.h"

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
  constexpr double kNearlyAsMany = 0.9;  // Tuned.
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
