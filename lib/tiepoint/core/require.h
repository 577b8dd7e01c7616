#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace tiepoint::detail {

/// Misuse throws `std::invalid_argument`, with a message that names the value and a remedy.
template <class... Values>
void require(bool holds, fmt::format_string<const Values&...> message, const Values&... values) {
  if (!holds) throw std::invalid_argument(fmt::format(message, values...));
}

}  // namespace tiepoint::detail
