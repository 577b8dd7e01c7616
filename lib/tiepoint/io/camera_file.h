#pragma once

#include <optional>
#include <string_view>

#include "tiepoint/geometry/camera.h"
#include "tiepoint/io/photo.h"

namespace tiepoint {

/// How distortion coefficients are meant where a calibration does not say. A choice that
/// contradicts the calibration is an error.
enum class LensChoice { automatic, rectilinear, fisheye };

constexpr auto names(LensChoice) {
  return std::to_array<std::string_view>({"auto", "rectilinear", "fisheye"});
}

/// A camera, and the size of the pictures that it was calibrated on, where known.
struct Calibration {
  Camera camera;
  std::optional<Size> size = {};
  /// Names the calibration in messages.
  Path source = {};

  /// The camera for a copy of such a picture at another size. Throws if the shapes differ.
  Camera at_size(std::optional<Size> wanted) const;
};

/// Reads a calibration file of OpenCV, ROS or Kalibr, in YAML, XML or JSON, or the nine numbers of
/// a camera matrix alone. Throws `FileError`.
Calibration read_calibration(const Path& path, LensChoice lens = LensChoice::automatic);

/// The same from a file's text.
Calibration parse_calibration(std::string_view text, const Path& source,
                              LensChoice lens = LensChoice::automatic);

/// Reads "fx,fy,cx,cy", which OpenCV's distortion coefficients may follow, or else the file of that
/// name.
Calibration calibration_from(std::string_view numbers_or_path,
                             LensChoice lens = LensChoice::automatic);

/// The camera that a photo's EXIF tags describe. Throws `FileError` if they do not.
Camera camera_of(const Photo& photo);

}  // namespace tiepoint
