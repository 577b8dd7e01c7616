#include "tiepoint/ransac/search.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tiepoint/ransac/noise.h"
#include "tiepoint/ransac/sampler.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint {
namespace {

constexpr int kBatch = Problem::kBatch;
/// Best-first sampling gives way to uniform sampling after this many trials.
constexpr int kProgressiveTrials = 8192;

/// Rows that share a vote are as likely to be drawn as any, and make good samples with other rows.
/// Beyond this many to a vote, they are a crowd that would pass for a consensus.
constexpr float kCrowd = 6;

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

/// Drops a hypothesis as soon as the rows seen so far make it unlikely to reach the inlier share
/// that it needs (Capel 2005). Rows are stored shuffled, so they are a fair sample.
class Screen {
 public:
  Screen(const Problem& problem, double threshold, double inliers)
      : problem_(problem), threshold_(threshold) {
    const int rows = problem.data().size();
    const double share = inliers / rows;
    if (threshold == 0 || share <= 0) return;
    // With 5 inliers expected, seeing none is a chance of under 1%.
    for (double expected = 5; stages_ < kStages; expected *= 2.5) {
      const int end = Dataset::padded(static_cast<int>(std::min<double>(expected / share, rows)));
      const double mean = share * std::min(end, rows);
      const double variance = mean * (1 - share) * std::max(0.0, 1 - 1.0 * end / rows);
      ends_[stages_] = end;
      fewest_[stages_++] = std::max(1.0, mean - 2.3 * std::sqrt(variance));
      if (end >= rows) break;
    }
  }

  bool passes(ParametersView model) const {
    int count = 0;
    for (int stage = 0, begin = 0; stage < stages_; begin = ends_[stage++]) {
      count += problem_.count_within(model, threshold_, begin, ends_[stage]);
      if (count < fewest_[stage]) return false;
      if (count >= fewest_[stages_ - 1]) break;
    }
    return true;
  }

 private:
  static constexpr int kStages = 4;

  const Problem& problem_;
  double threshold_;
  int stages_ = 0;
  std::array<int, kStages> ends_;
  std::array<double, kStages> fewest_;
};

/// The chance that every progressive sample so far would have missed a model with the inliers of
/// the best one.
class MissChance {
 public:
  MissChance(const Dataset& data, int sample_size) : data_(data), sample_size_(sample_size) {}

  void add(int pool) { pools_.push_back(pool); }
  void restart() { counted_ = 0, rank_ = 0, inliers_ = 0, log_chance_ = 0; }

  bool below(double chance, std::span<const float> squared, double threshold) {
    const double goal = std::log(chance);
    for (; counted_ < pools_.size() && log_chance_ > goal; ++counted_) {
      for (; rank_ < pools_[counted_]; ++rank_) {
        const int row = data_.ranking()[rank_];
        inliers_ += squared[row] <= threshold * threshold
                        ? std::min(1.0F, kCrowd * data_.weights()[row])
                        : 0;
      }
      double clean = 1;
      for (int drawn = 0; drawn < sample_size_; ++drawn) {
        clean *= std::max(0.0, inliers_ - drawn) / (rank_ - drawn);
      }
      log_chance_ -= kBatch * clean;
    }
    return log_chance_ <= goal;
  }

 private:
  const Dataset& data_;
  int sample_size_;
  std::vector<int> pools_;
  std::size_t counted_ = 0;
  int rank_ = 0;
  double inliers_ = 0;
  double log_chance_ = 0;
};

/// Refits a model to its inliers for as long as that makes it clearly better.
Hypothesis optimize_locally(const Problem& problem, const Judge& judge, Hypothesis hypothesis) {
  constexpr int kRounds = 6;
  const Dataset& data = problem.data();
  const Problem::Shape& shape = problem.shape();

  Residuals residuals(problem);
  for (int round = 0; round < kRounds; ++round) {
    const Rating before = hypothesis.rating;
    // Two dozen values for each freedom settle the model well enough to compare it.
    const double wanted = 24.0 * shape.freedoms / shape.dimensions / std::max(1.0, before.support);
    const int rows = static_cast<int>(std::min(1.0, wanted) * data.size());
    // Thin support, and residuals of one dimension, leave long, curved valleys in the loss.
    const int steps = shape.dimensions == 1 || before.support < 3 * shape.freedoms ? 4 : 1;
    Parameters model = hypothesis.model;
    problem.refit(model, {.scale = before.threshold, .cutoff = 3 * before.threshold}, rows, steps);
    const Rating after = judge.rate(residuals.update(model), data);
    if (!(after.merit > before.merit)) break;
    hypothesis = {std::move(model), after};
    if (after.support < 1.05 * before.support) break;
  }
  return hypothesis;
}

class Search {
 public:
  Search(const Problem& problem, const Judge& judge, const SearchPlan& plan)
      : problem_(problem),
        data_(problem.data()),
        judge_(judge),
        plan_(plan),
        sampler_(data_, problem.shape().sample_size, plan.seed),
        miss_chance_(data_, problem.shape().sample_size),
        residuals_(problem),
        best_residuals_(problem) {
    update_screen();
  }

  SearchResult run(ParametersView start) {
    if (!start.empty()) adopt({{start.begin(), start.end()}, rate(start)});
    while (!confident() && result_.trials < plan_.max_trials) {
      Hypothesis candidate = best_of_batch();
      if (candidate.model.empty()) continue;
      if (plan_.optimize) candidate = optimize_locally(problem_, judge_, std::move(candidate));
      if (candidate.rating.merit > result_.best.rating.merit) adopt(std::move(candidate));
    }
    result_.budget_exhausted = !confident();
    return std::move(result_);
  }

 private:
  Rating rate(ParametersView model) { return judge_.rate(residuals_.update(model), data_); }

  bool progressive_left() const {
    return !data_.ranking().empty() && result_.trials < kProgressiveTrials;
  }

  /// One batch in four is uniform in any case, since the ranking may mislead.
  int next_pool() {
    const bool progressive =
        !found_among_best_ && progressive_left() && result_.trials / kBatch % 4 != 3;
    const int pool = progressive ? sampler_.next_pool() : data_.size();
    if (pool < data_.size()) {
      miss_chance_.add(pool);
    } else {
      uniform_trials_ += kBatch;
    }
    return pool;
  }

  /// The best hypothesis of a new batch, if it beats all earlier ones as they were before
  /// refitting.
  Hypothesis best_of_batch() {
    models_.clear();
    std::span<const int> samples = sampler_.draw(next_pool());
    const int allowed = std::min(kBatch, plan_.max_trials - result_.trials);
    std::vector<int> repeated;
    if (allowed < kBatch) {  // The budget ends inside this batch: fill it with repeats.
      for (int i = 0; i < std::ssize(samples); ++i) {
        repeated.push_back(samples[i - i % kBatch + i % kBatch % allowed]);
      }
      samples = repeated;
    }
    problem_.solve(samples, models_);
    result_.trials += allowed;
    result_.degenerate &= models_.empty();

    if (plan_.restart) set_record({}, 0);
    Hypothesis best;
    const std::size_t size = problem_.shape().parameters;
    for (std::size_t first = 0; first < models_.size(); first += size) {
      const ParametersView model(&models_[first], size);
      if (!screen_->passes(model)) continue;
      const Rating rating = rate(model);
      if (rating.merit <= record_) continue;
      set_record(rating, count_within(residuals_.squared(), rating.threshold));
      best.model.assign(model.begin(), model.end());
      best.rating = rating;
    }
    return best;
  }

  void adopt(Hypothesis hypothesis) {
    if (hypothesis.rating.support > 1.2 * result_.best.rating.support) gained_at_ = result_.trials;
    result_.best = std::move(hypothesis);
    best_residuals_.update(result_.best.model);
    trusted_.reset();
    follows_ranking_.reset();
    miss_chance_.restart();
    const double threshold = result_.best.rating.threshold;
    const double inliers = uncrowded_within(best_residuals_.squared(), data_, threshold);

    required_ = trials_for(std::max(plan_.fewest_inliers, inliers));
    update_screen();
    // The smaller the share of the best model, the likelier it is that a larger one hides.
    check_trials_ =
        plan_.check_trials * std::clamp(std::pow(0.2 * data_.size() / (1 + inliers), 2), 1.0, 8.0);
    if (plan_.on_improvement) plan_.on_improvement(result_.best, result_.trials, required_);
  }

  double trials_for(double inliers) const {
    return required_trials(std::min(1.0, inliers / data_.size()), problem_.shape().sample_size,
                           plan_.confidence);
  }

  void set_record(const Rating& rating, int inliers) {
    record_ = rating.merit;
    record_inliers_ = std::min<double>(inliers, 2 * rating.support);
    update_screen();
  }

  void update_screen() {
    // A model from a noisy minimal sample reaches only some of the inliers that its refit will, and
    // can break the record with somewhat fewer, closer ones.
    constexpr double kReach = 0.6;
    constexpr double kNearRecord = 0.8;
    screen_.emplace(problem_, judge_.screening_threshold(result_.best.rating),
                    std::max({kReach * plan_.fewest_inliers, kReach * result_.best.rating.support,
                              kNearRecord * record_inliers_}));
  }

  bool confident() {
    if (result_.trials < std::max(1, plan_.min_trials)) return false;
    // A model that nearly all rows support leaves no room for a rival, however it was found.
    if (uniform_trials_ >= required_ || required_ <= kBatch) return true;
    if (!found_among_best_ && best_rows_are_spent()) {
      if (!trusted_) trusted_ = !plan_.trusted || plan_.trusted(result_.best, best_residuals_);
      found_among_best_ = *trusted_;
    }
    if (found_among_best_) return uniform_trials_ >= check_trials_;
    return !progressive_left() && uniform_trials_ >= required_for_sought_;
  }

  /// Whether more best-first samples are unlikely to beat the best model. Where its inliers are too
  /// thinly spread to tell, it is enough that they follow the ranking, and that it has stood for
  /// most of the search.
  bool best_rows_are_spent() {
    if (data_.ranking().empty() || result_.best.model.empty()) return false;
    if (miss_chance_.below(1 - plan_.confidence, best_residuals_.squared(),
                           result_.best.rating.threshold)) {
      return true;
    }
    if (result_.trials <= 4 * (gained_at_ + plan_.check_trials)) return false;
    if (!follows_ranking_) follows_ranking_ = best_follows_ranking();
    return *follows_ranking_;
  }

  /// Whether the best quarter of the rows holds more of the inliers than chance would put there.
  bool best_follows_ranking() const {
    const double threshold = result_.best.rating.threshold;
    const std::span<const float> squared = best_residuals_.squared();
    const auto among_best =
        std::ranges::count_if(data_.ranking().first(data_.size() / 4),
                              [&](int row) { return squared[row] <= threshold * threshold; });
    const double expected = count_within(squared, threshold) / 4.0;
    return static_cast<double>(among_best) > expected + 3 * std::sqrt(0.75 * expected);
  }

  const Problem& problem_;
  const Dataset& data_;
  const Judge& judge_;
  const SearchPlan& plan_;
  Sampler sampler_;
  MissChance miss_chance_;
  Residuals residuals_;
  Residuals best_residuals_;
  std::optional<Screen> screen_;
  std::vector<double> models_;
  SearchResult result_;
  double record_ = Rating().merit;
  double record_inliers_ = 0;
  double required_ = trials_for(plan_.fewest_inliers);
  double required_for_sought_ = trials_for(plan_.fewest_sought);
  int uniform_trials_ = 0;
  /// The trials made when the best support last grew by much.
  int gained_at_ = 0;
  double check_trials_ = 0;
  std::optional<bool> trusted_;
  std::optional<bool> follows_ranking_;
  bool found_among_best_ = false;
};

}  // namespace

SearchResult search(const Problem& problem, const Judge& judge, const SearchPlan& plan,
                    ParametersView start) {
  return Search(problem, judge, plan).run(start);
}

}  // namespace tiepoint
