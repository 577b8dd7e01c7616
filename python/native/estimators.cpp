#include <fmt/core.h>

#include "results.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/opencv_arguments.h"
#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint::python {

using namespace nb::literals;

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

namespace {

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

  const Field rotation{"rotation", &Rigid::rotation, "The 3x3 rotation R."};
  const Field translation{"translation", &Rigid::translation, "The translation t."};
  nb::class_<Rigid>(module, "Pose", "The motion x_b = R x_a + t.")
      .def_ro(rotation.name, rotation.get, rotation.doc)
      .def_ro(translation.name, translation.get, translation.doc)
      .def("__getstate__",
           [=](const Rigid& pose) { return model_state(pose, rotation, translation); })
      .def("__setstate__", [=](Rigid& pose, const nb::tuple& state) {
        new (&pose) Rigid(model_from<Rigid>(state, rotation, translation));
      });

  bind_estimate<Eigen::Matrix3d>(module, "MatrixEstimate", "An estimate of a 3x3 matrix.",
                                 Field{"matrix", std::identity(), "The matrix b_from_a."});
  bind_estimate<Rigid>(module, "AbsolutePoseEstimate", "An estimate of x_camera = R x_world + t.",
                       rotation, translation);
  bind_estimate<RelativePose>(
      module, "RelativePoseEstimate", "An estimate of x_b = R x_a + t.",
      Field{"rotation", &RelativePose::rotation, rotation.doc},
      Field{"translation", &RelativePose::translation,
            "t, of unit length; None if the camera only turned."},
      Field{"scene", &RelativePose::scene, "'general', 'planar' or 'rotation_only'."},
      Field{"alternatives", &RelativePose::alternatives, "Other poses that fit as well."});
}

void bind_matrix_finder(nb::module_& module, const char* name, decltype(&find_homography) find,
                        const char* doc) {
  module.def(
      name,
      [find](nb::handle a, nb::handle b, nb::handle quality, nb::handle size_a, nb::handle size_b,
             const nb::kwargs& keywords) {
        const Array from("a", a, 2);
        const Array to("b", b, 2);
        const HintArguments given(quality, size_a, size_b);
        const auto options = to_options<RansacOptions>(keywords);
        return released(
            [&] { return find(from.points<2>(), to.points<2>(), given.hints(), options); });
      },
      "a"_a.none(), "b"_a.none(), nb::kw_only(), "quality"_a = nb::none(), "size_a"_a = nb::none(),
      "size_b"_a = nb::none(), "options"_a, doc);
}

void bind_poses(nb::module_& module) {
  module.def(
      "find_relative_pose",
      [](nb::handle a, nb::handle b, nb::handle k_a, nb::handle k_b, nb::handle distortion_a,
         nb::handle distortion_b, nb::handle quality, nb::handle size_a, nb::handle size_b,
         const nb::kwargs& keywords) {
        const Array from("a", a, 2);
        const Array to("b", b, 2);
        const Camera camera_a = to_camera("K_a", k_a, distortion_a);
        const Camera camera_b = to_camera("K_b", k_b, distortion_b);
        const HintArguments given(quality, size_a, size_b);
        const auto options = to_options<RansacOptions>(keywords);
        return released([&] {
          return find_relative_pose(from.points<2>(), to.points<2>(), camera_a, camera_b,
                                    given.hints(), options);
        });
      },
      "a"_a.none(), "b"_a.none(), "K_a"_a.none(), "K_b"_a.none(), nb::kw_only(),
      "distortion_a"_a = nb::none(), "distortion_b"_a = nb::none(), "quality"_a = nb::none(),
      "size_a"_a = nb::none(), "size_b"_a = nb::none(), "options"_a,
      "The pose x_b = R x_a + t of camera b, from matched pixels and two camera matrices.\n\n"
      "Distortions are OpenCV's coefficients. Residuals are Sampson distances in undistorted "
      "pixels.");

  module.def(
      "find_absolute_pose",
      [](nb::handle world, nb::handle pixels, nb::handle k, nb::handle distortion,
         nb::handle quality, nb::handle size, const nb::kwargs& keywords) {
        const Array known("world", world, 3);
        const Array seen("pixels", pixels, 2);
        const Camera camera = to_camera("K", k, distortion);
        const HintArguments given(quality, nb::none(), size);
        const auto options = to_options<RansacOptions>(keywords);
        return released([&] {
          return find_absolute_pose(known.points<3>(), seen.points<2>(), camera, given.hints(),
                                    options);
        });
      },
      "world"_a.none(), "pixels"_a.none(), "K"_a.none(), nb::kw_only(), "distortion"_a = nb::none(),
      "quality"_a = nb::none(), "size"_a = nb::none(), "options"_a,
      "The pose x_camera = R x_world + t, from known 3D points and the pixels that show them.");

  module.def(
      "triangulate",
      [](nb::handle a, nb::handle b, nb::handle k_a, nb::handle k_b, nb::handle rotation,
         nb::handle translation, nb::handle distortion_a, nb::handle distortion_b) {
        const Array from("a", a, 2);
        const Array to("b", b, 2);
        const Camera camera_a = to_camera("K_a", k_a, distortion_a);
        const Camera camera_b = to_camera("K_b", k_b, distortion_b);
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
      "distortion_b"_a = nb::none(),
      "The 3D point of each match in camera a's frame; NaN where it would lie behind a camera.");
}

}  // namespace

void bind_estimators(nb::module_& module) {
  bind_results(module);
  bind_matrix_finder(
      module, "find_homography", &find_homography,
      "The homography that maps points a to points b. Residuals are distances in b.");
  bind_matrix_finder(module, "find_affine", &find_affine,
                     "The affine map from points a to points b, as a 3x3 matrix.");
  bind_matrix_finder(module, "find_similarity", &find_similarity,
                     "The rotation, scale and shift from points a to points b, as a 3x3 matrix.");
  bind_matrix_finder(module, "find_fundamental", &find_fundamental,
                     "The fundamental matrix F with b'Fa = 0. Residuals are Sampson distances.");
  bind_poses(module);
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
