#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace tiepoint {

/// Asks Linux to back a large buffer, not yet written to, with huge pages. Faulting in small ones
/// can take longer than filling it.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace tiepoint
