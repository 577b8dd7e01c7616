#pragma once

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/camera.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/geometry/rigid.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

enum class Scene { general, planar, rotation_only };

constexpr auto names(Scene) {
  return std::to_array<std::string_view>({"general", "planar", "rotation_only"});
}

/// x_b = rotation * x_a + translation.
struct RelativePose {
  Eigen::Matrix3d rotation;
  /// Of unit length; none for a camera that only turned.
  std::optional<Eigen::Vector3d> translation;
  Scene scene = Scene::general;
  /// Other poses that fit as well, as the second one that a flat scene allows.
  std::vector<Rigid> alternatives = {};
  /// In pixels, where it was estimated too.
  std::optional<double> focal_length = {};
};

/// The pose of camera b relative to camera a, from matched pixels. Residuals are Sampson distances
/// or, for a camera that only turned, transfer distances in b. They are in undistorted pixels for a
/// rectilinear lens, and in the image's own pixels, to first order, for any other.
Estimate<RelativePose> find_relative_pose(const PointsView<2>& a, const PointsView<2>& b,
                                          const Camera& camera_a, const Camera& camera_b,
                                          const Hints& hints = {},
                                          const RansacOptions& options = {});

/// The same where both images come from one `centred_camera` of unknown focal length. The hints
/// must give both sizes. The status is `degenerate` unless the motion fixes the focal length to
/// about a tenth, which a move without a turn, an orbit round one point and a flat scene never do.
Estimate<RelativePose> find_relative_pose(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints, const RansacOptions& options = {});

/// A pinhole with square pixels, whose principal point is the middle of an image.
Camera centred_camera(double focal_length, Size size);

/// The point that each match shows, in camera a's frame and the units of the translation.
/// NaN where the rays do not meet in front of both cameras.
Points<3> triangulate(const PointsView<2>& a, const PointsView<2>& b, const Camera& camera_a,
                      const Camera& camera_b, const Rigid& b_from_a);

}  // namespace tiepoint
