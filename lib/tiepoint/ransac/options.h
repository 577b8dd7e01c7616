#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tiepoint/core/setting.h"

namespace tiepoint {

/// How hypotheses are ranked.
enum class Score { count, msac, mlesac, magsac };

constexpr auto names(Score) {
  return std::to_array<std::string_view>({"count", "msac", "mlesac", "magsac"});
}

/// The options of every estimator. The defaults are meant to need no change.
struct RansacOptions {
  std::optional<double> threshold = {};
  std::optional<double> sigma = {};
  double alpha = 0.01;
  double confidence = 0.99;
  int min_trials = 0;
  /// 0 leaves the budget to the estimator.
  int max_trials = 0;
  Score score = Score::msac;
  bool refine = true;
  std::uint64_t seed = 0;

  /// Throws `std::invalid_argument`, naming the value that is out of range.
  void validate() const;

  /// The threshold that `threshold` or `sigma` sets, for residuals of so many dimensions.
  std::optional<double> given_threshold(int dimensions) const;
  /// Whether a search that needed no threshold must be repeated at the one it found: another score,
  /// or a model straight from a sample, means nothing without one.
  bool needs_threshold() const { return !refine || score != RansacOptions().score; }
};

Settings settings(RansacOptions& options);

}  // namespace tiepoint
