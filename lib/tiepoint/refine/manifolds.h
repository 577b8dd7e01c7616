#pragma once

#include <array>
#include <functional>

#include "tiepoint/ransac/problem.h"

// Local parameterizations around a model. Parameters are laid out as parameters.h has them.

namespace tiepoint {

/// Those of a homography.
inline constexpr int kMostFreedoms = 8;

/// A move along a model's degrees of freedom.
using Step = std::array<double, kMostFreedoms>;

/// Maps a step to the parameters that it leads to, from the model where the manifold was made. This
/// keeps a rotation a rotation, or a matrix at rank two.
using Manifold = std::function<void(const Step& step, double* parameters)>;

/// A rotation matrix.
Manifold rotation_manifold(ParametersView origin);

/// A rotation matrix, then a translation.
Manifold rigid_manifold(ParametersView origin);

/// An essential matrix [t]×R, then R, then t, which keeps unit length.
Manifold essential_manifold(ParametersView origin);

/// A 3x3 matrix of rank two, up to scale.
Manifold rank_two_manifold(ParametersView origin);

}  // namespace tiepoint
