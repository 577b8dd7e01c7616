#include "tiepoint/estimate/consensus.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tiepoint/estimate/collinear.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint {
namespace {

/// The diagonal of a 4:3 image whose points reach 1 from its middle.
constexpr double kDiagonalPerReach = 2.5;

// Bounds on the noise, as shares of the diagonal. The least keeps exact data that were rounded to
// float or to two decimals.
constexpr double kLeastSigma = 5e-6;
constexpr double kMostSigma = 0.01;

}  // namespace

Frame Frame::of(const Dataset& data, const Hints& hints, double unit_a, double unit_b) {
  const auto diagonal = [](const Side& side, std::optional<Size> size, double unit) {
    if (side.columns != 2) return 0.0;
    return size ? std::sqrt(1.0 * size->width * size->width + 1.0 * size->height * size->height) /
                      unit
                : kDiagonalPerReach * side.reach;
  };
  return {unit_b, diagonal(data.a(), hints.size_a, unit_a),
          diagonal(data.b(), hints.size_b, unit_b)};
}

Consensus::Consensus(const Problem& problem, const Frame& frame, const Recipe& recipe,
                     const RansacOptions& options)
    : problem_(problem),
      data_(problem.data()),
      frame_(frame),
      recipe_(recipe),
      options_(options),
      gate_(chi_squared_gate(1, problem.shape().dimensions, options.alpha)) {
  if (options.sigma) given_threshold_ = gate_ * *options.sigma / frame.unit;
  if (options.threshold) given_threshold_ = *options.threshold / frame.unit;
}

Fit Consensus::find() const {
  if (data_.size() < problem_.shape().sample_size) return {Status::too_few_points};
  const int budget =
      options_.max_trials > 0
          ? options_.max_trials
          : std::max(options_.min_trials, recipe_.max_trials * (data_.ranking().empty() ? 10 : 1));
  const double threshold = starting_threshold();
  Fit fit = attempt(threshold, budget, {});

  // The matches may be far noisier than a detector's. A search at a fitting threshold follows.
  const bool noisy = fit.ok() && fit.threshold > 2.5 * threshold;
  const int left = options_.max_trials > 0 ? budget - fit.trials : budget / 8;
  if (!given_threshold_ && (noisy || fit.status == Status::no_consensus) && left > 0) {
    Fit wider = attempt(noisy ? fit.threshold : 4 * threshold, left, fit.model);
    fit.trials = wider.trials += fit.trials;
    if (wider.ok()) return wider;
  }
  return fit;
}

/// Few matches leave little room for chance, and may well have been clicked, so their threshold
/// starts wider.
double Consensus::starting_threshold() const {
  if (given_threshold_) return *given_threshold_;
  const double usual = recipe_.threshold * frame_.diagonal_b;
  const bool on_lines = problem_.shape().dimensions == 1;
  const double room = (on_lines ? 0.3 : 0.02) / (data_.size() * uniform_chance(usual));
  return usual * std::clamp(on_lines ? room : std::sqrt(room), 1.0, 5.0);
}

Fit Consensus::attempt(double threshold, int max_trials, ParametersView start) const {
  const Chance chance{data_.size(), problem_.shape().sample_size, uniform_chance(threshold)};
  const SearchPlan plan{
      .confidence = options_.confidence,
      .seed = options_.seed,
      .min_trials = std::min(max_trials, std::max(options_.min_trials, recipe_.min_trials)),
      .max_trials = max_trials,
      .check_trials = recipe_.check_trials,
      .fewest_inliers = 1.0 * std::min(data_.size(), chance.votes_needed()),
      .optimize = options_.refine,
      .trusted = [this](const Hypothesis& best, const Residuals& residuals) {
        return verdict_at(best.model, residuals, best.rating.threshold) == Status::ok;
      }};
  SearchResult found = search(problem_, judge(threshold), plan, start);
  Fit fit{found.degenerate ? Status::degenerate : Status::no_consensus,
          std::move(found.best.model),
          {},
          threshold,
          found.trials,
          found.budget_exhausted};
  if (fit.model.empty()) return fit;
  fit = settle(std::move(fit));
  fit.status = verdict(fit);
  return fit;
}

Fit Consensus::settle(Fit fit) const {
  constexpr int kRounds = 6;
  const Problem::Shape& shape = problem_.shape();
  const NoiseModel noise_model{
      shape.dimensions, shape.freedoms, kLeastSigma * frame_.diagonal_b,
      given_threshold_ ? *given_threshold_ : kMostSigma * frame_.diagonal_b};
  Residuals residuals(problem_);
  const auto update_noise = [&](double window) {
    fit.noise = estimate_noise(residuals.update(fit.model), window, noise_model);
    fit.threshold = given_threshold_.value_or(gate_ * fit.noise.sigma);
  };
  update_noise(1.5 * fit.threshold);
  for (int round = 0; round < kRounds && options_.refine; ++round) {
    const Noise before = fit.noise;
    problem_.refit(fit.model, loss(fit), data_.size(), 4);
    update_noise(4 * before.sigma);
    if (std::abs(fit.noise.inliers - before.inliers) <= before.inliers / 25 &&
        std::abs(fit.noise.core - before.core) <= 0.15 * before.core) {
      break;
    }
  }
  return fit;
}

Loss Consensus::loss(const Fit& fit) const {
  const double scale = 4.5 * fit.noise.core * (1 + 10.0 / std::max(1, fit.noise.inliers));
  return {scale, given_threshold_.value_or(std::max(2 * scale, 4 * fit.noise.sigma))};
}

ThresholdJudge Consensus::judge(double threshold) const {
  return {options_.score, threshold, problem_.shape().dimensions, options_.alpha,
          frame_.diagonal_b};
}

Fit Consensus::better(const Fit& first, const Fit& second) const {
  const double threshold = first.threshold;
  return rate(second.model, threshold).merit > rate(first.model, threshold).merit ? second : first;
}

Rating Consensus::rate(ParametersView model, double threshold) const {
  return judge(threshold).rate(Residuals(problem_, model).squared(), data_);
}

double Consensus::uniform_chance(double threshold) const {
  // The area of a band or a disc, over that of the region that holds the points.
  const double share = threshold / std::min(frame_.diagonal_b, kDiagonalPerReach * data_.b().reach);
  return problem_.shape().dimensions == 1 ? 4.4 * share : 6.5 * share * share;
}

/// A consensus may stand out at its gate, or only in its tight core.
Status Consensus::verdict(const Fit& fit) const {
  const Residuals residuals(problem_, fit.model);
  Status status = Status::no_consensus;
  for (const double threshold : {fit.threshold, 2 * fit.noise.core}) {
    status = verdict_at(fit.model, residuals, std::min(threshold, fit.threshold));
    if (status != Status::no_consensus) break;
  }
  return status;
}

Status Consensus::verdict_at(ParametersView model, const Residuals& residuals,
                             double threshold) const {
  const int sample_size = problem_.shape().sample_size;
  const std::vector<int> inliers = residuals.rows(threshold);
  const int count = static_cast<int>(inliers.size());
  if (count < sample_size) return Status::no_consensus;
  if (data_.size() == sample_size) return Status::ok;

  // A refit pulls the model towards its supporters, by the share of their freedom that it takes.
  const double reach = threshold * std::sqrt(1.0 * count / std::max(1, count - sample_size));
  const int pairs = count > 100 ? 1 : 20'000;
  const double probability =
      std::max(uniform_chance(reach), chance_agreement(problem_, model, reach, pairs));
  const int needed = Chance{data_.size(), sample_size, probability}.votes_needed();
  const std::vector<int> votes = independent_rows(data_, inliers, frame_.spots(), needed + 8);
  // Repeats of one sample, and nothing else, are that sample.
  const bool only_a_sample = count == data_.size() && std::ssize(votes) == sample_size &&
                             problem_.shape().dimensions == 2 && data_.a().columns == 2;
  if (std::ssize(votes) < needed && !only_a_sample) return Status::no_consensus;
  if (recipe_.off_line == 0) return Status::ok;

  // Matches along a line fix only part of a model. The rest must stand out by themselves.
  const double width = std::max(2 * threshold, frame_.spots().b / 2);
  const Line line = dominant_line(data_, votes, width);
  const std::size_t votes_off = line.rows_off(data_, votes, width).size();
  if (votes_off + 2 >= votes.size() || votes_off >= static_cast<std::size_t>(needed))
    return Status::ok;
  const std::vector<int> off = line.rows_off(data_, inliers, width);
  const int others = data_.size() - count + static_cast<int>(off.size());
  const int needed_off =
      std::max(recipe_.off_line, Chance{others, recipe_.off_line, probability}.votes_needed());
  return std::ssize(independent_rows(data_, off, frame_.spots(), needed_off)) >= needed_off
             ? Status::ok
             : Status::degenerate;
}

std::vector<Parameters> Consensus::exact_solutions() const {
  if (data_.size() != problem_.shape().sample_size) return {};
  std::vector<int> samples;
  for (int row = 0; row < data_.size(); ++row) samples.insert(samples.end(), Problem::kBatch, row);
  std::vector<double> models;
  problem_.solve(samples, models);
  std::vector<Parameters> distinct;
  for (auto first = models.begin(); first != models.end(); first += problem_.shape().parameters) {
    Parameters model(first, first + problem_.shape().parameters);
    if (std::ranges::find(distinct, model) == distinct.end()) distinct.push_back(std::move(model));
  }
  return distinct;
}

Evidence Consensus::report(Fit& fit) const {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  const int rows = data_.input_rows();
  Evidence evidence;
  evidence.status = fit.status;
  evidence.inliers.resize(rows);
  evidence.residuals.assign(rows, kNone);
  evidence.skipped = data_.skipped();
  evidence.trials = fit.trials;
  evidence.budget_exhausted = fit.budget_exhausted;
  evidence.threshold = options_.threshold.value_or(fit.threshold * frame_.unit);
  if (!fit.ok()) return evidence;

  const bool sampled = data_.size() < rows - data_.skipped();
  const bool finer_than_floats = fit.noise.core < 4 * kLeastSigma * frame_.diagonal_b;
  if (options_.refine && (sampled || finer_than_floats)) {
    problem_.polish(fit.model, loss(fit), sampled ? 1 : 6);
  }
  evidence.sigma = options_.sigma.value_or(fit.noise.sigma * frame_.unit);
  problem_.measure(fit.model, frame_.unit, evidence.residuals);
  for (int row = 0; row < rows && data_.skipped() > 0; ++row) {
    if (!data_.finite(row)) evidence.residuals[row] = kNone;
  }
  std::ranges::transform(
      evidence.residuals, evidence.inliers.begin(),
      [limit = evidence.threshold](double residual) { return residual <= limit; });
  evidence.inlier_count = static_cast<int>(std::ranges::count(evidence.inliers, 1));
  return evidence;
}

}  // namespace tiepoint
