#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "tiepoint/core/names.h"

namespace tiepoint {

/// An enum field, read and written by the names of its values.
class Choice {
 public:
  template <NamedEnum T>
  Choice(T* field)
      : current_(name(*field)), assign_([field](int index) { *field = static_cast<T>(index); }) {
    for (const std::string_view value : names(*field)) choices_.push_back(value);
  }

  std::string_view current() const { return current_; }
  const std::vector<std::string_view>& choices() const { return choices_; }

  /// Takes any letter case. Throws, naming `setting` and the choices, if `value` is none of them.
  void set(std::string_view setting, std::string_view value) const;

 private:
  std::string_view current_;
  std::vector<std::string_view> choices_;
  std::function<void(int)> assign_;
};

/// One field of an options struct. Each struct lists its fields once, in an overload of `settings`,
/// and the command-line flags, config keys and Python keywords are all made from that list.
struct Setting {
  std::string_view name;
  std::variant<bool*, int*, std::uint64_t*, double*, std::optional<double>*, Choice> field;
  std::string_view help;
};

using Settings = std::vector<Setting>;

Settings operator+(Settings first, const Settings& second);

}  // namespace tiepoint
