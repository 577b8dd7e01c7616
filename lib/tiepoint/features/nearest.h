#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace tiepoint {

enum class Metric { euclidean, hamming };

/// The nearest target to one query. Euclidean distances are squared; Hamming ones count bits.
struct Nearest {
  static constexpr int kNone = std::numeric_limits<int>::max();

  /// The first of the nearest targets; -1 if there are none.
  int index = -1;
  int best = kNone;
  int second = kNone;

  bool operator==(const Nearest&) const = default;
};

/// Exact search among rows of `row_bytes` bytes, up to 4096 (60 for Hamming distances).
/// Memory grows with the sum of the two counts.
std::vector<Nearest> nearest_two(std::span<const std::uint8_t> queries,
                                 std::span<const std::uint8_t> targets, int row_bytes,
                                 Metric metric, int threads = 1);

}  // namespace tiepoint
