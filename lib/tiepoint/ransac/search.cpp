#include "tiepoint/ransac/search.h"

#include <algorithm>

#include "tiepoint/ransac/bail_out.h"
#include "tiepoint/ransac/local_optimization.h"
#include "tiepoint/ransac/sampler.h"
#include "tiepoint/ransac/stopping.h"

namespace tiepoint {
namespace {

class Search {
 public:
  Search(const Problem& problem, const Scoring& scoring, const SearchPlan& plan)
      : problem_(problem),
        scoring_(scoring),
        plan_(plan),
        sampler_(problem.data(), problem.shape().sample_size, plan.seed),
        stopping_(problem, plan, result_),
        residuals_(problem) {
    update_bail_out();
  }

  SearchResult run(ParametersView start) {
    if (!start.empty()) adopt({{start.begin(), start.end()}, evaluate(start)});
    while (!stopping_.confident() && result_.trials < plan_.max_trials) {
      solve_batch();
      Hypothesis candidate = best_of_batch();
      if (candidate.model.empty()) continue;
      if (plan_.optimize != LocalOptimization::none) {
        candidate = optimize_locally(problem_, scoring_, std::move(candidate));
      }
      if (candidate.support.score > result_.best.support.score) adopt(std::move(candidate));
    }
    result_.budget_exhausted = !stopping_.confident();
    return std::move(result_);
  }

 private:
  static constexpr int kBatch = Problem::kBatch;

  Support evaluate(ParametersView model) {
    return scoring_.evaluate(residuals_.update(model), problem_.data());
  }

  void solve_batch() {
    const int pool = stopping_.wants_best_rows() ? sampler_.next_pool() : problem_.data().size();
    stopping_.count_batch(pool);
    std::span<const int> samples = sampler_.draw(pool);
    const int allowed = std::min(kBatch, plan_.max_trials - result_.trials);
    std::vector<int> repeated;
    if (allowed < kBatch) {  // The budget ends inside this batch: fill it with repeats.
      for (int i = 0; i < std::ssize(samples); ++i) {
        repeated.push_back(samples[i - i % kBatch + i % kBatch % allowed]);
      }
      samples = repeated;
    }
    models_.clear();
    problem_.solve(samples, models_);
    result_.trials += allowed;
    result_.degenerate &= models_.empty();
  }

  /// The best hypothesis of the batch, if it beats all earlier ones as they were before refitting.
  Hypothesis best_of_batch() {
    if (plan_.optimize == LocalOptimization::every_batch) set_record({}, 0);
    Hypothesis best;
    const std::size_t size = problem_.shape().parameters;
    for (std::size_t first = 0; first < models_.size(); first += size) {
      const ParametersView model(&models_[first], size);
      if (!bail_out_.passes(problem_, model)) continue;
      const Support support = evaluate(model);
      if (support.score <= record_) continue;
      set_record(support, residuals_.count(support.threshold));
      best.model.assign(model.begin(), model.end());
      best.support = support;
    }
    return best;
  }

  void adopt(Hypothesis hypothesis) {
    result_.best = std::move(hypothesis);
    stopping_.note_new_best();
    update_bail_out();
  }

  void set_record(const Support& support, int inliers) {
    record_ = support.score;
    record_inliers_ = std::min<double>(inliers, 2 * support.votes);  // A crowd sets no record.
    update_bail_out();
  }

  void update_bail_out() {
    // A model from a noisy minimal sample reaches only some of the inliers that its refit will, and
    // can break the record with somewhat fewer, closer ones. Both shares are tuned.
    constexpr double kReach = 0.6;
    constexpr double kNearRecord = 0.8;
    bail_out_ = {problem_.data().size(), scoring_.bail_out_threshold(),
                 std::max({kReach * plan_.fewest_inliers, kReach * result_.best.support.votes,
                           kNearRecord * record_inliers_})};
  }

  const Problem& problem_;
  const Scoring& scoring_;
  const SearchPlan& plan_;
  SearchResult result_;
  Sampler sampler_;
  StoppingRule stopping_;
  BailOutTest bail_out_;
  Residuals residuals_;
  std::vector<double> models_;
  double record_ = Support().score;
  double record_inliers_ = 0;
};

}  // namespace

SearchResult search(const Problem& problem, const Scoring& scoring, const SearchPlan& plan,
                    ParametersView start) {
  if (problem.data().size() < problem.shape().sample_size) return {};
  return Search(problem, scoring, plan).run(start);
}

}  // namespace tiepoint
