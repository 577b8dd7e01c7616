#pragma once

#include <nanobind/eigen/dense.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "tiepoint/estimate/estimate.h"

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

namespace tiepoint::python {

/// A member of a model, as Python shows it.
template <class Get>
struct Field {
  const char* name;
  /// A pointer to the member, or a function that returns a reference to it.
  Get get;
  const char* doc;
};

template <class Get>
Field(const char*, Get, const char*) -> Field<Get>;

nb::tuple evidence_state(const Evidence& evidence);
Evidence evidence_from(const nb::tuple& state);

template <class Model, class... Gets>
nb::tuple model_state(const Model& model, const Field<Gets>&... fields) {
  return nb::make_tuple<nb::rv_policy::copy>(std::invoke(fields.get, model)...);
}

template <class Model, class... Gets>
Model model_from(const nb::tuple& state, const Field<Gets>&... fields) {
  Model model{};
  std::size_t index = 0;
  const auto restore = [&]<class T>(T& member) { member = nb::cast<T>(state[index++]); };
  (restore(std::invoke(fields.get, model)), ...);
  return model;
}

/// Binds `Estimate<Model>` as a picklable subclass of `Estimate`. The fields, which together must
/// make up the model, are None where there is none.
template <class Model, class... Gets>
auto bind_estimate(nb::module_& module, const char* name, const char* doc, Field<Gets>... fields) {
  using Result = Estimate<Model>;
  nb::class_<Result, Evidence> type(module, name, doc);
  (type.def_prop_ro(
       fields.name,
       [get = fields.get](const Result& result) {
         return result.model ? nb::cast(std::invoke(get, *result.model), nb::rv_policy::copy)
                             : nb::none();
       },
       fields.doc),
   ...);
  type.def("__getstate__", [fields...](const Result& result) {
    return nb::make_tuple(evidence_state(result),
                          result.model ? model_state(*result.model, fields...) : nb::tuple());
  });
  type.def("__setstate__", [fields...](Result& result, const nb::tuple& state) {
    Result restored{evidence_from(nb::cast<nb::tuple>(state[0])), std::nullopt};
    if (restored.ok()) restored.model = model_from<Model>(nb::cast<nb::tuple>(state[1]), fields...);
    new (&result) Result(std::move(restored));
  });
  return type;
}

}  // namespace tiepoint::python
