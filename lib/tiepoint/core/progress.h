#pragma once

#include <functional>
#include <mutex>
#include <string_view>

#include "tiepoint/core/parallel.h"

namespace tiepoint {

/// Told which stage is running and what share of it is done, from any thread but never from two at
/// once. It may throw, to cancel.
using Progress = std::function<void(std::string_view stage, double share)>;

namespace detail {

/// `parallel_for` that tells `progress` of each finished call.
inline void run_stage(std::string_view stage, int count, int threads, const Progress& progress,
                      const std::function<void(int)>& work) {
  std::mutex mutex;
  int done = 0;
  if (progress) progress(stage, 0);
  parallel_for(count, threads, [&](int index) {
    work(index);
    const std::lock_guard lock(mutex);
    if (progress) progress(stage, static_cast<double>(++done) / count);
  });
}

}  // namespace detail
}  // namespace tiepoint
