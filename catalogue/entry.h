#pragma once

#include <array>
#include <functional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "tiepoint/estimate/linear.h"
#include "tiepoint/geometry/camera.h"

// The form of an entry in estimators.h.

namespace tiepoint::catalogue {

/// The names of the arguments that describe a camera; null if there is none.
struct CameraNames {
  const char* matrix = nullptr;
  const char* distortion = nullptr;
  const char* lens = nullptr;
};

/// An array of rows that an estimator takes; none if the name is null.
struct Input {
  const char* name = nullptr;
  /// May be `Eigen::Dynamic`.
  int columns = 0;
  /// For pixels, the name of the size of their image. Their estimator also takes a `quality`.
  const char* size = nullptr;
  CameraNames camera = {};
};

/// A shape that `tiepoint fit` offers through an estimator, for points of so many columns.
struct Shape {
  const char* name = nullptr;
  int columns = 0;
};

struct Signature {
  const char* name;
  const char* doc;
  std::array<Input, 2> inputs;
  /// Whether it takes a `Facing`.
  bool faces = false;
  std::array<Shape, 2> shapes = {};
};

/// The arguments of any estimator, beside its options. The arrays are borrowed.
struct Call {
  struct Array {
    std::span<const double> values = {};
    Eigen::Index rows = 0;
    Eigen::Index columns = 0;
  };

  std::array<Array, 2> arrays = {};
  std::array<std::optional<Camera>, 2> cameras = {};
  Hints hints = {};
  std::optional<Facing> facing = {};

  template <class Rows>
  static Array borrow(const Rows& packed) {
    return {{packed.data(), static_cast<std::size_t>(packed.size())}, packed.rows(), packed.cols()};
  }

  template <int Columns = Eigen::Dynamic>
  Eigen::Map<const Points<Columns>> points(int side) const {
    return {arrays[side].values.data(), arrays[side].rows, arrays[side].columns};
  }

  const Camera& camera(int side, const std::string& name) const {
    if (!cameras[side]) throw std::invalid_argument(name + " is missing; give a 3x3 camera matrix");
    return *cameras[side];
  }
};

/// A part of a model. `get` is a pointer to a member, or a function of the model.
template <class Get>
struct Field {
  const char* name;
  Get get;
  const char* doc;
};

template <class Get>
Field(const char*, Get, const char*) -> Field<Get>;

/// How a result is shown. The fields that can be assigned to make up the whole model.
template <class... Gets>
struct ResultType {
  constexpr ResultType(const char* name, const char* doc, Field<Gets>... fields)
      : name(name), doc(doc), fields(fields...) {}

  /// Calls `visit(field)` for each, in order.
  template <class Visit>
  void for_each(Visit visit) const {
    std::apply([&](const auto&... field) { (visit(field), ...); }, fields);
  }

  template <class Model>
  static constexpr bool kNumbers =
      ((std::is_same_v<std::invoke_result_t<Gets, Model&>, double&> ||
        std::is_same_v<std::invoke_result_t<Gets, Model&>, Eigen::VectorXd&>)&&...);

  const char* name;
  const char* doc;
  std::tuple<Field<Gets>...> fields;
};

template <class OptionsType, class Model, class Result>
struct Entry {
  using Options = OptionsType;

  /// The estimator's own options around those that all share.
  static Options options_from(const RansacOptions& shared) { return Options{shared}; }

  /// Whether every field is a number or a vector of them, as those of a `Shape` must be.
  static constexpr bool kShownAsNumbers = Result::template kNumbers<Model>;

  Signature signature;
  Estimate<Model> (*run)(const Call&, const Options&);
  Result result;
};

template <class Options, class Model, class Result>
Entry(Signature, Estimate<Model> (*)(const Call&, const Options&), Result)
    -> Entry<Options, Model, Result>;

}  // namespace tiepoint::catalogue
