#pragma once

#include "tiepoint/estimate/estimate.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/noise.h"
#include "tiepoint/ransac/search.h"
#include "tiepoint/ransac/significance.h"

namespace tiepoint {

/// The images that a dataset's points lie in. Lengths are normalised.
struct Frame {
  /// Input units to a normalised unit of residuals.
  double unit;
  /// Of each image, or of the spread of the points where its size is unknown. 0 if a is no image.
  double diagonal_a;
  double diagonal_b;

  /// `unit_a` and `unit_b` are the pixels to a normalised unit of each side.
  static Frame of(const Dataset& data, const Hints& hints, double unit_a, double unit_b);

  /// Points closer than this count as one.
  Spots spots() const { return {0.004 * diagonal_a, 0.004 * diagonal_b}; }
};

/// How a kind of model is best searched for.
struct Recipe {
  /// The threshold of the search, as a share of the image's diagonal.
  double threshold;
  int min_trials;
  /// See `SearchPlan`.
  int check_trials;
  /// The budget where matches are ranked. It is far larger where they are not.
  int max_trials;
  /// The matches off a line that a model needs beside those on it; 0 if a line is enough.
  int off_line;
  /// A fit whose noise is above this share of the threshold may be a compromise, and is searched
  /// again.
  double loose;
};

/// A model and its consensus, in normalised units.
struct Finding {
  Status status = Status::no_consensus;
  Parameters model = {};
  Noise noise = {};
  double threshold = 0;
  int trials = 0;
  bool budget_exhausted = false;

  bool ok() const { return status == Status::ok; }
};

/// The stages that every estimator of image geometry shares: search, settle, check, report.
class Consensus {
 public:
  using MakeProblem = std::function<std::unique_ptr<Problem>(const Dataset&)>;

  Consensus(const Dataset& data, MakeProblem make_problem, const Frame& frame, const Recipe& recipe,
            const RansacOptions& options);

  const Problem& problem() const { return *problem_; }
  const Frame& frame() const { return frame_; }
  const RansacOptions& options() const { return options_; }

  /// Searches, settles and checks.
  Finding find() const;

  /// Refits the model and estimates its noise in turn, until the consensus is stable.
  Finding settle(Finding fit) const;

  /// Looks for a better fit, at `threshold`, from fresh samples of the given stored rows. Each
  /// `round` draws other samples.
  Finding restart(Finding fit, std::span<const int> rows, double threshold, int trials,
                  int round) const;

  /// Whichever fit scores higher at `threshold`.
  Finding better(const Finding& first, const Finding& second, double threshold) const;

  /// The loss that suits the noise of a fit.
  Loss loss(const Finding& fit) const;

  /// The rating of a model under the chosen score.
  Rating rate(ParametersView model, double threshold) const;
  ThresholdJudge judge(double threshold) const;

  /// The chance that a random match lies within `threshold` of a model.
  double uniform_chance(double threshold) const;

  /// The distinct models through a dataset of exactly one sample; none for a larger dataset.
  std::vector<Parameters> exact_solutions() const;

  /// Polishes the model on all input rows where that gains anything, and measures them all.
  Evidence report(Finding& fit) const;

 private:
  /// Whether the model confines a match to a line, rather than to a point.
  bool on_lines() const { return problem_->shape().dimensions == 1; }
  double starting_threshold() const;
  Finding attempt(double threshold, int max_trials, const Finding& earlier) const;
  Finding sharpen(Finding fit, double threshold) const;

  Status verdict(const Finding& fit) const;
  Status verdict_at(ParametersView model, const Residuals& residuals, double threshold) const;

  MakeProblem make_problem_;
  std::unique_ptr<Problem> problem_;
  const Dataset& data_;
  Frame frame_;
  Recipe recipe_;
  const RansacOptions& options_;
  /// The gate for a sigma of 1.
  double gate_;
  std::optional<double> given_threshold_;
};

/// The public result of a fit. `convert` turns its parameters into a model.
template <class Convert>
auto conclude(const Consensus& consensus, Finding fit, Convert convert) {
  Estimate<decltype(convert(fit.model))> estimate{consensus.report(fit), std::nullopt};
  if (estimate.ok()) estimate.model = convert(fit.model);
  return estimate;
}

}  // namespace tiepoint
