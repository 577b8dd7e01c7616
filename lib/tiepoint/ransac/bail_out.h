#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// The bail-out test (Capel 2005): drops a hypothesis as soon as the rows seen so far make it
/// unlikely to reach the inliers that it needs. It takes the place of the SPRT, whose decision at
/// every row would not suit vectors. Rows are stored shuffled, so they are a fair sample.
class BailOutTest {
 public:
  /// Passes everything.
  BailOutTest() = default;

  BailOutTest(int rows, double threshold, double inliers) : threshold_(threshold) {
    // Each stage loses about 1% of the good hypotheses: so seldom are none of 5 expected inliers
    // seen, or a count 2.3 deviations below its mean. The growth is tuned.
    constexpr double kFirstExpected = 5;
    constexpr double kDeviations = 2.3;
    constexpr double kGrowth = 2.5;
    const double share = inliers / rows;
    if (threshold == 0 || share <= 0) return;
    for (double expected = kFirstExpected; stages_ < kStages; expected *= kGrowth) {
      const int end = Dataset::padded(static_cast<int>(std::min<double>(expected / share, rows)));
      const double mean = share * std::min(end, rows);
      const double variance = mean * (1 - share) * std::max(0.0, 1 - 1.0 * end / rows);
      ends_[stages_] = end;
      fewest_[stages_++] = std::max(1.0, mean - kDeviations * std::sqrt(variance));
      if (end >= rows) break;
    }
  }

  bool passes(const Problem& problem, ParametersView model) const {
    int count = 0;
    for (int stage = 0, begin = 0; stage < stages_; begin = ends_[stage++]) {
      count += problem.count_within(model, threshold_, begin, ends_[stage]);
      if (count < fewest_[stage]) return false;
      if (count >= fewest_[stages_ - 1]) break;
    }
    return true;
  }

 private:
  static constexpr int kStages = 4;

  double threshold_ = 0;
  int stages_ = 0;
  std::array<int, kStages> ends_ = {};
  std::array<double, kStages> fewest_ = {};
};

}  // namespace tiepoint
