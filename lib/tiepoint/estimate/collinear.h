#pragma once

#include <span>
#include <vector>

#include "tiepoint/core/dataset.h"

namespace tiepoint {

/// The line nx x + ny y = offset among the points of side b, with a unit normal.
struct Line {
  float nx = 1;
  float ny = 0;
  float offset = 0;

  /// Those of `rows` that lie farther than `width` from the line.
  std::vector<int> rows_off(const Dataset& data, std::span<const int> rows, double width) const;
};

/// The line that most of `rows` lie within `width` of, if all but a few do.
Line dominant_line(const Dataset& data, std::span<const int> rows, double width);

}  // namespace tiepoint
