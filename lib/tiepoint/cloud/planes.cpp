#include "tiepoint/cloud/planes.h"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>

#include "tiepoint/estimate/linear/sample.h"

namespace tiepoint {

Planes find_planes(const PointsView<Eigen::Dynamic>& points, int count, const FitOptions& options,
                   const std::optional<Facing>& facing) {
  constexpr int kMostPlanes = 1000;
  // The fringe of a plane is taken away with it, or it would come back as a plane of its own.
  constexpr double kFringe = 2;
  if (count < 1 || count > kMostPlanes) {
    throw std::invalid_argument(
        fmt::format("count is {}; give a number from 1 to {}", count, kMostPlanes));
  }
  Planes found;
  found.labels.resize(points.rows());
  // The points that are left are the first of `rest`, and `rows` says which they are.
  Matrix rest;
  std::vector<int> rows;
  for (int label = 1; label <= count; ++label) {
    const bool first = label == 1;
    if (!first && std::ssize(rows) <= 2 * points.cols()) break;
    Fit<Hyperplane> fit = first ? fit_hyperplane(points, options, facing)
                                : fit_hyperplane(rest.topRows(std::ssize(rows)), options, facing);
    if (first) {
      found.status = fit.status;
      found.skipped = fit.skipped;
      found.residuals = std::move(fit.residuals);
    }
    if (!fit.ok()) break;

    const std::vector<double>& residuals = first ? found.residuals : fit.residuals;
    const auto is_left = [&](double residual) { return residual > kFringe * fit.threshold; };
    // Piles go at once: among the last few points they would no longer stand out as such.
    Piles piles;
    if (first && count > 1) {
      piles = LinearSample({points}, Distance::perpendicular, options.ransac.seed).piles;
      rows.resize(std::ranges::count_if(residuals, is_left));
      rest.resize(std::ssize(rows), points.cols());
    }
    int left = 0;
    for (int i = 0; i < std::ssize(residuals); ++i) {
      const int row = first ? i : rows[i];
      if (fit.inliers[i] != 0) found.labels[row] = label;
      if (fit.inliers[i] != 0 || residuals[i] < found.residuals[row]) {
        found.residuals[row] = residuals[i];
      }
      if (label == count || !is_left(residuals[i]) || piles.holds(points.row(row).data())) continue;
      rows[left] = row;
      rest.row(left++) = points.row(row);
    }
    rows.resize(left);
    fit.inliers = std::vector<std::uint8_t>();
    fit.residuals = std::vector<double>();
    if (!first) fit.probabilities = std::vector<double>();
    found.planes.push_back(std::move(fit));
  }
  return found;
}

}  // namespace tiepoint
