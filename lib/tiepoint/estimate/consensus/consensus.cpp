#include "tiepoint/estimate/consensus/consensus.h"

#include <algorithm>
#include <cmath>

#include "tiepoint/estimate/rows.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint {
namespace {

/// The diagonal of a 4:3 image whose points reach 1 from its middle.
constexpr double kDiagonalPerReach = 2.5;

// Bounds on the noise, as shares of the diagonal. The least keeps exact data that were rounded to
// float or to two decimals. The most is for each dimension of the residual.
constexpr double kLeastSigma = 5e-6;
constexpr double kMostSigma = 0.005;

/// Where the best matches give no model, the ranking may mislead, but only a model with this many
/// inliers is worth a blind search.
constexpr double kFewestAgainstRanking = 40;

/// Whether a model in the side's own units can be written in doubles without overflow.
bool in_range(const Side& side) {
  constexpr double kMost = 1e50;
  return side.scale < kMost && side.scale > 1 / kMost &&
         std::ranges::all_of(side.centre, [](double value) { return std::abs(value) < kMost; });
}

}  // namespace

Frame Frame::of(const Dataset& data, const Hints& hints, double unit_a, double unit_b) {
  const auto diagonal = [](const Side& side, std::optional<Size> size, double unit) {
    if (side.columns != 2) return 0.0;
    return size ? size->diagonal() / unit : kDiagonalPerReach * side.reach;
  };
  return {unit_b, diagonal(data.a(), hints.size_a, unit_a),
          diagonal(data.b(), hints.size_b, unit_b)};
}

Consensus::Consensus(const Dataset& data, MakeProblem make_problem, const Frame& frame,
                     const Recipe& recipe, const RansacOptions& options)
    : make_problem_(std::move(make_problem)),
      problem_(make_problem_(data)),
      data_(data),
      frame_(frame),
      recipe_(recipe),
      options_(options),
      gate_(chi_squared_gate(1, problem_->shape().dimensions, options.alpha)),
      given_threshold_(options.given_threshold(problem_->shape().dimensions)) {
  if (given_threshold_) *given_threshold_ /= frame.unit;
}

Finding Consensus::find() const {
  if (data_.size() < problem_->shape().sample_size) return {Status::too_few_points};
  if (!in_range(data_.a()) || !in_range(data_.b())) return {Status::degenerate};
  const bool ranked = !data_.ranking().empty();
  const int budget = options_.max_trials > 0
                         ? options_.max_trials
                         : std::max(options_.min_trials, recipe_.max_trials * (ranked ? 1 : 16));
  const double threshold = starting_threshold();

  // At a threshold below the noise, inliers look scarce and a uniform search would never end. So it
  // runs in growing stages, each at the threshold that the one before found.
  const bool staged = !ranked && !given_threshold_;
  Finding fit = attempt(threshold,
                        staged ? std::min(budget, std::max(256, options_.min_trials)) : budget, {});
  while (fit.budget_exhausted && fit.trials < budget) {
    const auto trials = static_cast<int>(std::min<double>(budget - fit.trials, 8.0 * fit.trials));
    fit = attempt(fit.ok() ? std::max(threshold, fit.threshold) : threshold, trials, fit);
  }

  // The matches may be far noisier than a detector's.
  const bool noisy = !staged && fit.ok() && fit.noise.core > threshold;
  const int left = options_.max_trials > 0 ? budget - fit.trials : std::max(256, fit.trials / 4);
  if (given_threshold_ || left <= 0 || !(noisy || fit.status == Status::no_consensus)) return fit;
  Finding wider = attempt(noisy ? fit.threshold : 4 * threshold, left, fit);
  fit.trials = wider.trials;
  return wider.ok() ? wider : fit;
}

/// Few matches leave little room for chance, and may well have been clicked, so their threshold
/// starts wider.
double Consensus::starting_threshold() const {
  if (given_threshold_) return *given_threshold_;
  const double usual = recipe_.threshold * frame_.diagonal_b;
  const double room = (on_lines() ? 0.3 : 0.02) / (data_.size() * uniform_chance(usual));
  return std::clamp(usual * (on_lines() ? room : std::sqrt(room)), usual,
                    (on_lines() ? 0.003 : 0.015) * frame_.diagonal_b);
}

Finding Consensus::attempt(double threshold, int max_trials, const Finding& earlier) const {
  const Chance chance{data_.size(), problem_->shape().sample_size, uniform_chance(threshold)};
  const SearchPlan plan{
      .confidence = options_.confidence,
      .seed = options_.seed + earlier.trials,
      .min_trials = std::min(max_trials, std::max(options_.min_trials, recipe_.min_trials)),
      .max_trials = max_trials,
      .check_trials = recipe_.check_trials,
      .fewest_inliers = 1.0 * std::min(data_.size(), chance.votes_needed()),
      .fewest_sought = data_.ranking().empty() ? 0 : kFewestAgainstRanking,
      .optimize = options_.refine,
      .trusted = [this](const Hypothesis& best, const Residuals& residuals) {
        return verdict_at(best.model, residuals, best.rating.threshold) == Status::ok;
      }};
  SearchResult found = search(*problem_, judge(threshold), plan, earlier.model);
  Finding fit{found.degenerate ? Status::degenerate : Status::no_consensus,
              std::move(found.best.model),
              {},
              threshold,
              earlier.trials + found.trials,
              found.budget_exhausted};
  if (fit.model.empty()) return fit;
  fit = settle(std::move(fit));
  if (options_.refine) fit = sharpen(std::move(fit), starting_threshold());
  fit.status = verdict(fit);
  return fit;
}

/// A threshold wide enough to find a model also admits compromises: between two near planes, or
/// with the near misses of a repeating pattern. Fresh starts among the inliers, judged at the level
/// of their noise, find the model that fits sharply.
Finding Consensus::sharpen(Finding fit, double threshold) const {
  constexpr int kRounds = 4;
  constexpr int kTrials = 48;
  constexpr int kEnoughRows = 400;
  if (fit.noise.core < recipe_.loose * threshold) return fit;
  for (int round = 0; round < kRounds && fit.noise.inliers >= 4 * problem_->shape().sample_size;
       ++round) {
    const double tight = std::min(2 * fit.noise.core, on_lines() ? fit.threshold : threshold / 2);
    const std::vector<int> near =
        Residuals(*problem_, fit.model).rows(8 * fit.threshold, kEnoughRows);
    const double before = rate(fit.model, tight).merit;
    fit = restart(std::move(fit), near, tight, kTrials, round);
    // Noisy matches have more local optima, and are worth every round, unless the noise is plain
    // Gaussian and so holds no near misses.
    const bool noisy =
        on_lines() && fit.noise.core > 0.45 * threshold && fit.noise.sigma > 1.1 * fit.noise.core;
    if (!noisy && rate(fit.model, tight).merit < 1.01 * before) break;
  }
  return fit;
}

Finding Consensus::restart(Finding fit, std::span<const int> rows, double threshold, int trials,
                           int round) const {
  if (std::ssize(rows) < problem_->shape().sample_size) return fit;
  const Dataset part = data_.subset(rows);
  const SearchPlan plan{.seed = options_.seed + 1 + round,
                        .min_trials = trials,
                        .max_trials = trials,
                        .restart = true};
  Finding other = fit;
  other.model = search(*make_problem_(part), judge(threshold), plan, fit.model).best.model;
  if (other.model == fit.model) return fit;
  other.threshold = starting_threshold();
  return better(fit, settle(std::move(other)), threshold);
}

Finding Consensus::settle(Finding fit) const {
  constexpr int kRounds = 6;
  const Problem::Shape& shape = problem_->shape();
  const NoiseModel noise_model{
      shape.dimensions,
      shape.freedoms,
      data_.size(),
      uniform_chance(1),
      kLeastSigma * frame_.diagonal_b,
      given_threshold_ ? *given_threshold_ : kMostSigma * shape.dimensions * frame_.diagonal_b};
  Residuals residuals(*problem_);
  const double window = fit.threshold;
  const auto update_noise = [&] {
    fit.noise = estimate_noise(residuals.update(fit.model), window, noise_model);
    fit.threshold = given_threshold_.value_or(gate_ * fit.noise.sigma);
  };
  update_noise();
  for (int round = 0; round < kRounds && options_.refine; ++round) {
    const Noise before = fit.noise;
    problem_->refit(fit.model, loss(fit), data_.size(), on_lines() ? 12 : 1);
    update_noise();
    if (std::abs(fit.noise.inliers - before.inliers) <= before.inliers / 25 &&
        std::abs(fit.noise.core - before.core) <= 0.15 * before.core) {
      break;
    }
  }
  return fit;
}

/// Detectors' errors have a sharp core and heavy tails, which a narrow loss fits best. Where the
/// RMS shows no such tails, a wide one wastes less of the data.
Loss Consensus::loss(const Finding& fit) const {
  const Noise& noise = fit.noise;
  const double gaussian = std::clamp((1.12 - noise.sigma / noise.core) / 0.15, 0.0, 1.0);
  double scale = (2 + 3 * gaussian) * noise.core * (1 + 10.0 / std::max(1, noise.inliers));
  // What is left of very precise matches is the lens, which a map should average over the image.
  if (!on_lines()) scale = std::max(scale, std::min(6 * noise.core, 5e-4 * frame_.diagonal_b));
  return {scale, given_threshold_.value_or(std::max(2 * scale, 4 * noise.sigma))};
}

ThresholdJudge Consensus::judge(double threshold) const {
  return {options_.score, threshold, problem_->shape().dimensions, options_.alpha,
          frame_.diagonal_b};
}

Finding Consensus::better(const Finding& first, const Finding& second, double threshold) const {
  return rate(second.model, threshold).merit > rate(first.model, threshold).merit ? second : first;
}

Rating Consensus::rate(ParametersView model, double threshold) const {
  return judge(threshold).rate(Residuals(*problem_, model).squared(), data_);
}

double Consensus::uniform_chance(double threshold) const {
  // The area of a band or a disc, over that of the region that holds the points.
  const double share = threshold / std::min(frame_.diagonal_b, kDiagonalPerReach * data_.b().reach);
  return on_lines() ? 4.4 * share : 6.5 * share * share;
}

std::vector<Parameters> Consensus::exact_solutions() const {
  if (data_.size() != problem_->shape().sample_size) return {};
  std::vector<int> samples;
  for (int row = 0; row < data_.size(); ++row) samples.insert(samples.end(), Problem::kBatch, row);
  std::vector<double> models;
  problem_->solve(samples, models);
  std::vector<Parameters> distinct;
  for (auto first = models.begin(); first != models.end(); first += problem_->shape().parameters) {
    Parameters model(first, first + problem_->shape().parameters);
    if (std::ranges::find(distinct, model) == distinct.end()) distinct.push_back(std::move(model));
  }
  return distinct;
}

Evidence Consensus::report(Finding& fit) const {
  const int rows = data_.input_rows();
  Evidence evidence;
  evidence.status = fit.status;
  evidence.clear_rows(rows);
  evidence.skipped = data_.skipped();
  evidence.trials = fit.trials;
  evidence.budget_exhausted = fit.budget_exhausted;
  evidence.threshold = options_.threshold.value_or(fit.threshold * frame_.unit);
  if (!fit.ok()) return evidence;

  const bool sampled = data_.size() < rows - data_.skipped();
  const bool finer_than_floats = data_.size() == problem_->shape().sample_size ||
                                 fit.noise.core < 4 * kLeastSigma * frame_.diagonal_b;
  if (options_.refine && (sampled || finer_than_floats)) {
    problem_->polish(fit.model, loss(fit), sampled ? 1 : 20);
  }
  evidence.sigma = options_.sigma.value_or(fit.noise.sigma * frame_.unit);
  measure_rows(*problem_, fit.model, frame_.unit, evidence);
  return evidence;
}

}  // namespace tiepoint
