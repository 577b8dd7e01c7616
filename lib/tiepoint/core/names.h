#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace tiepoint {

/// An enum whose overload of `names` lists its values as users spell them, in order.
template <class T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) {
  names(value);
};

template <NamedEnum T>
constexpr std::string_view name(T value) {
  return names(value)[static_cast<std::size_t>(value)];
}

}  // namespace tiepoint
