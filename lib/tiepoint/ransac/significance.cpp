#include "tiepoint/ransac/significance.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tiepoint/ransac/noise.h"

namespace tiepoint {

int Chance::votes_needed() const {
  constexpr double kFalseAlarms = 1e-3;
  // The rows may allow more models than this, but no search tries as many, refits included.
  constexpr double kMostModels = 1e6;
  const int others = rows - sample_size;
  if (others <= 0) return rows;
  if (!(probability < 1)) return rows + 1;
  double models = 1;
  for (int i = 0; i < sample_size; ++i) models *= (rows - i) / (i + 1.0);

  // Walks up the binomial distribution, in logarithms, until the tail is small enough. Past the
  // mode the terms fall faster than a geometric series, which bounds the tail.
  const double goal = std::log(kFalseAlarms / std::min(models, kMostModels));
  const double odds = probability / (1 - probability);
  double log_term = others * std::log1p(-probability);
  for (int votes = 0; votes <= others; ++votes) {
    const double ratio = odds * (others - votes) / (votes + 1);
    if (ratio < 1 && log_term < goal && log_term - std::log1p(-ratio) < goal) {
      return sample_size + votes;
    }
    log_term += std::log(ratio);
  }
  return rows + 1;
}

double chance_agreement(const Problem& problem, ParametersView model, double threshold, int pairs) {
  const int rows = problem.data().size();
  std::vector<float> squared;
  int tried = 0;
  int agreed = 0;
  for (int shift = 1; shift < rows && tried < pairs; ++shift) {
    squared.resize(Dataset::padded(rows - shift));
    problem.squared_residuals(model, squared, shift);
    agreed += count_within(squared, threshold);
    tried += rows - shift;
  }
  // One stray hit among few pairs is no rate.
  return std::max(0, agreed - 1) / std::max(1.0, 1.0 * tried);
}

std::vector<int> independent_rows(const Dataset& data, std::span<const int> rows, Spots spots,
                                  int enough) {
  // A side has up to three columns; the missing ones stay zero.
  using Point = std::array<float, 3>;
  const auto point = [&](int row, int first, int columns) {
    Point result = {};
    for (int i = 0; i < std::min(3, columns); ++i) result[i] = data.column(first + i)[row];
    return result;
  };
  const auto close = [](const Point& p, const Point& q, float radius) {
    const Point gap = {p[0] - q[0], p[1] - q[1], p[2] - q[2]};
    return gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] < radius * radius;
  };
  const auto radius_a = static_cast<float>(spots.a);
  const auto radius_b = static_cast<float>(spots.b);
  std::vector<int> kept;
  std::vector<std::pair<Point, Point>> taken;
  kept.reserve(std::min<std::size_t>(enough, rows.size()));
  taken.reserve(kept.capacity());
  for (const int row : rows) {
    if (std::ssize(kept) >= enough) break;
    const Point a = point(row, 0, data.a().columns);
    const Point b = point(row, data.a().columns, data.b().columns);
    const bool repeats = std::ranges::any_of(taken, [&](const auto& other) {
      return close(a, other.first, radius_a) || close(b, other.second, radius_b);
    });
    if (repeats) continue;
    kept.push_back(row);
    taken.emplace_back(a, b);
  }
  return kept;
}

}  // namespace tiepoint
