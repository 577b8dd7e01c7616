#include "tiepoint/plot/fit_plots.h"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "tiepoint/core/random.h"
#include "tiepoint/geometry/moments.h"
#include "tiepoint/plot/figure.h"

namespace tiepoint {
namespace {

constexpr std::string_view kBlue = "#0072b2";
constexpr std::string_view kOrange = "#d55e00";
constexpr std::string_view kBlack = "#222222";
/// A browser is slow to draw many more. A cloud gets twice as many, or its surfaces would not show.
constexpr int kMostDots = 10'000;

/// The rows to draw: all, or one from each of many equal runs.
std::vector<int> shown_rows(Eigen::Index count, Eigen::Index most = kMostDots) {
  Random random(0);
  std::vector<int> rows(std::min(count, most));
  for (int i = 0; i < std::ssize(rows); ++i) {
    const auto start = [&](Eigen::Index k) {
      return static_cast<int>(k * count / std::ssize(rows));
    };
    rows[i] = start(i) + random.below(start(i + 1) - start(i));
  }
  return rows;
}

std::string hex(int label) {
  const Colour colour = label_colour(label);
  return fmt::format("#{:02x}{:02x}{:02x}", colour[0], colour[1], colour[2]);
}

/// Points of a figure, each with a label: 0 for an outlier.
struct Scatter {
  Scatter(const std::vector<int>& rows, const auto& place, const auto& label_of)
      : points(rows.size(), 2) {
    for (const int row : rows) {
      points.row(std::ssize(labels)) = place(row);
      labels.push_back(label_of[row]);
    }
  }

  Points<2> points;
  std::vector<int> labels;

  Points<2> with(int label) const {
    std::vector<int> rows;
    for (int i = 0; i < points.rows(); ++i) {
      if (labels[i] == label) rows.push_back(i);
    }
    return points(rows, Eigen::all);
  }

  /// Shows all inliers, and `beside` them that much more.
  Axis axis(int index, std::string label, double beside = 0) const {
    std::vector<double> kept;
    for (int i = 0; i < points.rows(); ++i) {
      if (labels[i] == 0) continue;
      kept.insert(kept.end(), {points(i, index) - beside, points(i, index) + beside});
    }
    return {std::move(label), viewing_range(points.col(index), kept)};
  }

  double radius() const { return points.rows() > 5000 ? 0.8 : points.rows() > 500 ? 1.7 : 3; }
};

void draw_inliers(Figure& figure, const Scatter& scatter, const Evidence& fit, Eigen::Index rows) {
  figure.dots(scatter.with(0), kOrange,
              fmt::format("{} outliers", rows - fit.skipped - fit.inlier_count), scatter.radius());
  figure.dots(scatter.with(1), kBlue, fmt::format("{} inliers", fit.inlier_count),
              scatter.radius());
}

/// Draws one line normal·p + offset = 0 with its band, its inliers and its outliers.
void draw_fit(Figure& figure, const Scatter& scatter, const FitEvidence& fit, Eigen::Index rows,
              const Eigen::Vector2d& normal, double offset) {
  figure.band(normal, offset, fit.threshold, kBlue, fmt::format("±{:.6g}", fit.threshold));
  draw_inliers(figure, scatter, fit, rows);
  figure.straight(normal, offset, kBlack, name(fit.method));
}

std::string plot_residuals(const Scatter& scatter, const FitEvidence& fit, Eigen::Index rows,
                           std::string across) {
  Figure figure("Residuals", scatter.axis(0, std::move(across)),
                scatter.axis(1, "residual", 2 * fit.threshold));
  draw_fit(figure, scatter, fit, rows, {0, 1}, 0);
  return to_svg({&figure, 1});
}

void draw_planes(Figure& figure, const Scatter& scatter, const Planes& planes,
                 std::string_view noun) {
  constexpr int kInLegend = 10;
  figure.dots(scatter.with(0), hex(0), "the rest", scatter.radius());
  for (int label = 1; label <= std::ssize(planes.planes); ++label) {
    const std::string entry =
        fmt::format("{} {} ({})", noun, label, planes.planes[label - 1].inlier_count);
    figure.dots(scatter.with(label), hex(label), label <= kInLegend ? entry : "", scatter.radius());
  }
}

std::string plot_lines(const PointsView<Eigen::Dynamic>& points, const Planes& planes,
                       std::span<const std::string> names) {
  const Scatter scatter(
      shown_rows(points.rows()), [&](int row) { return points.row(row); }, planes.labels);
  const auto& first = planes.planes[0];
  const auto& [normal, offset] = *first.model;
  const bool single = planes.planes.size() == 1;
  Figure figure(single ? fmt::format("{:.5g} × {} {:+.5g} × {} {:+.5g} = 0", normal[0], names[0],
                                     normal[1], names[1], offset)
                       : "Lines",
                scatter.axis(0, names[0], std::abs(normal[0]) * first.threshold),
                scatter.axis(1, names[1], std::abs(normal[1]) * first.threshold));
  if (single) {
    draw_fit(figure, scatter, first, points.rows(), normal, offset);
    if (const auto plain = fit_hyperplane(points, {.method = Method::least_squares}).model) {
      figure.straight(plain->normal, plain->offset, kBlack, "least squares", true);
    }
    return to_svg({&figure, 1});
  }
  draw_planes(figure, scatter, planes, "line");
  for (int label = 1; const auto& line : planes.planes) {
    figure.band(line.model->normal, line.model->offset, line.threshold, hex(label), "");
    figure.straight(line.model->normal, line.model->offset, hex(label++), "");
  }
  return to_svg({&figure, 1});
}

/// The axes of the bulk of the points, the flattest direction first.
Eigen::Matrix3d main_axes(const Matrix& points) {
  Eigen::Vector3d centre;
  std::vector<double> weights(points.rows(), 1);
  for (int c = 0; c < 3; ++c) {
    const Interval range = viewing_range(points.col(c));
    centre[c] = (range.low + range.high) / 2;
    for (int i = 0; i < points.rows(); ++i) {
      weights[i] *= points(i, c) >= range.low && points(i, c) <= range.high;
    }
  }
  const Moments bulk = moments({points}, {centre, Eigen::Vector3d::UnitZ()}, {weights});
  return Axes(bulk.covariance.topLeftCorner(3, 3)).directions;
}

std::string plot_cloud(const PointsView<Eigen::Dynamic>& points, const Planes& planes) {
  const std::vector<int> rows = shown_rows(points.rows(), 2 * kMostDots);
  const Eigen::Vector3d up = planes.planes[0].model->normal;
  const double offset = planes.planes[0].model->offset;
  const Eigen::Matrix3d axes = main_axes(points(rows, Eigen::all));
  const bool lies_flat = 2 * std::pow(axes.col(2).dot(up), 2) < 1;  // Within 45° of the plane.
  const Eigen::Vector3d widest = axes.col(lies_flat ? 2 : 1);
  const Eigen::Vector3d along = (widest - up * up.dot(widest)).normalized();
  const Eigen::Vector3d across = up.cross(along);
  std::vector<Figure> charts;
  for (const bool facing : {true, false}) {
    const auto place = [&](int row) {
      const Eigen::Vector3d point = points.row(row);
      return Eigen::Vector2d(along.dot(point), facing ? across.dot(point) : up.dot(point) + offset);
    };
    const Scatter scatter(rows, place, planes.labels);
    const Axis x = scatter.axis(0, "along plane 1");
    charts.emplace_back(facing ? "Facing plane 1" : "Along its edge", x,
                        scatter.axis(1, facing ? "across plane 1" : "distance from plane 1",
                                     facing ? 0 : (x.range.high - x.range.low) / 10),
                        true);
    draw_planes(charts.back(), scatter, planes, "plane");
  }
  return to_svg(charts);
}

void require_plottable(bool has_model, bool sizes_agree) {
  if (!has_model) throw std::invalid_argument("the fit has no model; plot it only if it is ok");
  if (!sizes_agree) {
    throw std::invalid_argument("give the rows that were fitted, and one name for each column");
  }
}

}  // namespace

void check_plot_output(const Path& path, std::span<const Path> inputs) {
  if (!path.empty() && extension(path) != ".svg") {
    throw FileError(path, "a plot's name must end in .svg");
  }
  check_output(path, inputs);
}

Colour label_colour(int label) {
  // The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
  constexpr std::array kColours = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00,
                                   0x56b4e9, 0xf0e442, 0x663399, 0x78461e, 0x141414};
  const int rgb = label <= 0 ? 0xaaaaaa : kColours[(label - 1) % kColours.size()];
  return {std::uint8_t(rgb >> 16), std::uint8_t(rgb >> 8), std::uint8_t(rgb)};
}

std::string plot_regression(const PointsView<Eigen::Dynamic>& x, std::span<const double> y,
                            const Fit<Regression>& fit, std::span<const std::string> names) {
  require_plottable(fit.ok(), std::ssize(names) == x.cols() + 1 && std::ssize(y) == x.rows() &&
                                  fit.inliers.size() == y.size());
  const Regression& model = *fit.model;
  const std::vector<int> rows = shown_rows(x.rows());
  if (x.cols() > 1) {
    const auto place = [&](int row) {
      const double fitted = x.row(row).dot(model.coefficients) + model.intercept;
      return Eigen::Vector2d(fitted, y[row] - fitted);
    };
    return plot_residuals(Scatter(rows, place, fit.inliers), fit, x.rows(),
                          "fitted " + names.back());
  }
  const Scatter scatter(
      rows, [&](int row) { return Eigen::Vector2d(x(row, 0), y[row]); }, fit.inliers);
  Figure figure(
      fmt::format("{} = {:.6g} {} {:.6g} × {}", names[1], model.intercept,
                  model.coefficients[0] < 0 ? "−" : "+", std::abs(model.coefficients[0]), names[0]),
      scatter.axis(0, names[0]), scatter.axis(1, names[1], fit.threshold));
  draw_fit(figure, scatter, fit, x.rows(), {-model.coefficients[0], 1}, -model.intercept);
  if (const auto plain = fit_regression(x, y, {.method = Method::least_squares}).model) {
    figure.straight({-plain->coefficients[0], 1}, -plain->intercept, kBlack, "least squares", true);
  }
  return to_svg({&figure, 1});
}

std::string plot_planes(const PointsView<Eigen::Dynamic>& points, const Planes& planes,
                        std::span<const std::string> names) {
  require_plottable(planes.ok(), std::ssize(names) == points.cols() &&
                                     std::ssize(planes.labels) == points.rows());
  if (points.cols() == 2) return plot_lines(points, planes, names);
  if (points.cols() == 3) return plot_cloud(points, planes);
  const Hyperplane& model = *planes.planes[0].model;
  Eigen::Index column = 0;
  model.normal.cwiseAbs().minCoeff(&column);
  const auto place = [&](int row) {
    return Eigen::Vector2d(points(row, column), points.row(row).dot(model.normal) + model.offset);
  };
  Scatter scatter(shown_rows(points.rows()), place, planes.labels);
  for (int& label : scatter.labels) label = label == 1;
  return plot_residuals(scatter, planes.planes[0], points.rows(), names[column]);
}

std::string plot_inliers(const PointsView<Eigen::Dynamic>& points, const Evidence& fit,
                         std::span<const std::string> names) {
  require_plottable(fit.ok(),
                    std::ssize(names) == points.cols() && std::ssize(fit.inliers) == points.rows());
  std::vector<Figure> charts;
  for (int up = 1; up < points.cols(); ++up) {
    const auto place = [&](int row) { return Eigen::Vector2d(points(row, 0), points(row, up)); };
    const Scatter scatter(shown_rows(points.rows()), place, fit.inliers);
    Figure& figure =
        charts.emplace_back(names[up] + " against " + names[0], scatter.axis(0, names[0]),
                            scatter.axis(1, names[up]), true);
    draw_inliers(figure, scatter, fit, points.rows());
  }
  return to_svg(charts);
}

std::string plot_registration(const PointsView<3>& a, const PointsView<3>& b,
                              const Rigid& b_from_a) {
  const Points<3> few_a = a(shown_rows(a.rows()), Eigen::all);
  const Points<3> few_b = b(shown_rows(b.rows()), Eigen::all);
  const Eigen::Matrix<double, 3, 2> view = main_axes(few_b).rightCols<2>().rowwise().reverse();
  std::vector<Figure> charts;
  for (const bool after : {false, true}) {
    const Rigid motion = after ? b_from_a : Rigid();
    Points<2> points(few_a.rows() + few_b.rows(), 2);
    for (int i = 0; i < few_a.rows(); ++i)
      points.row(i) = view.transpose() * (motion * few_a.row(i));
    points.bottomRows(few_b.rows()) = few_b.lazyProduct(view);
    Figure& figure = charts.emplace_back(after ? "After" : "Before",
                                         Axis{"along B", viewing_range(points.col(0))},
                                         Axis{"across B", viewing_range(points.col(1))}, true);
    figure.dots(points.bottomRows(few_b.rows()), kBlue, "B", 0.6);
    figure.dots(points.topRows(few_a.rows()), kOrange, "A", 0.6);
  }
  return to_svg(charts);
}

}  // namespace tiepoint
