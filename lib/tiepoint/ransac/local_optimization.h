#pragma once

#include <algorithm>
#include <utility>

#include "tiepoint/ransac/search.h"

namespace tiepoint {

/// LO-RANSAC (Chum, Matas and Kittler 2003): refits a hypothesis to its inliers for as long as that
/// makes it clearly better. As in Lebeda, Matas and Chum 2012, a refit sees only so many inliers,
/// and reaches beyond the threshold. The numbers are tuned.
inline Hypothesis optimize_locally(const Problem& problem, const Scoring& scoring,
                                   Hypothesis hypothesis) {
  constexpr int kRounds = 6;
  constexpr double kValuesPerFreedom = 24;
  constexpr double kReach = 3;
  constexpr double kClearGain = 1.05;
  // Thin support, and residuals of one dimension, leave long, curved valleys in the loss.
  constexpr int kThinVotesPerFreedom = 3;
  constexpr int kStepsInValley = 4;
  const Dataset& data = problem.data();
  const Problem::Shape& shape = problem.shape();

  Residuals residuals(problem);
  for (int round = 0; round < kRounds; ++round) {
    const Support before = hypothesis.support;
    const double share =
        kValuesPerFreedom * shape.freedoms / shape.dimensions / std::max(1.0, before.votes);
    const bool valley =
        shape.dimensions == 1 || before.votes < kThinVotesPerFreedom * shape.freedoms;
    Parameters model = hypothesis.model;
    problem.refit(model, {.scale = before.threshold, .cutoff = kReach * before.threshold},
                  static_cast<int>(std::min(1.0, share) * data.size()),
                  valley ? kStepsInValley : 1);
    const Support after = scoring.evaluate(residuals.update(model), data);
    if (!(after.score > before.score)) break;
    hypothesis = {std::move(model), after};
    if (after.votes < kClearGain * before.votes) break;
  }
  return hypothesis;
}

}  // namespace tiepoint
