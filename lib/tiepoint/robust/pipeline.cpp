#include "tiepoint/robust/pipeline.h"

#include <algorithm>
#include <utility>

#include "tiepoint/ransac/statistics.h"
#include "tiepoint/robust/chance_test.h"

namespace tiepoint {

Pipeline::Pipeline(const Dataset& data, ProblemFactory model, const Background& background,
                   Plan plan, TrialBudget& budget)
    : model_(std::move(model)),
      problem_(model_(data)),
      background_(background),
      plan_(std::move(plan)),
      budget_(budget),
      gate_(chi_squared_gate(1, problem_->shape().dimensions, options().alpha)),
      threshold_(options().given_threshold(problem_->shape().dimensions)) {
  if (threshold_) *threshold_ /= background.unit;
}

Finding Pipeline::find() {
  constexpr int kRankingSaves = 16;  // The factor by which it shortens the budget. Tuned.
  const Problem::Shape& shape = problem_->shape();
  if (data().size() < (plan_.search ? shape.fitted_rows() : shape.sample_size)) {
    return {Status::too_few_points};
  }
  if (!(background_.extent > 0)) return {Status::degenerate};
  const int trials =
      budget_.allowance(plan_.max_trials / (data().ranking().empty() ? 1 : kRankingSaves));
  if (threshold_) return attempt(threshold_, trials);
  return scale_free() ? find_at_any_scale(trials) : find_from_first_threshold(trials);
}

Finding Pipeline::find_at_any_scale(int trials) {
  if (!options().needs_threshold()) return attempt({}, trials);
  budget_.hold(options().max_trials / 2);
  Finding fit = attempt({}, trials);
  budget_.hold(0);
  if (!fit.ok() || budget_.empty()) return fit;
  threshold_ = fit.threshold;
  fit = attempt(threshold_, trials);
  threshold_.reset();
  return fit;
}

Finding Pipeline::find_from_first_threshold(int trials) {
  // All tuned.
  constexpr int kFirstStage = 256;
  constexpr double kStageGrowth = 8;
  constexpr double kWidening = 4;
  constexpr int kSecondTryShorter = 4;
  const double first = first_threshold();
  const int before = budget_.spent();
  const auto spent = [&] { return budget_.spent() - before; };

  // At a threshold below the noise, inliers look scarce and a uniform search would never end. So it
  // runs in growing stages, each at the threshold that the one before found.
  const bool staged = data().ranking().empty();
  Finding fit = attempt(first, staged ? std::min(trials, kFirstStage) : trials);
  while (budget_.exhausted && spent() < trials) {
    const auto stage = static_cast<int>(std::min<double>(trials - spent(), kStageGrowth * spent()));
    fit = attempt(fit.ok() ? std::max(first, fit.threshold) : first, stage, fit.model);
  }

  // The matches may be far noisier than a detector's.
  const bool noisy = !staged && fit.ok() && fit.noise.core > first;
  if (budget_.empty() || !(noisy || fit.status == Status::no_consensus)) return fit;
  const bool exhausted = budget_.exhausted;
  Finding wider =
      attempt(noisy ? fit.threshold : kWidening * first,
              budget_.allowance(std::max(kFirstStage, spent() / kSecondTryShorter)), fit.model);
  if (wider.ok()) return wider;
  budget_.exhausted = exhausted;
  return fit;
}

/// Few matches leave little room for chance, and may well have been clicked, so their threshold
/// starts wider.
double Pipeline::first_threshold() const {
  if (threshold_) return *threshold_;
  // Until so many outliers are expected inside it, up to this share of the extent. Tuned.
  const double strays = on_lines() ? 0.3 : 0.02;
  const double widest = on_lines() ? 0.003 : 0.015;
  const double usual = plan_.threshold * background_.extent;
  const double room = strays / (data().size() * chance(usual));
  return std::clamp(usual * (on_lines() ? room : std::sqrt(room)), usual,
                    widest * background_.extent);
}

Finding Pipeline::attempt(std::optional<double> threshold, int trials, ParametersView start) {
  SearchResult found = plan_.search ? plan_.search(threshold) : search(threshold, trials, start);
  budget_.exhausted = found.budget_exhausted;
  if (found.best.model.empty()) {
    return {found.degenerate ? Status::degenerate : Status::no_consensus,
            {},
            {},
            threshold.value_or(0)};
  }
  Finding fit = sharpen(refit(std::move(found.best.model), found.best.support.threshold));
  fit.status = plan_.test ? plan_.test(*this, fit) : test_against_chance(fit);
  return fit;
}

SearchResult Pipeline::search(std::optional<double> threshold, int trials, ParametersView start) {
  // Where the best rows give no model, the ranking may mislead, but only a model with this many
  // inliers is worth a blind search. Tuned.
  constexpr double kFewestAgainstRanking = 40;
  // A contrario thresholds, as shares of the extent: close together where noise is common, and down
  // to what floats can tell.
  constexpr std::array kLevels = {0.4, 0.2, 0.08, 0.025, 6e-3, 1e-3, 2e-4, 3e-5};
  const Problem::Shape& shape = problem_->shape();
  const int rows = data().size();
  const auto chance_at = [&](double radius) {
    return chance_among(rows, shape.sample_size, shape.fitted_rows(), chance(radius));
  };
  SearchPlan plan{.min_trials = plan_.min_trials,
                  .max_trials = trials,
                  .check_trials = plan_.check_trials,
                  .fewest_inliers = std::max(plan_.least_share * rows, shape.sample_size + 1.0),
                  .fewest_sought = data().ranking().empty() ? 0 : kFewestAgainstRanking,
                  .optimize = refits() ? LocalOptimization::records : LocalOptimization::none};
  if (!threshold) {
    AContrarioScoring::Levels levels;
    std::ranges::transform(kLevels, levels.begin(), [&](double share) {
      const double radius = share * background_.extent;
      return AContrarioScoring::Level{radius, chance_at(radius)};
    });
    return budget_.search(*problem_, AContrarioScoring(levels, shape.sample_size), plan, start);
  }
  const double radius = std::max(*threshold, Dataset::kFinest);
  plan.fewest_inliers = std::min<double>(
      rows, std::max<double>(plan.fewest_inliers, chance_at(radius).votes_needed()));
  plan.trusted = [this](const Hypothesis& best, const Residuals& residuals) {
    const ChanceTest test{*problem_, background_, background_.spots, plan_.off_line};
    return test(best.model, residuals, best.support.threshold) == Status::ok;
  };
  return budget_.search(*problem_, scoring(radius), plan, start);
}

Finding Pipeline::refit(Parameters model, double window) const {
  // The consensus is stable once a round changes its size by no more than this share, and its noise
  // by four times that. Matches have a soft loss that needs few rounds. All tuned.
  const double tolerance = scale_free() ? 0.001 : 0.04;
  const int rounds = scale_free() ? 30 : 6;
  constexpr int kStepsOnLines = 12;

  Noise noise = noise_of(model, window);
  for (int round = 0; round < rounds && refits(); ++round) {
    Loss loss = noise.loss;
    // A model that was found in floats cannot meet a finer threshold yet.
    if (round == 0 && threshold_) loss.cutoff = std::max(loss.cutoff, window);
    if (scale_free()) {
      problem_->polish(model, loss, Extent::stored, 1);
      window = 2 * noise.sigma;
    } else {
      problem_->refit(model, loss, data().size(), on_lines() ? kStepsOnLines : 1);
    }
    const Noise before = std::exchange(noise, noise_of(model, window));
    if (std::abs(noise.inliers - before.inliers) <= tolerance * before.inliers &&
        std::abs(noise.core - before.core) <= 4 * tolerance * before.core) {
      break;
    }
  }
  return {Status::ok, std::move(model), noise, threshold_.value_or(gate_ * noise.sigma)};
}

Noise Pipeline::noise_of(ParametersView model, double window) const {
  // The most noise that is taken for a model's, for each dimension, as a share of the extent.
  constexpr double kMostSigma = 0.005;
  const Problem::Shape& shape = problem_->shape();
  const double least = background_.least_sigma(model);
  const double extent = background_.extent;
  Noise noise =
      scale_free()
          ? estimate_mixture(problem_->measure(model, Extent::stored, 1), shape, window / 2, least)
          : estimate_match_noise(Residuals(*problem_, model).squared(), window,
                                 {shape, data().size(), chance(1), extent, least,
                                  threshold_.value_or(kMostSigma * shape.dimensions * extent)});
  noise.loss.cutoff = threshold_.value_or(noise.loss.cutoff);
  return noise;
}

/// A threshold wide enough to find a model also admits compromises: between two near planes, or
/// with the near misses of a repeating pattern. An inner RANSAC that scores at the level of the
/// noise finds the model that fits sharply. The numbers are tuned.
Finding Pipeline::sharpen(Finding fit) const {
  constexpr int kRounds = 4;
  constexpr int kTrials = 48;
  constexpr int kEnoughRows = 400;
  constexpr double kNear = 8;  // In thresholds.
  constexpr double kClearGain = 1.01;
  // Noisy matches have more local optima, and are worth every round, unless the noise is plain
  // Gaussian and so holds no near misses: the core over the first threshold, and sigma over that.
  constexpr double kNoisy = 0.45;
  constexpr double kTailed = 1.1;
  if (scale_free() || !options().refine) return fit;
  const double first = first_threshold();
  if (fit.noise.core < plan_.loose * first) return fit;
  for (int round = 0; round < kRounds; ++round) {
    const double tight = std::min(2 * fit.noise.core, on_lines() ? fit.threshold : first / 2);
    const std::vector<int> near =
        Residuals(*problem_, fit.model).rows(kNear * fit.threshold, kEnoughRows);
    const double before = support(fit.model, tight).score;
    fit = inner_ransac(std::move(fit), near, tight, kTrials, round);
    const bool noisy =
        on_lines() && fit.noise.core > kNoisy * first && fit.noise.sigma > kTailed * fit.noise.core;
    if (!noisy && support(fit.model, tight).score < kClearGain * before) break;
  }
  return fit;
}

Finding Pipeline::inner_ransac(Finding fit, std::span<const int> rows, double threshold, int trials,
                               int round) const {
  const Dataset part = data().subset(rows);
  const SearchPlan plan{.seed = options().seed + 1 + round,
                        .min_trials = trials,
                        .max_trials = trials,
                        .optimize = LocalOptimization::every_batch};
  Parameters model =
      tiepoint::search(*model_(part), scoring(threshold), plan, fit.model).best.model;
  if (model.empty() || model == fit.model) return fit;
  return better(fit, refit(std::move(model), first_threshold()), threshold);
}

/// A consensus may stand out at its threshold, or only in its tight core.
Status Pipeline::test_against_chance(const Finding& fit) const {
  const Residuals residuals(*problem_, fit.model);
  Status status = Status::no_consensus;
  for (const double core : {HUGE_VAL, (scale_free() ? gate_ : 2) * fit.noise.core}) {
    const double threshold = std::max(Dataset::kFinest, std::min(core, fit.threshold));
    Spots spots = background_.spots;
    // Points of a cloud that the noise can tell apart are no repeats, however close they lie.
    if (scale_free()) spots = {std::min(spots.a, threshold), std::min(spots.b, threshold)};
    status =
        ChanceTest{*problem_, background_, spots, plan_.off_line}(fit.model, residuals, threshold);
    if (status != Status::no_consensus) break;
  }
  return status;
}

Finding Pipeline::polish(Finding fit) const {
  constexpr int kStepsToConverge = 20;
  constexpr double kNearRounding = 4;  // Times the least sigma.
  if (!fit.ok() || !options().refine) return fit;
  const bool sampled = data().size() < problem_->input_rows() - data().skipped();
  const bool limited_by_floats =
      !scale_free() && (data().size() == problem_->shape().sample_size ||
                        fit.noise.core < kNearRounding * background_.least_sigma(fit.model));
  if (sampled || limited_by_floats) {
    // From thousands of matches, one step under their soft loss goes nearly all the way.
    problem_->polish(fit.model, fit.noise.loss, Extent::input,
                     sampled && !scale_free() ? 1 : kStepsToConverge);
  }
  return fit;
}

double Pipeline::chance(double radius) const {
  return background_.chance(radius, problem_->shape().dimensions);
}

ThresholdScoring Pipeline::scoring(double threshold) const {
  return {options().score, threshold, problem_->shape().dimensions, options().alpha,
          background_.extent};
}

Support Pipeline::support(ParametersView model, double threshold) const {
  return scoring(threshold).evaluate(Residuals(*problem_, model).squared(), data());
}

Dataset Pipeline::inliers(const Finding& fit, int most) const {
  const double threshold = std::max(Dataset::kFinest, fit.threshold);
  return data().subset(Residuals(*problem_, fit.model).rows(threshold, most));
}

Finding Pipeline::better(const Finding& first, const Finding& second, double threshold) const {
  return support(second.model, threshold).score > support(first.model, threshold).score ? second
                                                                                        : first;
}

std::vector<Parameters> Pipeline::exact_solutions() const {
  if (data().size() != problem_->shape().sample_size) return {};
  std::vector<int> samples;
  for (int row = 0; row < data().size(); ++row) samples.insert(samples.end(), Problem::kBatch, row);
  std::vector<Parameters> distinct;
  for (Parameters& model : problem_->models_of(samples)) {
    if (std::ranges::find(distinct, model) == distinct.end()) distinct.push_back(std::move(model));
  }
  return distinct;
}

Evidence report(const Problem& problem, const Finding& fit, const TrialBudget& budget,
                double unit) {
  const RansacOptions& options = budget.options();
  Evidence evidence;
  evidence.status = fit.status;
  evidence.trials = budget.spent();
  evidence.budget_exhausted = budget.exhausted;
  evidence.threshold = options.threshold.value_or(fit.threshold * unit);
  evidence.inliers.resize(problem.input_rows());
  if (!fit.ok()) {
    evidence.residuals.assign(problem.input_rows(), std::nan(""));
    evidence.skipped = problem.skipped();
    return evidence;
  }
  evidence.sigma = options.sigma.value_or(fit.noise.sigma * unit);
  evidence.residuals = problem.measure(fit.model, Extent::input, unit);
  const Marked marked =
      mark_inliers(evidence.residuals, evidence.threshold, evidence.inliers.data());
  evidence.inlier_count = marked.inliers;
  evidence.skipped = marked.not_a_number;
  return evidence;
}

}  // namespace tiepoint
