#pragma once

#include <string_view>

#include "tiepoint/core/points.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// Throws unless two arrays of points, named as the caller knows them, pair up row by row, and the
/// hints and options are valid. Returns the number of rows.
int checked_rows(std::string_view name_a, Eigen::Index rows_a, std::string_view name_b,
                 Eigen::Index rows_b, const Hints& hints, const RansacOptions& options);

}  // namespace tiepoint
