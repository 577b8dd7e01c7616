#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>

#include "catalogue/entry.h"
#include "tiepoint/core/setting.h"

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

/// From a 3x3 matrix, None or OpenCV's distortion coefficients, and None or the name of a lens.
Camera to_camera(std::string_view name, nb::handle matrix, nb::handle distortion,
                 nb::handle lens = nb::none());

/// From None or a direction, and None or an angle.
std::optional<Facing> to_facing(nb::handle normal, nb::handle within);

/// The arguments of a call to an estimator. They are taken out of `keywords`, where a positional
/// one wins, and what is left there are options.
class CallArguments {
 public:
  CallArguments(const catalogue::Signature& signature, const nb::tuple& positional,
                const nb::dict& keywords);

  const catalogue::Call& call() const { return call_; }

 private:
  std::array<std::optional<Array>, 2> arrays_;
  std::optional<Array> quality_;
  catalogue::Call call_;
};

/// Takes a keyword out of the call's own dictionary; None if it is not there.
nb::object take(const nb::dict& keywords, const char* name);

/// Sets each keyword's setting; None keeps the default. An unknown keyword is a TypeError.
void apply_keywords(const Settings& settings, const nb::dict& keywords);

/// With `threads` among the keywords, if the options have it.
template <class Options>
Options to_options(const nb::dict& keywords) {
  Options options;
  if (keywords.empty()) return options;
  Settings all = settings(options);
  if constexpr (requires { options.threads; }) all.push_back({"threads", &options.threads, ""});
  apply_keywords(all, keywords);
  return options;
}

/// The result of `work`, which runs without the GIL.
template <class Work>
auto released(Work work) {
  const nb::gil_scoped_release unlocked;
  return work();
}

}  // namespace tiepoint::python
