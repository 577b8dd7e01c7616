#pragma once

#include <memory>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// Maps of the plane, from the most general. `rotation` is the map between the rays of a camera
/// that only turned.
enum class TransferModel { homography, affine, similarity, rotation };

struct TransferSetup {
  /// Samples are degenerate where points come this close to a line or to each other, in each side.
  double clearance_a = 0;
  double clearance_b = 0;
  /// The size of a unit of y in b, against a unit of x.
  double aspect = 1;
};

/// Parameters are a row-major 3x3 matrix b_from_a, and residuals transfer errors in b.
std::unique_ptr<Problem> transfer_problem(TransferModel map, const Dataset& data,
                                          const TransferSetup& setup);

}  // namespace tiepoint
