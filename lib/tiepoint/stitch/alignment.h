#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

#include "tiepoint/geometry/camera.h"
#include "tiepoint/stitch/options.h"

// A photo's pixel is bent by its mesh, sent into the scene as a ray by its camera and pose, and
// projected onto the canvas. For a flat subject the scene is the plane z = 1.

namespace tiepoint {

/// Offsets in pixels, row by row, at nodes spread evenly from a photo's first pixel to its last.
struct Mesh {
  int columns = 0;
  int rows = 0;
  std::vector<Eigen::Vector2d> offsets = {};

  /// The four nodes around a pixel, and their bilinear weights. Beyond the photo, those of its
  /// edge.
  struct Cell {
    std::array<int, 4> nodes;
    std::array<double, 4> weights;
  };
  Cell cell(const Eigen::Vector2d& pixel, Size photo) const;

  /// Zero for a mesh with no nodes.
  Eigen::Vector2d offset(const Eigen::Vector2d& pixel, Size photo) const;
};

/// A camera with square pixels whose axis passes through the middle of a photo. `distortion` is as
/// in `Placement::distortion`.
Camera centred_camera(Size size, double focal_length, Lens lens = Lens::division,
                      double distortion = 0);

/// Where one photo lies in the scene.
struct Placement {
  std::string name;
  /// Which of the photos that were given this is.
  int index = 0;
  Size size;
  /// Unless it was calibrated, a flat subject's has a focal length of 1.
  Camera camera = {};
  /// Acts on the camera's rays. A rotation for a turning camera, else a homography.
  Eigen::Matrix3d scene_from_photo = Eigen::Matrix3d::Identity();
  Mesh mesh = {};

  Eigen::Vector2d centre() const { return {(size.width - 1) / 2.0, (size.height - 1) / 2.0}; }
  /// The lens's first radial coefficient, for radii in half diagonals. Barrel is negative.
  double distortion() const;
  bool contains(const Eigen::Vector2d& pixel) const;

  /// NaN where the lens shows nothing.
  Eigen::Vector3d ray(const Eigen::Vector2d& pixel) const;
  /// The inverse of `ray`, which may lie beyond the photo. None where the lens cannot see.
  std::optional<Eigen::Vector2d> pixel(const Eigen::Vector3d& ray) const;
  /// Rays through points all round the photo's edge, in order.
  std::vector<Eigen::Vector3d> outline() const;
};

/// A window of pixels on a plane, cylinder or sphere.
struct Canvas {
  Projection projection = Projection::plane;
  /// The surface faces z. A cylinder's or sphere's axis is y, or x if `sideways`.
  Eigen::Matrix3d surface_from_scene = Eigen::Matrix3d::Identity();
  bool sideways = false;
  /// Pixels to a radian, or to a unit of the plane.
  double resolution = 1;
  /// The pixel that the surface's z axis passes through.
  Eigen::Vector2d origin = Eigen::Vector2d::Zero();
  Size size;
  /// The right edge continues at the left.
  bool wraps = false;

  Eigen::Vector3d ray(const Eigen::Vector2d& pixel) const;
  /// None behind a plane, or on a cylinder's axis.
  std::optional<Eigen::Vector2d> pixel(const Eigen::Vector3d& ray) const;
};

/// All the geometry of a panorama.
struct Alignment {
  CameraMotion motion = CameraMotion::flat;
  /// The photos that are part of it, in the order they were given.
  std::vector<Placement> photos;
  /// The names of the others, by which a saved alignment knows to leave them out again.
  std::vector<std::string> unplaced;
  /// At full resolution, before cropping.
  Canvas canvas;
  /// The panorama as it was made: `canvas`, scaled and cropped.
  Canvas output;

  /// Where a pixel of `photos[photo]` lies in the panorama. It may have been cropped away.
  std::optional<Eigen::Vector2d> to_panorama(int photo, const Eigen::Vector2d& pixel) const;
  /// The pixel of `photos[photo]` at a point of the panorama, if that photo shows it.
  std::optional<Eigen::Vector2d> to_photo(int photo, const Eigen::Vector2d& point) const;
  /// panorama_from_photo on a plane, leaving aside distortion and the mesh. None on other surfaces,
  /// or for a fisheye.
  std::optional<Eigen::Matrix3d> homography(int photo) const;
  /// The position in `photos` of the one with this name, or else with this file name. Throws
  /// `std::invalid_argument` unless there is one.
  int find(const std::string& name) const;
};

}  // namespace tiepoint
