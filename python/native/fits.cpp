#include "fits.h"

#include <nanobind/stl/string.h>

#include <stdexcept>

#include "tiepoint/estimate/rigid.h"

namespace tiepoint::python {

using namespace nb::literals;

namespace {

/// A linear model together with how it was found, as Python shows them.
template <class Model>
struct Fitted : Model {
  Method method = Method::ransac;
  std::string note;
  std::optional<Eigen::VectorXd> probabilities;
};

template <class Model>
Estimate<Fitted<Model>> shown(Fit<Model> fit) {
  std::optional<Fitted<Model>> model;
  if (fit.model) model = {*std::move(fit.model), fit.method, std::move(fit.note), {}};
  if (model && !fit.probabilities.empty()) {
    model->probabilities =
        Eigen::VectorXd::Map(fit.probabilities.data(), std::ssize(fit.probabilities));
  }
  return {std::move<Evidence&>(fit), std::move(model)};
}

template <class Model, class... Gets>
void bind_fit(nb::module_& module, const char* name, const char* doc, Field<Gets>... fields) {
  bind_estimate<Fitted<Model>>(
      module, name, doc, fields...,
      Field{"method", &Fitted<Model>::method,
            "'ransac', or the reweighting that was used instead."},
      Field{"note", &Fitted<Model>::note, "Why the method is not the one asked for; else empty."},
      Field{"probabilities", &Fitted<Model>::probabilities,
            "With method='em', that each row is an inlier."});
}

}  // namespace

FitOptions to_fit_options(const nb::dict& keywords) {
  FitOptions options;
  if (!keywords.empty()) {
    apply_keywords(settings(options) + Settings{{"threads", &options.threads, ""}}, keywords);
  }
  return options;
}

std::optional<Facing> to_facing(nb::handle normal, std::optional<double> within) {
  if (normal.is_none()) {
    if (within) throw std::invalid_argument("within needs a direction; give normal too");
    return {};
  }
  const Array direction("normal", normal, 1);
  return Facing{Eigen::VectorXd::Map(direction.values().data(), std::ssize(direction.values())),
                within.value_or(Facing().within)};
}

void bind_fits(nb::module_& module) {
  bind_fit<Hyperplane>(
      module, "HyperplaneEstimate", "An estimate of normal·x + offset = 0.",
      Field{"normal", &Hyperplane::normal, "Of unit length; its largest entry is positive."},
      Field{"offset", &Hyperplane::offset, "The offset."});
  bind_fit<Regression>(
      module, "RegressionEstimate", "An estimate of y = X @ coefficients + intercept.",
      Field{"coefficients", &Regression::coefficients, "One for each column of X."},
      Field{"intercept", &Regression::intercept, "The intercept."});
  bind_estimate<Motion>(
      module, "RigidEstimate", "An estimate of x_b = scale R x_a + t.",
      Field{"rotation", &Motion::rotation, "The 3x3 rotation R; never a reflection."},
      Field{"translation", &Motion::translation, "The translation t."},
      Field{"scale", &Motion::scale, "1, unless scale=True was given."})
      .def_prop_ro(
          "matrix",
          [](const Estimate<Motion>& found) {
            return found.model ? nb::cast(found.model->matrix()) : nb::none();
          },
          "The 4x4 matrix b_from_a.");

  module.def(
      "fit_hyperplane",
      [](nb::handle points, nb::handle normal, std::optional<double> within,
         const nb::kwargs& keywords) {
        const Array rows("points", points, Eigen::Dynamic);
        const FitOptions options = to_fit_options(keywords);
        const std::optional<Facing> facing = to_facing(normal, within);
        return shown(released(
            [&] { return fit_hyperplane(rows.points<Eigen::Dynamic>(), options, facing); }));
      },
      "points"_a.none(), nb::kw_only(), "normal"_a = nb::none(), "within"_a = nb::none(),
      "options"_a,
      "A line in 2D, a plane in 3D, and so on, by perpendicular distance.\n\n"
      "With `normal`, only hyperplanes that face that way `within` so many degrees count.");
  module.def(
      "fit_regression",
      [](nb::handle x, nb::handle y, const nb::kwargs& keywords) {
        const Array columns("X", x, Eigen::Dynamic);
        const Array response("y", y, 1);
        const FitOptions options = to_fit_options(keywords);
        return shown(released([&] {
          return fit_regression(columns.points<Eigen::Dynamic>(), response.values(), options);
        }));
      },
      "X"_a.none(), "y"_a.none(), "options"_a,
      "A linear regression of y on the columns of X, by vertical distance.\n\n"
      "`method` is 'ransac', 'least_squares', 'huber', 'cauchy' or 'em'.");
  module.def(
      "find_rigid",
      [](nb::handle a, nb::handle b, const nb::kwargs& keywords) {
        const Array from("a", a, 3);
        const Array to("b", b, 3);
        const auto options = to_options<RigidOptions>(keywords);
        return released([&] { return find_rigid(from.points<3>(), to.points<3>(), options); });
      },
      "a"_a.none(), "b"_a.none(), "options"_a,
      "The motion b_from_a between paired 3D points; with scale=True, a uniform scale too.");
}

}  // namespace tiepoint::python
