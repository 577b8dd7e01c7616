#include "tiepoint/robust/rows.h"

#include <fmt/core.h>

#include <stdexcept>

#include "tiepoint/geometry/moments.h"

namespace tiepoint {

int checked_rows(std::string_view name_a, Eigen::Index rows_a, std::string_view name_b,
                 Eigen::Index rows_b, const Hints& hints, const RansacOptions& options) {
  constexpr int kMostRows = 500'000'000;
  options.validate();
  if (rows_a != rows_b) {
    throw std::invalid_argument(
        fmt::format("{} has {} rows and {} has {}; give one row of each for every match", name_a,
                    rows_a, name_b, rows_b));
  }
  if (rows_a > kMostRows) {
    throw std::invalid_argument(
        fmt::format("{} has {} rows; give a sample of at most {}", name_a, rows_a, kMostRows));
  }
  if (!hints.quality.empty() && std::ssize(hints.quality) != rows_a) {
    throw std::invalid_argument(
        fmt::format("quality has {} values for {} matches; give one for each, or none",
                    hints.quality.size(), rows_a));
  }
  for (const auto& [name, size] : {std::pair("size_a", hints.size_a), {"size_b", hints.size_b}}) {
    if (size && (size->width <= 0 || size->height <= 0)) {
      throw std::invalid_argument(
          fmt::format("{} is {}x{}; give a positive width and height, or none", name, size->width,
                      size->height));
    }
  }
  return static_cast<int>(rows_a);
}

Eigen::VectorXd spreads_of(const Dataset& data, const Side& side) {
  Matrix points(data.size(), side.columns);
  for (int i = 0; i < data.size(); ++i) {
    for (int c = 0; c < side.columns; ++c) points(i, c) = side.normalized(data.source()[i], c);
  }
  const Moments all = moments({points}, {points.row(0), Eigen::VectorXd::Zero(side.columns)}, {});
  return Axes(all.covariance.topLeftCorner(side.columns, side.columns)).variances.cwiseSqrt();
}

}  // namespace tiepoint
