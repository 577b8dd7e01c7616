#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace tiepoint::detail {

/// For each row that a round was given, whether its model takes that row away.
using Taken = std::vector<std::uint8_t>;

/// Sequential RANSAC (Vincent and Laganière 2001): finds several models, each among the rows that
/// the earlier ones left. `round(rows)` fits one model to `rows`, which are in rising order, keeps
/// it wherever it likes, and returns what it takes. It ends the search by returning nothing.
/// Returns the rows that are left after at most `rounds` rounds.
template <class Round>
std::vector<int> peel(int row_count, int rounds, Round round) {
  std::vector<int> rows(row_count);
  std::iota(rows.begin(), rows.end(), 0);
  for (; rounds > 0; --rounds) {
    const Taken taken = round(static_cast<const std::vector<int>&>(rows));
    if (taken.empty()) break;
    std::size_t left = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[left] = rows[i];
      left += taken[i] == 0;
    }
    rows.resize(left);
  }
  return rows;
}

}  // namespace tiepoint::detail
