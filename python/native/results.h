#pragma once

#include <nanobind/eigen/dense.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "tiepoint/core/evidence.h"

// Results stay C++ objects, and an array is made only when it is asked for: making them all would
// add a fifth to the time of a homography.

namespace nanobind::detail {

/// Enums cross as the names of their values.
template <tiepoint::NamedEnum T>
struct type_caster<T, enable_if_t<std::is_enum_v<T>>> {
  NB_TYPE_CASTER(T, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::string_view text;
    if (!try_cast(source, text)) return false;
    const auto all = names(T{});
    const auto found = std::ranges::find(all, text);
    value = static_cast<T>(found - all.begin());
    return found != all.end();
  }

  static handle from_cpp(T source, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return cast(tiepoint::name(source)).release();
  }
};

}  // namespace nanobind::detail
