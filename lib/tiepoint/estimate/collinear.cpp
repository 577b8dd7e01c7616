#include "tiepoint/estimate/collinear.h"

#include <algorithm>
#include <cmath>

namespace tiepoint {
namespace {

struct PointsOfB {
  explicit PointsOfB(const Dataset& data)
      : x(data.column(data.a().columns)), y(data.column(data.a().columns + 1)) {}

  float distance(const Line& line, int row) const {
    return std::abs(line.nx * x[row] + line.ny * y[row] - line.offset);
  }

  const float* x;
  const float* y;
};

}  // namespace

std::vector<int> Line::rows_off(const Dataset& data, std::span<const int> rows,
                                double width) const {
  const PointsOfB points(data);
  std::vector<int> off(rows.begin(), rows.end());
  std::erase_if(off, [&](int row) { return points.distance(*this, row) <= width; });
  return off;
}

Line dominant_line(const Dataset& data, std::span<const int> rows, double width) {
  // Lines through pairs of the first few rows. Some pair lies far apart along a dominant line.
  const int few = std::min(6, static_cast<int>(rows.size()));
  const PointsOfB points(data);
  Line best;
  float least = std::numeric_limits<float>::infinity();
  for (int i = 0; i < few; ++i) {
    for (int j = 0; j < i; ++j) {
      const float dx = points.x[rows[i]] - points.x[rows[j]];
      const float dy = points.y[rows[i]] - points.y[rows[j]];
      const float inverse = 1 / std::sqrt(dx * dx + dy * dy);
      const Line line{-dy * inverse, dx * inverse,
                      (dx * points.y[rows[i]] - dy * points.x[rows[i]]) * inverse};
      float cost = 0;
      for (const int row : rows)
        cost += std::min(points.distance(line, row), static_cast<float>(width));
      if (cost < least) {
        least = cost;
        best = line;
      }
    }
  }
  return best;
}

}  // namespace tiepoint
