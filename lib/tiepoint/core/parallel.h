#pragma once

#include <functional>

namespace tiepoint {

/// How many threads a setting of `threads` stands for: 0 means one for each core.
int thread_count(int threads);

/// Calls `work(i)` for each i in [0, count), on up to `threads` threads, the caller's among them.
/// If calls throw, the exception of the lowest index is rethrown, whatever the number of threads.
void parallel_for(int count, int threads, const std::function<void(int)>& work);

}  // namespace tiepoint
