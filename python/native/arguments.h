#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>

#include "tiepoint/core/setting.h"
#include "tiepoint/geometry/camera.h"
#include "tiepoint/geometry/points.h"

// From Python values to the library's. Each error names the argument.

namespace tiepoint::python {

namespace nb = nanobind;

/// Anything array-like and numeric, as packed rows of doubles. It is borrowed if it already is
/// that.
class Array {
 public:
  /// Takes the shapes (N, columns), (N, 1, columns) and (1, N, columns), and (N,) for one column.
  /// `columns` may be `Eigen::Dynamic`.
  Array(std::string_view name, nb::handle value, int columns);

  template <int Dims>
  Eigen::Map<const Points<Dims>> points() const {
    return {array_.data(), rows_, columns_};
  }
  std::span<const double> values() const { return {array_.data(), array_.size()}; }

 private:
  nb::ndarray<const double, nb::c_contig, nb::device::cpu> array_;
  Eigen::Index rows_ = 0;
  Eigen::Index columns_ = 0;
};

/// `quality`, `size_a` and `size_b`, any of which may be None.
class HintArguments {
 public:
  HintArguments(nb::handle quality, nb::handle size_a, nb::handle size_b);

  const Hints& hints() const { return hints_; }

 private:
  std::optional<Array> quality_;
  Hints hints_;
};

/// From a 3x3 matrix, and None or OpenCV's distortion coefficients.
Camera to_camera(std::string_view name, nb::handle matrix, nb::handle distortion);

/// Takes a keyword out of the call's own dictionary; None if it is not there.
nb::object take(const nb::dict& keywords, const char* name);

/// Sets each keyword's setting; None keeps the default. An unknown keyword is a TypeError.
void apply_keywords(const Settings& settings, const nb::dict& keywords);

template <class Options>
Options to_options(const nb::dict& keywords) {
  Options options;
  if (nb::len(keywords) > 0) apply_keywords(settings(options), keywords);
  return options;
}

/// The result of `work`, which runs without the GIL.
template <class Work>
auto released(Work work) {
  const nb::gil_scoped_release unlocked;
  return work();
}

}  // namespace tiepoint::python
