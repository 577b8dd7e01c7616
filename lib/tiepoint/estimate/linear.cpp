#include "tiepoint/estimate/linear.h"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>
#include <utility>

#include "tiepoint/core/parallel.h"
#include "tiepoint/estimate/linear/task.h"

namespace tiepoint {
namespace {

void check_shape(const PointsView<Eigen::Dynamic>& rows, std::string_view name, int fewest) {
  constexpr int kMostColumns = 1000;
  constexpr int kMostRows = 2'000'000'000;
  if (rows.cols() < fewest || rows.cols() > kMostColumns || rows.rows() > kMostRows) {
    throw std::invalid_argument(
        fmt::format("{} has {} rows of {} columns; give {} to {} columns, and up to {} rows", name,
                    rows.rows(), rows.cols(), fewest, kMostColumns, kMostRows));
  }
}

void check_facing(const Facing& facing, Eigen::Index columns) {
  if (facing.normal.size() != columns || !std::isnormal(facing.normal.norm())) {
    throw std::invalid_argument(fmt::format(
        "normal has {} values and a length of {}; give {} finite values that are not all zero",
        facing.normal.size(), facing.normal.norm(), columns));
  }
  if (!(facing.within > 0 && facing.within <= 90)) {
    throw std::invalid_argument(
        fmt::format("within is {}; give an angle above 0 and up to 90 degrees", facing.within));
  }
}

}  // namespace

void FitOptions::validate() const {
  ransac.validate();
  if (threads != 0) thread_count(threads);
}

Settings settings(FitOptions& options) {
  return settings(options.ransac) + Settings{{"method", &options.method, "How the fit is made"}};
}

Fit<Hyperplane> fit_hyperplane(const PointsView<Eigen::Dynamic>& points, const FitOptions& options,
                               const std::optional<Facing>& facing) {
  options.validate();
  check_shape(points, "points", 2);
  if (facing) check_facing(*facing, points.cols());
  Fit<PointNormal> fit = fit_linear({{points}, Distance::perpendicular, options, facing});
  std::optional<Hyperplane> model;
  if (fit.model) {
    Eigen::VectorXd normal = fit.model->normal;
    if (-normal.minCoeff() > normal.maxCoeff()) normal = (-normal).array() + 0.0;
    model = {normal, 0 - normal.dot(fit.model->point)};
  }
  return {std::move<FitEvidence&>(fit), std::move(model)};
}

Fit<Regression> fit_regression(const PointsView<Eigen::Dynamic>& x, std::span<const double> y,
                               const FitOptions& options) {
  options.validate();
  check_shape(x, "x", 1);
  if (std::ssize(y) != x.rows()) {
    throw std::invalid_argument(
        fmt::format("x has {} rows and y has {}; give one y for each row", x.rows(), y.size()));
  }
  Fit<PointNormal> fit = fit_linear({{x, y.data()}, Distance::vertical, options, std::nullopt});
  std::optional<Regression> model;
  if (fit.model) {
    model = {0 - fit.model->normal.head(x.cols()).array(), fit.model->normal.dot(fit.model->point)};
  }
  return {std::move<FitEvidence&>(fit), std::move(model)};
}

}  // namespace tiepoint
