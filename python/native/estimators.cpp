#include <fmt/core.h>

#include "catalogue/estimators.h"
#include "results.h"
#include "tiepoint/estimate/opencv_arguments.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint::python {

using namespace nb::literals;

namespace {

nb::tuple evidence_state(const Evidence& e) {
  return nb::make_tuple(e.status, nb::bytes(e.inliers.data(), e.inliers.size()),
                        nb::bytes(e.residuals.data(), e.residuals.size() * sizeof(double)),
                        e.inlier_count, e.skipped, e.threshold, e.sigma, e.trials,
                        e.budget_exhausted);
}

Evidence evidence_from(const nb::tuple& state) {
  const auto copy = [&]<class T>(std::size_t index, std::vector<T> values) {
    const auto bytes = nb::cast<nb::bytes>(state[index]);
    values.resize(bytes.size() / sizeof(T));
    std::copy_n(bytes.c_str(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
    return values;
  };
  return {nb::cast<Status>(state[0]),     copy(1, std::vector<std::uint8_t>()),
          copy(2, std::vector<double>()), nb::cast<int>(state[3]),
          nb::cast<int>(state[4]),        nb::cast<double>(state[5]),
          nb::cast<double>(state[6]),     nb::cast<int>(state[7]),
          nb::cast<bool>(state[8])};
}

template <class Model, class Type>
nb::tuple model_state(const Model& model, const Type& type) {
  nb::list state;
  type.for_each([&](const auto& field) {
    state.append(nb::cast(std::invoke(field.get, model), nb::rv_policy::copy));
  });
  return nb::tuple(state);
}

/// Fields are only ever added at the end, so a shorter state leaves those at their defaults.
template <class Model, class Type>
Model model_from(const nb::tuple& state, const Type& type) {
  Model model{};
  std::size_t index = 0;
  type.for_each([&](const auto& field) {
    using Member = decltype(std::invoke(field.get, model));
    if constexpr (std::is_lvalue_reference_v<Member>) {
      if (index < state.size())
        std::invoke(field.get, model) = nb::cast<std::decay_t<Member>>(state[index]);
    }
    ++index;
  });
  return model;
}

template <class T>
using Column = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

void bind_results(nb::module_& module) {
  nb::class_<Evidence>(module, "Estimate", "What every estimator returns beside its model.")
      .def_prop_ro("ok", &Evidence::ok, "Whether the data support a model.")
      .def("__bool__", &Evidence::ok)
      .def_ro("status", &Evidence::status,
              "'ok', 'too_few_points', 'degenerate' or 'no_consensus'.")
      .def_prop_ro(
          "inliers", [](Evidence& e) { return Column<bool>(e.inliers.data(), {e.inliers.size()}); },
          "For each row, whether its residual is at most the threshold.")
      .def_prop_ro(
          "residuals",
          [](Evidence& e) { return Column<double>(e.residuals.data(), {e.residuals.size()}); },
          "For each row, a distance in the data's units; NaN if skipped or without a model.")
      .def_ro("skipped", &Evidence::skipped, "The number of rows that are not finite.")
      .def_ro("threshold", &Evidence::threshold, "The largest residual of an inlier.")
      .def_ro("sigma", &Evidence::sigma, "The noise of the inliers, in each dimension.")
      .def_ro("trials", &Evidence::trials, "The number of samples drawn.")
      .def_ro("budget_exhausted", &Evidence::budget_exhausted,
              "Whether the trials ran out before the wanted confidence was reached.")
      .def("__repr__", [](nb::pointer_and_handle<Evidence> self) {
        const Evidence& e = *self.p;
        return nb::str(fmt::format("<{} {}: {} of {} inliers, threshold {:.3g}>",
                                   nb::str(self.h.type().attr("__name__")).c_str(), name(e.status),
                                   e.inlier_count, e.inliers.size(), e.threshold)
                           .c_str());
      });

  constexpr auto& kPose = catalogue::kAbsolutePose.result;
  nb::class_<Rigid> pose(module, "Pose", "The motion x_b = R x_a + t.");
  kPose.for_each([&](const auto& field) { pose.def_ro(field.name, field.get, field.doc); });
  pose.def("__getstate__", [](const Rigid& rigid) { return model_state(rigid, kPose); });
  pose.def("__setstate__", [](Rigid& rigid, const nb::tuple& state) {
    new (&rigid) Rigid(model_from<Rigid>(state, kPose));
  });
}

/// Binds `Estimate<Model>` as a picklable subclass of `Estimate`, whose fields are None where there
/// is no model.
template <class Model, class Type>
void bind_result(nb::module_& module, const Type& type) {
  using Result = Estimate<Model>;
  nb::class_<Result, Evidence> bound(module, type.name, type.doc);
  type.for_each([&](const auto& field) {
    const auto get = [get = field.get](const Result& result) {
      return result.model ? nb::cast(std::invoke(get, *result.model), nb::rv_policy::copy)
                          : nb::none();
    };
    bound.def_prop_ro(field.name, get, field.doc);
  });
  bound.def("__getstate__", [&type](const Result& result) {
    return nb::make_tuple(evidence_state(result),
                          result.model ? model_state(*result.model, type) : nb::tuple());
  });
  bound.def("__setstate__", [&type](Result& result, const nb::tuple& state) {
    Result restored{evidence_from(nb::cast<nb::tuple>(state[0])), std::nullopt};
    if (restored.ok()) restored.model = model_from<Model>(nb::cast<nb::tuple>(state[1]), type);
    new (&result) Result(std::move(restored));
  });
}

/// What `help()` shows.
std::string python_signature(const catalogue::Signature& signature) {
  std::string arrays;
  std::string cameras;
  std::string keywords = signature.faces ? ", normal=None, within=None" : "";
  if (signature.inputs[1].size != nullptr) keywords += ", quality=None";
  for (const auto& [name, columns, size, camera] : signature.inputs) {
    if (name != nullptr) arrays += fmt::format("{}{}", arrays.empty() ? "" : ", ", name);
    if (size != nullptr) keywords += fmt::format(", {}=None", size);
    if (camera.matrix == nullptr) continue;
    cameras += fmt::format(", {}", camera.matrix);
    keywords += fmt::format(", {}=None, {}=None", camera.distortion, camera.lens);
  }
  return fmt::format("def {}({}{}{}{}, **options)", signature.name, arrays, cameras,
                     keywords.empty() ? "" : ", *", keywords);
}

/// Adds the names that it binds to `exported`.
template <class Options, class Model, class Type>
void bind_entry(nb::module_& module, const catalogue::Entry<Options, Model, Type>& entry,
                nb::list& exported) {
  if (!nb::hasattr(module, entry.result.name)) {
    bind_result<Model>(module, entry.result);
    exported.append(entry.result.name);
  }
  const auto run = [&entry](const nb::args& positional, const nb::kwargs& keywords) {
    const CallArguments arguments(entry.signature, positional, keywords);
    const auto options = to_options<Options>(keywords);
    return released([&] { return entry.run(arguments.call(), options); });
  };
  module.def(entry.signature.name, run, nb::sig(python_signature(entry.signature).c_str()),
             entry.signature.doc);
  exported.append(entry.signature.name);
}

void bind_triangulate(nb::module_& module) {
  module.def(
      "triangulate",
      [](nb::handle a, nb::handle b, nb::handle k_a, nb::handle k_b, nb::handle rotation,
         nb::handle translation, nb::handle distortion_a, nb::handle distortion_b,
         nb::handle lens_a, nb::handle lens_b) {
        const Array from("a", a, 2);
        const Array to("b", b, 2);
        const Camera camera_a = to_camera("K_a", k_a, distortion_a, lens_a);
        const Camera camera_b = to_camera("K_b", k_b, distortion_b, lens_b);
        const Array r("rotation", rotation, 3);
        const Array t("translation", translation, 1);
        if (r.values().size() != 9 || t.values().size() != 3) {
          throw std::invalid_argument("give a 3x3 rotation and a translation of 3 values");
        }
        const Rigid pose{r.points<3>(), Eigen::Vector3d::Map(t.values().data())};
        return released([&] {
          return triangulate(from.points<2>(), to.points<2>(), camera_a, camera_b, pose);
        });
      },
      "a"_a.none(), "b"_a.none(), "K_a"_a.none(), "K_b"_a.none(), "rotation"_a.none(),
      "translation"_a.none(), nb::kw_only(), "distortion_a"_a = nb::none(),
      "distortion_b"_a = nb::none(), "lens_a"_a = nb::none(), "lens_b"_a = nb::none(),
      "The 3D point of each match in camera a's frame; NaN where it would lie behind a camera.");
}

}  // namespace

void bind_estimators(nb::module_& module) {
  bind_results(module);
  nb::list exported;
  catalogue::for_each([&](const auto& entry) { bind_entry(module, entry, exported); });
  module.attr("__all__") = exported;
  bind_triangulate(module);
  module.def(
      "find_homography_as_opencv",
      [](nb::handle a, nb::handle b, std::optional<int> method, std::optional<double> threshold,
         std::optional<int> iterations, std::optional<double> confidence) {
        const Array from("srcPoints", a, 2);
        const Array to("dstPoints", b, 2);
        const OpenCvArguments usual;
        const OpenCvArguments given{
            method.value_or(usual.method), threshold.value_or(usual.threshold),
            iterations.value_or(usual.max_iterations), confidence.value_or(usual.confidence)};
        return released(
            [&] { return find_homography_as_opencv(from.points<2>(), to.points<2>(), given); });
      },
      nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
      nb::arg().none());
  module.def("required_trials", &required_trials, "inlier_ratio"_a, "sample_size"_a,
             "confidence"_a = RansacOptions().confidence,
             "The samples needed to draw one without outliers, with probability `confidence`.");
  module.def("chi_squared_gate", &chi_squared_gate, "sigma"_a, "dimensions"_a,
             "alpha"_a = RansacOptions().alpha,
             "The distance that all but a share `alpha` of Gaussian residuals stay within.");
}

}  // namespace tiepoint::python
