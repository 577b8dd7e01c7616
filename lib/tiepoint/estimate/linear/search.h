#pragma once

#include "tiepoint/estimate/linear.h"
#include "tiepoint/estimate/linear/sample.h"

namespace tiepoint {

/// One linear fit that is to be made.
struct LinearTask {
  Rows rows;
  Distance distance;
  const FitOptions& options;
  const std::optional<Facing>& facing;

  /// Whether `facing` allows a normal, of any length.
  bool allows(const Eigen::VectorXd& normal) const;
  /// Whether so many trials use up a `max_trials` that was given.
  bool spent(int trials) const {
    return options.ransac.max_trials > 0 && trials >= options.ransac.max_trials;
  }
  /// A flat through `point` to take the first moments about.
  Flat level_flat(const Eigen::VectorXd& point) const;
};

/// Some rows of a sample, with their weights.
struct Subset {
  Matrix rows;
  std::vector<double> weights;

  /// The rows whose residual is within `threshold`, or those whose residual is beyond it.
  Subset near(const Flat& flat, double threshold, bool within = true) const;
  Moments moments(const LinearTask& task) const;
};

/// A flat, and what the search knows about it.
struct Candidate {
  Flat flat;
  /// A first guess of the noise.
  double sigma = 0;
  /// Whether its consensus stands out from the other rows by more than chance.
  bool stands_out = false;
  int trials = 0;
  bool budget_exhausted = false;
};

/// Kolmogorov's test, on a few bins, of whether the residuals are Gaussian with that deviation.
bool looks_gaussian(const Matrix& rows, const Flat& fit, double sigma);

/// The most samples that are worth drawing from so many rows, unless the options say.
int affordable_trials(int rows, int sample_size, const RansacOptions& options);

/// The share of minimal samples that determine a model.
double share_of_sound_samples(const Subset& subset, const LinearTask& task);

/// Searches without a threshold. The rows are whitened, and a band is looked for that holds more of
/// them than a Gaussian cloud would. The search then goes on within that band, until the rows show
/// no more structure; the candidate is their least-squares fit. `start` is a flat to beat.
Candidate search_any_scale(Subset subset, const LinearTask& task, const Flat* start);

/// Searches with the score of the options, at a given threshold. The flat is empty if none is
/// found.
Candidate search_at_threshold(const Subset& subset, const LinearTask& task, double threshold,
                              const Flat* start);

}  // namespace tiepoint
