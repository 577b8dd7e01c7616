#pragma once

#include <array>
#include <string_view>

#include "tiepoint/core/names.h"

namespace tiepoint {

/// Whether the data support a result, and if not, why. Misuse throws instead.
enum class Status { ok, too_few_points, degenerate, no_consensus };

constexpr auto names(Status) {
  return std::to_array<std::string_view>({"ok", "too_few_points", "degenerate", "no_consensus"});
}

}  // namespace tiepoint
