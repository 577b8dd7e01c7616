#pragma once

#include <cstdint>
#include <functional>

#include "tiepoint/ransac/judge.h"
#include "tiepoint/ransac/problem.h"

namespace tiepoint {

struct Hypothesis {
  /// Empty if there is none.
  Parameters model;
  Rating rating;
};

struct SearchPlan {
  double confidence = 0.99;
  std::uint64_t seed = 0;
  int min_trials = 0;
  int max_trials = 0;
  /// Where the best rows have given a model, at most this many samples of all rows look for a
  /// better one: the best matches may lie on one small plane, or be no better than the rest.
  int check_trials = 0;
  /// A model with fewer inliers is of no use, so the search need not go on until it would find one.
  double fewest_inliers = 0;
  /// Uniform sampling also gives up on a model with fewer inliers than this.
  double fewest_sought = 0;
  /// Refit each record-breaking hypothesis to its inliers (Chum, Matas and Kittler 2003).
  bool optimize = true;
  /// Refit the best hypothesis of every batch, record or not, to climb out of a local optimum.
  bool restart = false;
  /// Whether a model is more than chance. Only such a model cuts best-first sampling short.
  std::function<bool(const Hypothesis&, const Residuals&)> trusted = {};
  /// Told of each new best model, with the trials made and the trials that its support calls for.
  std::function<void(const Hypothesis&, int trials, double required)> on_improvement = {};
};

struct SearchResult {
  Hypothesis best;
  int trials = 0;
  /// No sample gave a model.
  bool degenerate = true;
  bool budget_exhausted = false;
};

/// The one sample-fit-score loop. A `start` is a model to beat. The dataset must hold a sample.
SearchResult search(const Problem& problem, const Judge& judge, const SearchPlan& plan,
                    ParametersView start = {});

}  // namespace tiepoint
