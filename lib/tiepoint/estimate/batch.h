#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tiepoint/core/parallel.h"

namespace tiepoint {

/// The estimate of one item of a batch, or why the item was refused.
template <class Result>
struct Outcome {
  std::optional<Result> estimate;
  std::string error;
};

/// `estimate(item)` for every item, on `threads` threads (0 for all cores). The outcomes are in the
/// items' order and equal those of a plain loop. An item that is misuse does not stop the rest.
template <class Items, class Estimator>
auto find_many(const Items& items, Estimator estimate, int threads = 0) {
  std::vector<Outcome<decltype(estimate(items[0]))>> outcomes(std::size(items));
  parallel_for(static_cast<int>(outcomes.size()), threads, [&](int index) {
    try {
      outcomes[index].estimate = estimate(items[index]);
    } catch (const std::invalid_argument& misuse) {
      outcomes[index].error = misuse.what();
    }
  });
  return outcomes;
}

}  // namespace tiepoint
