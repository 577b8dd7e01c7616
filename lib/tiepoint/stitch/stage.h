#pragma once

#include <mutex>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/options.h"

namespace tiepoint::stitching {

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

}  // namespace tiepoint::stitching
