#pragma once

#include <algorithm>

#include "tiepoint/ransac/search.h"

namespace tiepoint {

/// The trials of one estimate. All its searches draw on it, so that together they keep to the
/// caller's `min_trials` and `max_trials`.
class TrialBudget {
 public:
  explicit TrialBudget(const RansacOptions& options) : options_(options) {}

  const RansacOptions& options() const { return options_; }
  int spent() const { return spent_; }

  /// The trials open to a search that would take `own` if the caller had set no limit.
  int allowance(int own) const {
    return options_.max_trials > 0 ? std::max(0, options_.max_trials - held_ - spent_)
                                   : std::max(own, options_.min_trials - spent_);
  }
  bool empty() const { return allowance(1) == 0; }

  /// Keeps so many of the caller's `max_trials` for a later search; 0 releases them.
  void hold(int trials) { held_ = trials; }

  /// Runs a search with the caller's confidence and fresh samples, and counts its trials.
  SearchResult search(const Problem& problem, const Scoring& scoring, SearchPlan plan,
                      ParametersView start = {}) {
    const int owed = options_.min_trials - spent_;
    plan.confidence = options_.confidence;
    plan.seed = options_.seed + spent_;
    plan.max_trials = std::min(std::max(plan.max_trials, owed), allowance(plan.max_trials));
    plan.min_trials = std::min(std::max(plan.min_trials, owed), plan.max_trials);
    SearchResult result = tiepoint::search(problem, scoring, plan, start);
    spent_ += result.trials;
    return result;
  }

  /// Whether the search behind the answer ran out of trials before it was confident.
  bool exhausted = false;

 private:
  const RansacOptions& options_;
  int spent_ = 0;
  int held_ = 0;
};

}  // namespace tiepoint
