#include "tiepoint/ransac/significance.h"

#include <algorithm>
#include <cmath>

#include "tiepoint/ransac/noise.h"

namespace tiepoint {

int Chance::votes_needed() const {
  constexpr double kFalseAlarms = 1e-3;
  const int others = rows - sample_size;
  if (others <= 0) return rows;
  if (!(probability < 1)) return rows + 1;
  double models = 1;
  for (int i = 0; i < sample_size; ++i) models *= (rows - i) / (i + 1.0);

  // Walks up the binomial distribution, in logarithms, until the tail is small enough. Past the
  // mode the terms fall faster than a geometric series, which bounds the tail.
  const double goal = std::log(kFalseAlarms / models);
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
  const auto close = [&](int first, int columns, double radius, int row, int other) {
    float squared = 0;
    for (int index = first; index < first + columns; ++index) {
      const float gap = data.column(index)[row] - data.column(index)[other];
      squared += gap * gap;
    }
    return squared < radius * radius;
  };
  const int split = data.a().columns;
  std::vector<int> kept;
  kept.reserve(std::min<std::size_t>(enough, rows.size()));
  for (const int row : rows) {
    if (std::ssize(kept) >= enough) break;
    const bool repeats = std::ranges::any_of(kept, [&](int other) {
      return close(0, split, spots.a, row, other) ||
             close(split, data.b().columns, spots.b, row, other);
    });
    if (!repeats) kept.push_back(row);
  }
  return kept;
}

}  // namespace tiepoint
