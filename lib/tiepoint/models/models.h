#pragma once

#include <array>

#include "tiepoint/ransac/problem.h"

// The models of a fixed size. Each is written in a file of its own; see model-inl.h. Matrices are
// row-major. Those that take rays take them through any lens, as geometry/sightings.h has them.

namespace tiepoint {

struct TransferSetup {
  /// Samples are degenerate where points come this close to a line or to each other.
  Spots clearance = {};
  /// The size of a unit of y in b, against a unit of x.
  double aspect = 1;
};

// Parameters are a 3x3 matrix b_from_a, and residuals transfer errors in b.
ProblemFactory homography_model(const TransferSetup& setup);
ProblemFactory affine_model(const TransferSetup& setup);
ProblemFactory similarity_model(const TransferSetup& setup);
/// Between the rays of a camera that only turned.
ProblemFactory rotation_model(const TransferSetup& setup);

/// Both sides have one scale. Parameters are F, and residuals Sampson distances. Given the
/// homography of a `plane`, only matrices that agree with it are sampled.
ProblemFactory fundamental_model(const Parameters& plane = {});

struct EssentialSetup {
  /// For x and y of a, then of b: the size of a pixel along that axis, over the unit of residuals.
  std::array<double, 4> pixel = {1, 1, 1, 1};
  /// Rays that miss meeting in front of the cameras by no more than this angle are not clearly
  /// behind.
  double slack = 0;
};

/// Between rays. Parameters are E, R and t, and residuals Sampson distances.
ProblemFactory essential_model(const EssentialSetup& setup);

// Between points about the principal point, seen through one lens. Parameters are those of the
// essential matrix with F in its place, or a homography and its rotation; and then the focal
// length, whose logarithm is the last freedom.
ProblemFactory shared_focal_model(const EssentialSetup& setup);
ProblemFactory focal_rotation_model(const TransferSetup& setup);

struct PnpSetup {
  /// fy / fx.
  double aspect = 1;
};

/// The pose of a camera from points (side a) and the rays that show them (side b). Parameters are a
/// rotation and a translation.
ProblemFactory pnp_model(const PnpSetup& setup);

struct RigidSetup {
  /// Whether a uniform scale is fitted too.
  bool scaled = false;
  /// A sample is dropped where an edge changes its length by more than this, plus this share of it.
  double slack = 0;
  double relative_slack = 0;
};

/// Between 3D points. Parameters are scale × rotation, then a translation, and residuals are
/// distances in b.
ProblemFactory rigid_model(const RigidSetup& setup);

}  // namespace tiepoint
