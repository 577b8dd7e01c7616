#pragma once

#include <algorithm>
#include <vector>

namespace tiepoint::stitching {

/// The middle one of one or more values; of two middle ones, the larger.
inline double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tiepoint::stitching
