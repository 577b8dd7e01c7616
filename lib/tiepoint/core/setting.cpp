#include "tiepoint/core/setting.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace tiepoint {

void Choice::set(std::string_view setting, std::string_view value) const {
  const auto found = std::ranges::find_if(choices_, [&](std::string_view choice) {
    return std::ranges::equal(choice, value, {}, {},
                              [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  });
  if (found == choices_.end()) {
    throw std::invalid_argument(
        fmt::format("{} is '{}'; choose one of: {}", setting, value, fmt::join(choices_, ", ")));
  }
  assign_(static_cast<int>(found - choices_.begin()));
}

Settings operator+(Settings first, const Settings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace tiepoint
