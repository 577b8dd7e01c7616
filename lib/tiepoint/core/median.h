#pragma once

#include <algorithm>
#include <vector>

namespace tiepoint {

/// The middle value; of two middle ones, the larger. 0 if there are none.
template <class T>
T median(std::vector<T> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tiepoint
