#include "tiepoint/ransac/stopping.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tiepoint/ransac/statistics.h"

namespace tiepoint {
namespace {

// All of these are tuned.

/// Best-first sampling gives way to uniform sampling after this many trials.
constexpr int kProgressiveTrials = 8192;
/// Solvers miss a root now and then, so rows count as degenerate only after this many samples.
constexpr int kTrialsToGiveUp = 256;
/// One batch in so many is uniform in any case, since the ranking may mislead.
constexpr int kBatchesPerUniform = 4;
/// Rows that share a vote are as likely to be drawn as any, and make good samples with other rows.
/// Beyond this many to a vote, they are a crowd that would pass for a consensus.
constexpr float kCrowd = 6;
/// Below this share of the rows, a model may hide a larger one, and gets up to so many times the
/// plan's check trials.
constexpr double kSmallShare = 0.2;
constexpr double kMostChecks = 8;
/// A model has stood once the search is this many times as long as at its last clear gain in votes.
constexpr int kPatience = 4;
constexpr double kClearVoteGain = 1.2;

double uncrowded_within(std::span<const float> squared, const Dataset& data, double threshold) {
  constexpr int kUnit = 64;  // Sums of integers vectorise.
  const auto limit = static_cast<float>(threshold * threshold);
  const float* const weights = data.weights();
  int sum = 0;
  for (std::size_t row = 0; row < squared.size(); ++row) {
    sum +=
        std::min(kUnit, static_cast<int>(kUnit * kCrowd * weights[row])) * (squared[row] <= limit);
  }
  return 1.0 * sum / kUnit;
}

}  // namespace

StoppingRule::StoppingRule(const Problem& problem, const SearchPlan& plan,
                           const SearchResult& progress)
    : data_(problem.data()),
      sample_size_(problem.shape().sample_size),
      plan_(plan),
      progress_(progress),
      residuals_(problem) {}

bool StoppingRule::wants_best_rows() const {
  return !found_among_best_ && progressive_left() &&
         (progress_.trials / Problem::kBatch + 1) % kBatchesPerUniform != 0;
}

void StoppingRule::count_batch(int pool) {
  if (pool < data_.size()) return pools_.push_back(pool);
  uniform_trials_ += Problem::kBatch;
}

void StoppingRule::note_new_best() {
  const auto& [model, support] = progress_.best;
  if (support.votes > kClearVoteGain * votes_) gained_at_ = progress_.trials;
  votes_ = support.votes;
  known_ = {};
  const double inliers = uncrowded_within(residuals_.update(model), data_, support.threshold);
  required_ = trials_for(std::max(plan_.fewest_inliers, inliers));
  const double smallness = kSmallShare * data_.size() / (1 + inliers);
  check_trials_ = plan_.check_trials * std::clamp(smallness * smallness, 1.0, kMostChecks);
}

bool StoppingRule::confident() {
  if (progress_.trials < std::max(1, plan_.min_trials)) return false;
  if (progress_.degenerate && progress_.trials < kTrialsToGiveUp) return false;
  // A model that nearly all rows support leaves no room for a rival, however it was found.
  if (uniform_trials_ >= required_ || required_ <= Problem::kBatch) return true;
  if (!found_among_best_ && best_rows_are_spent()) {
    if (!known_.trusted)
      known_.trusted = !plan_.trusted || plan_.trusted(progress_.best, residuals_);
    found_among_best_ = *known_.trusted;
  }
  if (found_among_best_) return uniform_trials_ >= check_trials_;
  return !progressive_left() && uniform_trials_ >= required_for_sought_;
}

double StoppingRule::trials_for(double inliers) const {
  return required_trials(std::min(1.0, inliers / data_.size()), sample_size_, plan_.confidence);
}

bool StoppingRule::progressive_left() const {
  return !data_.ranking().empty() && progress_.trials < kProgressiveTrials;
}

/// Whether more best-first samples are unlikely to beat the best model. Where its inliers are too
/// thinly spread to tell, it is enough that they follow the ranking, and that it has stood.
bool StoppingRule::best_rows_are_spent() {
  if (data_.ranking().empty() || progress_.best.model.empty()) return false;
  if (would_have_found_better()) return true;
  if (progress_.trials <= kPatience * (gained_at_ + plan_.check_trials)) return false;
  if (!known_.follows_ranking) known_.follows_ranking = follows_ranking();
  return *known_.follows_ranking;
}

/// PROSAC's maximality test: whether the best-first samples so far would, with the wanted
/// confidence, have hit a model with the inliers of the best one.
bool StoppingRule::would_have_found_better() {
  const double goal = std::log(1 - plan_.confidence);
  const double limit = std::pow(progress_.best.support.threshold, 2);
  for (; known_.pools < pools_.size() && known_.log_miss > goal; ++known_.pools) {
    for (; known_.rank < pools_[known_.pools]; ++known_.rank) {
      const int row = data_.ranking()[known_.rank];
      const float share = std::min(1.0F, kCrowd * data_.weights()[row]);
      known_.inliers += residuals_.squared()[row] <= limit ? share : 0;
    }
    double clean = 1;
    for (int drawn = 0; drawn < sample_size_; ++drawn) {
      clean *= std::max(0.0, known_.inliers - drawn) / (known_.rank - drawn);
    }
    known_.log_miss -= Problem::kBatch * clean;
  }
  return known_.log_miss <= goal;
}

/// Whether the best quarter of the rows holds three deviations more of the inliers than chance.
bool StoppingRule::follows_ranking() const {
  const double threshold = progress_.best.support.threshold;
  const auto among_best = std::ranges::count_if(
      data_.ranking().first(data_.size() / 4),
      [&](int row) { return residuals_.squared()[row] <= threshold * threshold; });
  const double expected = residuals_.count(threshold) / 4.0;
  return static_cast<double>(among_best) > expected + 3 * std::sqrt(0.75 * expected);
}

}  // namespace tiepoint
