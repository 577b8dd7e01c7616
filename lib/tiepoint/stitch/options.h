#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "tiepoint/core/progress.h"
#include "tiepoint/core/setting.h"
#include "tiepoint/features/options.h"
#include "tiepoint/io/camera_file.h"

namespace tiepoint {

/// How the photos came about: from a camera that turned on the spot, or from a flat subject.
enum class CameraMotion { automatic, turning, flat };

constexpr auto names(CameraMotion) {
  return std::to_array<std::string_view>({"auto", "turning", "flat"});
}

enum class Projection { automatic, plane, cylinder, sphere };

constexpr auto names(Projection) {
  return std::to_array<std::string_view>({"auto", "plane", "cylinder", "sphere"});
}

struct StitchOptions {
  CameraMotion motion = CameraMotion::automatic;
  Projection projection = Projection::automatic;
  /// The calibration of all photos, which is then not adjusted.
  std::optional<Calibration> camera = {};
  LensChoice lens = LensChoice::automatic;
  double scale = 1;
  bool crop = false;
  bool local_warp = true;
  bool even_exposure = true;
  bool strict = false;
  /// Neighbours in a panorama look alike, so less is needed than for two arbitrary views.
  FeatureOptions matching = {.max_features = 1500, .detect_megapixels = 0.2};
  std::optional<double> threshold = {};
  std::uint64_t seed = 0;
  int cache_megabytes = 512;
  /// 0 for all cores.
  int threads = 0;
  /// Told the size of an uncropped panorama before any of it is composed. It may throw, to cancel.
  std::function<void(Size)> on_size = {};

  bool round() const {
    return projection != Projection::automatic && projection != Projection::plane;
  }
  /// Whether `camera`, or else `lens`, says so.
  bool fisheye() const {
    return camera ? camera->camera.lens == Lens::fisheye : lens == LensChoice::fisheye;
  }
  /// Throws `std::invalid_argument`, naming the value that is out of range.
  void validate() const;
};

Settings settings(StitchOptions& options);

}  // namespace tiepoint
