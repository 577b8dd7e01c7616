#pragma once

#include <cstdint>
#include <optional>

#include "tiepoint/core/setting.h"
#include "tiepoint/core/status.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/geometry/rigid.h"

namespace tiepoint {

struct RegistrationOptions {
  std::optional<double> voxel = {};
  std::uint64_t seed = 0;
  /// 0 for all cores.
  int threads = 0;

  void validate() const;
};

Settings settings(RegistrationOptions& options);

struct Registration {
  /// `no_consensus` for scans that do not overlap; `degenerate` where the overlap, like a plane or
  /// a symmetric object, fits in more than one way.
  Status status = Status::no_consensus;
  /// b_from_a. There is one exactly when the status is `ok`.
  std::optional<Rigid> model = {};
  /// The share of the smaller scan's surface that lies on the other.
  double overlap = 0;
  /// The RMS distance from a's points in the overlap to b's surface.
  double rms = 0;
  /// The size of the cubes in which the scans were compared.
  double voxel = 0;

  bool ok() const { return status == Status::ok; }
};

/// Aligns two scans of the same unit, from any start. Points that are not finite are ignored.
Registration register_clouds(const PointsView<3>& a, const PointsView<3>& b,
                             const RegistrationOptions& options = {});

}  // namespace tiepoint
