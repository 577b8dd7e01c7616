#pragma once

#include <string_view>

#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/dataset.h"
#include "tiepoint/ransac/options.h"

// The caller's rows, on their way into and out of a dataset.

namespace tiepoint {

/// Throws unless two arrays of points, named as the caller knows them, pair up row by row, and the
/// hints and options are valid. Returns the number of rows.
int checked_rows(std::string_view name_a, Eigen::Index rows_a, std::string_view name_b,
                 Eigen::Index rows_b, const Hints& hints, const RansacOptions& options);

/// The side that borrows the rows of `sightings()`, which are normalised already.
inline Side side_of_rays(const Points<Eigen::Dynamic>& sightings) {
  const auto columns = static_cast<int>(sightings.cols());
  return {.values = sightings.data(),
          .columns = columns,
          .centre = std::vector<double>(columns),
          .wide = columns > 2};
}

/// The deviations of a side's stored rows along their principal axes, normalised, the least first.
Eigen::VectorXd spreads_of(const Dataset& data, const Side& side);

}  // namespace tiepoint
