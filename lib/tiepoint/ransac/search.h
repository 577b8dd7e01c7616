#pragma once

#include <cstdint>
#include <functional>

#include "tiepoint/ransac/residuals.h"
#include "tiepoint/ransac/scoring.h"

namespace tiepoint {

struct Hypothesis {
  /// Empty if there is none.
  Parameters model = {};
  Support support = {};
};

/// Which hypotheses are refitted to their inliers (LO-RANSAC).
enum class LocalOptimization {
  none,
  /// Each that beats all earlier samples.
  records,
  /// The best of every batch, to climb out of a local optimum.
  every_batch,
};

struct SearchPlan {
  double confidence = RansacOptions().confidence;
  std::uint64_t seed = 0;
  int min_trials = 0;
  int max_trials = 0;
  /// Where the best rows have given a model, at least this many samples of all rows look for a
  /// better one: the best matches may lie on one small plane, or be no better than the rest.
  int check_trials = 0;
  /// A model with fewer inliers is of no use, so the search need not go on until it would find one.
  double fewest_inliers = 0;
  /// Uniform sampling also gives up on a model with fewer inliers than this.
  double fewest_sought = 0;
  LocalOptimization optimize = LocalOptimization::records;
  /// Whether a model is more than chance. Only such a model cuts best-first sampling short.
  std::function<bool(const Hypothesis&, const Residuals&)> trusted = {};
};

struct SearchResult {
  Hypothesis best = {};
  int trials = 0;
  /// No sample gave a model.
  bool degenerate = true;
  bool budget_exhausted = false;
};

/// RANSAC (Fischler and Bolles 1981): the one loop that samples, solves and scores. A `start` is a
/// model to beat. Fewer rows than a sample give no model.
SearchResult search(const Problem& problem, const Scoring& scoring, const SearchPlan& plan,
                    ParametersView start = {});

}  // namespace tiepoint
