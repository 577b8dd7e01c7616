#pragma once

#include <optional>
#include <vector>

#include "tiepoint/ransac/search.h"

namespace tiepoint {

/// When a search may end. Uniform sampling ends once a clean sample has been drawn with the wanted
/// confidence. Best-first sampling (PROSAC) may end sooner, but only on a trusted model, and only
/// after further uniform samples have failed to beat it.
class StoppingRule {
 public:
  /// Watches `progress`, which the search keeps up to date.
  StoppingRule(const Problem& problem, const SearchPlan& plan, const SearchResult& progress);

  /// Whether the next batch is to be drawn from the best rows.
  bool wants_best_rows() const;
  void count_batch(int pool);
  void note_new_best();
  bool confident();

 private:
  double trials_for(double inliers) const;
  bool progressive_left() const;
  bool best_rows_are_spent();
  bool would_have_found_better();
  bool follows_ranking() const;

  const Dataset& data_;
  int sample_size_;
  const SearchPlan& plan_;
  const SearchResult& progress_;
  double required_ = trials_for(plan_.fewest_inliers);
  double required_for_sought_ = trials_for(plan_.fewest_sought);
  double check_trials_ = 0;
  int uniform_trials_ = 0;
  /// The size of the pool of each best-first batch.
  std::vector<int> pools_;
  bool found_among_best_ = false;
  double votes_ = 0;
  /// The trials made when the votes last grew by much.
  int gained_at_ = 0;

  /// What has been worked out about the best model.
  Residuals residuals_;
  struct Known {
    std::optional<bool> trusted;
    std::optional<bool> follows_ranking;
    /// Over the first `pools`, which reach down to `rank`: the inliers, and the logarithm of the
    /// chance that no sample was clean.
    std::size_t pools = 0;
    int rank = 0;
    double inliers = 0;
    double log_miss = 0;
  };
  Known known_ = {};
};

}  // namespace tiepoint
