#pragma once

#include <cmath>
#include <optional>

#include "tiepoint/core/evidence.h"
#include "tiepoint/robust/background.h"
#include "tiepoint/robust/budget.h"
#include "tiepoint/robust/noise.h"

namespace tiepoint {

/// A model and its consensus, in the dataset's normalised units.
struct Finding {
  Status status = Status::no_consensus;
  Parameters model = {};
  Noise noise = {};
  /// The largest residual of an inlier.
  double threshold = 0;

  bool ok() const { return status == Status::ok; }
};

class Pipeline;

/// How a kind of model is best found.
struct Plan {
  /// Where the noise follows the extent, as a detector's follows the size of the image: the first
  /// threshold, as a share of it. 0 for data of any scale, which are scored a contrario.
  double threshold = 0;
  /// See `SearchPlan`.
  int min_trials = 0;
  int check_trials = 0;
  /// The budget where rows are not ranked.
  int max_trials = 0;
  /// The search need not go on until it would find a model with a smaller share of the rows.
  double least_share = 0;
  /// See `ChanceTest`.
  int off_line = 0;
  /// A fit whose noise is above this share of the first threshold may be a compromise between two
  /// models, and gets an inner RANSAC.
  double loose = HUGE_VAL;

  /// If set, these take the place of the pipeline's own stage. A search without a threshold finds
  /// one, and returns it in the support. A test may call `test_against_chance`.
  std::function<SearchResult(std::optional<double> threshold)> search = {};
  std::function<Status(const Pipeline&, const Finding&)> test = {};
};

/// The one way from rows to an estimate: search, refit until the consensus is stable, test, report.
/// What it is given must outlive it.
class Pipeline {
 public:
  Pipeline(const Dataset& data, ProblemFactory model, const Background& background, Plan plan,
           TrialBudget& budget);

  const Problem& problem() const { return *problem_; }
  const Dataset& data() const { return problem_->data(); }
  const Background& background() const { return background_; }
  const RansacOptions& options() const { return budget_.options(); }

  /// Searches, refits and tests.
  Finding find();

  /// Estimates the noise and refits in turn, from the rows within `window`. The result is untested,
  /// and counts as `ok`.
  Finding refit(Parameters model, double window) const;
  Status test_against_chance(const Finding& fit) const;

  /// Refits to all input rows in double precision, where that gains anything.
  Finding polish(Finding fit) const;

  /// Polishes and reports. `convert` turns the parameters into the public model.
  template <class Convert>
  auto conclude(Finding fit, Convert convert) const;

  // The rest is for weighing rivals.

  /// Inner RANSAC (Chum, Matas and Kittler 2003): looks for a better fit, at `threshold`, from
  /// fresh samples of the given stored rows. Each `round` draws other samples. They are few, and
  /// are not counted as trials.
  Finding inner_ransac(Finding fit, std::span<const int> rows, double threshold, int trials,
                       int round = 0) const;

  /// Those of the stored rows, up to `most`, that are within a fit's threshold.
  Dataset inliers(const Finding& fit, int most = std::numeric_limits<int>::max()) const;

  /// Whichever fit scores higher at `threshold`.
  Finding better(const Finding& first, const Finding& second, double threshold) const;
  Support support(ParametersView model, double threshold) const;
  ThresholdScoring scoring(double threshold) const;

  /// The distinct models through a dataset of exactly one sample; none for a larger dataset.
  std::vector<Parameters> exact_solutions() const;

 private:
  bool scale_free() const { return plan_.threshold == 0; }
  /// Whether the model confines a match to a line, rather than to a point.
  bool on_lines() const { return problem_->shape().dimensions == 1; }
  /// Without a scale, the noise can be told only from a refitted model.
  bool refits() const { return options().refine || (scale_free() && !threshold_); }
  double chance(double radius) const;
  double first_threshold() const;

  Finding find_from_first_threshold(int trials);
  Finding find_at_any_scale(int trials);
  Finding attempt(std::optional<double> threshold, int trials, ParametersView start = {});
  SearchResult search(std::optional<double> threshold, int trials, ParametersView start);
  Noise noise_of(ParametersView model, double window) const;
  Finding sharpen(Finding fit) const;

  ProblemFactory model_;
  std::unique_ptr<Problem> problem_;
  const Background& background_;
  Plan plan_;
  TrialBudget& budget_;
  /// The threshold for a sigma of 1.
  double gate_;
  /// A threshold that is not to follow the noise.
  std::optional<double> threshold_;
};

/// Measures every input row under a finding, in input units of which `unit` make a normalised one.
Evidence report(const Problem& problem, const Finding& fit, const TrialBudget& budget, double unit);

template <class Convert>
auto Pipeline::conclude(Finding fit, Convert convert) const {
  fit = polish(std::move(fit));
  Estimate<decltype(convert(fit.model))> estimate{report(*problem_, fit, budget_, background_.unit),
                                                  std::nullopt};
  if (estimate.ok()) estimate.model = convert(fit.model);
  return estimate;
}

}  // namespace tiepoint
