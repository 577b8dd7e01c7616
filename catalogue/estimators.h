#pragma once

#include <stdexcept>
#include <tuple>

#include "catalogue/entry.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/linear.h"
#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/estimate/rigid.h"
#include "tiepoint/estimate/sphere.h"

// The one table of estimators. Python's functions and result classes, its `find_many`, the curved
// shapes of `tiepoint fit`, the fuzzer and the contract suite are all made from it.

namespace tiepoint::catalogue {

inline constexpr ResultType kMatrix{"MatrixEstimate", "An estimate of a 3x3 matrix.",
                                    Field{"matrix", std::identity(), "The matrix b_from_a."}};

template <decltype(&find_homography) Find>
constexpr auto matrix_finder(const char* name, const char* doc) {
  return Entry{{name, doc, {{{"a", 2, "size_a"}, {"b", 2, "size_b"}}}},
               +[](const Call& call, const RansacOptions& options) {
                 return Find(call.points<2>(0), call.points<2>(1), call.hints, options);
               },
               kMatrix};
}

inline constexpr auto kHomography = matrix_finder<find_homography>(
    "find_homography",
    "The homography that maps points a to points b. Residuals are distances in b.");
inline constexpr auto kAffine = matrix_finder<find_affine>(
    "find_affine", "The affine map from points a to points b, as a 3x3 matrix.");
inline constexpr auto kSimilarity = matrix_finder<find_similarity>(
    "find_similarity", "The rotation, scale and shift from points a to points b, as a 3x3 matrix.");
inline constexpr auto kFundamental = matrix_finder<find_fundamental>(
    "find_fundamental", "The fundamental matrix F with b'Fa = 0. Residuals are Sampson distances.");

inline constexpr Entry kRelativePose{
    {"find_relative_pose",
     "The pose x_b = R x_a + t of camera b, from matched pixels and two camera matrices.\n\n"
     "Distortions are OpenCV's coefficients, for a 'rectilinear' or a 'fisheye' lens. Residuals "
     "are "
     "Sampson distances. With None for both matrices, and both sizes given, a focal length that "
     "the cameras share is estimated too.",
     {{{"a", 2, "size_a", {"K_a", "distortion_a", "lens_a"}},
       {"b", 2, "size_b", {"K_b", "distortion_b", "lens_b"}}}}},
    +[](const Call& call, const RansacOptions& options) {
      const auto a = call.points<2>(0);
      const auto b = call.points<2>(1);
      if (!call.cameras[0] && !call.cameras[1])
        return find_relative_pose(a, b, call.hints, options);
      return find_relative_pose(a, b, call.camera(0, "K_a"), call.camera(1, "K_b"), call.hints,
                                options);
    },
    ResultType{"RelativePoseEstimate", "An estimate of x_b = R x_a + t.",
               Field{"rotation", &RelativePose::rotation, "The 3x3 rotation R."},
               Field{"translation", &RelativePose::translation,
                     "t, of unit length; None if the camera only turned."},
               Field{"scene", &RelativePose::scene, "'general', 'planar' or 'rotation_only'."},
               Field{"alternatives", &RelativePose::alternatives, "Other poses that fit as well."},
               Field{"focal_length", &RelativePose::focal_length,
                     "In pixels, if it was estimated; else None."}}};

inline constexpr Entry kAbsolutePose{
    {"find_absolute_pose",
     "The pose x_camera = R x_world + t, from known 3D points and the pixels that show them.",
     {{{"world", 3}, {"pixels", 2, "size", {"K", "distortion", "lens"}}}}},
    +[](const Call& call, const RansacOptions& options) {
      return find_absolute_pose(call.points<3>(0), call.points<2>(1), call.camera(1, "K"),
                                call.hints, options);
    },
    ResultType{"AbsolutePoseEstimate", "An estimate of x_camera = R x_world + t.",
               Field{"rotation", &Rigid::rotation, "The 3x3 rotation R."},
               Field{"translation", &Rigid::translation, "The translation t."}}};

inline constexpr Entry kRigid{
    {"find_rigid",
     "The motion b_from_a between paired 3D points; with scale=True, a uniform scale too.",
     {{{"a", 3}, {"b", 3}}}},
    +[](const Call& call, const RigidOptions& options) {
      return find_rigid(call.points<3>(0), call.points<3>(1), options);
    },
    ResultType{"RigidEstimate", "An estimate of x_b = scale R x_a + t.",
               Field{"rotation", &Motion::rotation, "The 3x3 rotation R; never a reflection."},
               Field{"translation", &Motion::translation, "The translation t."},
               Field{"scale", &Motion::scale, "1, unless scale=True was given."},
               Field{"matrix", &Motion::matrix, "The 4x4 matrix b_from_a."}}};

/// A linear model together with how it was found.
template <class Model>
struct Fitted : Model {
  Method method = Method::ransac;
  std::string note;
  std::optional<Eigen::VectorXd> probabilities;
};

template <class Model>
Estimate<Fitted<Model>> as_estimate(Fit<Model> fit) {
  std::optional<Fitted<Model>> model;
  if (fit.model) model = {*std::move(fit.model), fit.method, std::move(fit.note), {}};
  if (model && !fit.probabilities.empty()) {
    model->probabilities =
        Eigen::VectorXd::Map(fit.probabilities.data(), std::ssize(fit.probabilities));
  }
  return {std::move<Evidence&>(fit), std::move(model)};
}

template <class Model, class... Gets>
constexpr auto fitted_type(const char* name, const char* doc, Field<Gets>... fields) {
  return ResultType{
      name,
      doc,
      fields...,
      Field{"method", &Fitted<Model>::method,
            "'ransac', or the reweighting that was used instead."},
      Field{"note", &Fitted<Model>::note, "Why the method is not the one asked for; else empty."},
      Field{"probabilities", &Fitted<Model>::probabilities,
            "With method='em', that each row is an inlier."}};
}

inline constexpr Entry kHyperplane{
    {.name = "fit_hyperplane",
     .doc = "A line in 2D, a plane in 3D, and so on, by perpendicular distance.\n\n"
            "With `normal`, only hyperplanes that face that way `within` so many degrees count.",
     .inputs = {{{"points", Eigen::Dynamic}}},
     .faces = true},
    +[](const Call& call, const FitOptions& options) {
      return as_estimate(fit_hyperplane(call.points(0), options, call.facing));
    },
    fitted_type<Hyperplane>(
        "HyperplaneEstimate", "An estimate of normal·x + offset = 0.",
        Field{"normal", &Hyperplane::normal, "Of unit length; its largest entry is positive."},
        Field{"offset", &Hyperplane::offset, "The offset."})};

inline constexpr Entry kRegression{
    {"fit_regression",
     "A linear regression of y on the columns of X, by vertical distance.\n\n"
     "`method` is 'ransac', 'least_squares', 'huber', 'cauchy' or 'em'.",
     {{{"X", Eigen::Dynamic}, {"y", 1}}}},
    +[](const Call& call, const FitOptions& options) {
      return as_estimate(fit_regression(call.points(0), call.arrays[1].values, options));
    },
    fitted_type<Regression>(
        "RegressionEstimate", "An estimate of y = X @ coefficients + intercept.",
        Field{"coefficients", &Regression::coefficients, "One for each column of X."},
        Field{"intercept", &Regression::intercept, "The intercept."})};

inline constexpr Entry kSphere{
    {.name = "fit_sphere",
     .doc = "A circle in 2D, or a sphere in 3D. Residuals are distances from its surface.",
     .inputs = {{{"points", Eigen::Dynamic}}},
     .shapes = {{{"circle", 2}, {"sphere", 3}}}},
    +[](const Call& call, const RansacOptions& options) {
      return fit_sphere(call.points(0), options);
    },
    ResultType{"SphereEstimate", "An estimate of a circle or a sphere.",
               Field{"centre", &Sphere::centre, "One value for each column of the points."},
               Field{"radius", &Sphere::radius, "The radius."}}};

/// Calls `visit(entry)` for every estimator.
template <class Visit>
void for_each(Visit visit) {
  [&](const auto&... entries) { (visit(entries), ...); }(kHomography, kAffine, kSimilarity,
                                                         kFundamental, kRelativePose, kAbsolutePose,
                                                         kRigid, kHyperplane, kRegression, kSphere);
}

}  // namespace tiepoint::catalogue
