#pragma once

#include <string_view>

#include "tiepoint/estimate/estimate.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/options.h"
#include "tiepoint/ransac/problem.h"

// The first and the last step of every estimate from paired rows.

namespace tiepoint {

/// Throws unless two arrays of points, named as the caller knows them, pair up row by row, and the
/// hints and options are valid. Returns the number of rows.
int checked_rows(std::string_view name_a, Eigen::Index rows_a, std::string_view name_b,
                 Eigen::Index rows_b, const Hints& hints, const RansacOptions& options);

/// Fills the residuals of all input rows under a model, times `unit`, and marks the inliers.
void measure_rows(const Problem& problem, ParametersView model, double unit, Evidence& evidence);

}  // namespace tiepoint
