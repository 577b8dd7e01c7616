#pragma once

#include "tiepoint/refine/least_squares.h"

// Charts around a model, for refinement. Matrices are row-major.

namespace tiepoint {

/// A 3x3 matrix that turns, scales and shifts the plane.
Chart similarity_chart(ParametersView origin);

/// A rotation matrix.
Chart rotation_chart(ParametersView origin);

/// A rotation matrix, then a translation.
Chart rigid_chart(ParametersView origin);

/// An essential matrix [t]×R, then R, then t, which keeps unit length.
Chart essential_chart(ParametersView origin);

/// A 3x3 matrix of rank two, up to scale.
Chart rank_two_chart(ParametersView origin);

}  // namespace tiepoint
