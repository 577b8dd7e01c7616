#include "tiepoint/cloud/planes.h"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>

#include "tiepoint/estimate/linear/sample.h"
#include "tiepoint/robust/sequential.h"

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
  Piles piles;
  Matrix rest;
  detail::peel(
      static_cast<int>(points.rows()), count, [&](const std::vector<int>& rows) -> detail::Taken {
        const int label = static_cast<int>(found.planes.size()) + 1;
        const bool first = label == 1;
        if (!first && std::ssize(rows) <= 2 * points.cols()) return {};
        if (!first) rest = points(rows, Eigen::all);
        Fit<Hyperplane> fit =
            fit_hyperplane(first ? points : PointsView<Eigen::Dynamic>(rest), options, facing);
        if (first) {
          found.status = fit.status;
          found.skipped = fit.skipped;
          found.residuals = std::move(fit.residuals);
        }
        if (!fit.ok()) return {};

        // Piles go at once: among the last few points they would no longer stand out as such.
        if (first && count > 1)
          piles = LinearSample({points}, Distance::perpendicular, options.ransac.seed).piles;
        const std::vector<double>& residuals = first ? found.residuals : fit.residuals;
        detail::Taken taken(label < count ? rows.size() : 0);
        for (std::size_t i = 0; i < rows.size(); ++i) {
          const int row = rows[i];
          if (fit.inliers[i] != 0) found.labels[row] = label;
          if (fit.inliers[i] != 0 || residuals[i] < found.residuals[row])
            found.residuals[row] = residuals[i];
          if (label == count) continue;
          taken[i] = !(residuals[i] > kFringe * fit.threshold) ||
                     (first && piles.holds(points.row(row).data()));
        }
        fit.inliers = std::vector<std::uint8_t>();
        fit.residuals = std::vector<double>();
        if (!first) fit.probabilities = std::vector<double>();
        found.planes.push_back(std::move(fit));
        return taken;
      });
  return found;
}

}  // namespace tiepoint
