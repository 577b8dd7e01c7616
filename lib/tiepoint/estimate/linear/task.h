#pragma once

#include "tiepoint/estimate/linear.h"
#include "tiepoint/estimate/linear/sample.h"
#include "tiepoint/robust/pipeline.h"

// What a table brings to the pipeline: its own search, and its own test.

namespace tiepoint {

/// One linear fit that is to be made.
struct LinearTask {
  Rows rows;
  Distance distance;
  const FitOptions& options;
  const std::optional<Facing>& facing;

  /// Whether `facing` allows a normal, of any length.
  bool allows(const Eigen::VectorXd& normal) const;
  /// A hyperplane through `point` to take the first moments about.
  PointNormal level_plane(const Eigen::VectorXd& point) const;
};

/// Both kinds of linear fit.
Fit<PointNormal> fit_linear(const LinearTask& task);

/// Some rows of a sample, with their weights.
struct Subset {
  Matrix rows;
  std::vector<double> weights;

  Subset pick(std::span<const int> kept) const;
  /// The rows whose residual is within `threshold`.
  Subset near(const PointNormal& plane, double threshold) const;
  Moments moments(const LinearTask& task) const;
};

/// The Kolmogorov-Smirnov test, on a few bins, of whether the residuals are Gaussian noise.
bool looks_gaussian(const Matrix& rows, const PointNormal& plane, double sigma);

/// The most samples that are worth drawing from so many rows.
int affordable_trials(int rows, int sample_size);

/// The share of minimal samples that determine a model.
double share_of_sound_samples(const Subset& subset, const LinearTask& task);

// Both searches give a model in the data's units, which has votes only if it stands out from the
// other rows by more than chance. `start` is a hyperplane to beat.

/// The rows are whitened, and a band is looked for that holds more of them than a Gaussian cloud
/// would. The search then goes on within that band, until the rows show no more structure. The
/// model is their least-squares fit, and the threshold twice their spread.
SearchResult search_any_scale(Subset subset, const LinearTask& task, TrialBudget& budget,
                              const PointNormal* start);

/// Searches with the score of the options.
SearchResult search_at_threshold(const Subset& subset, const LinearTask& task, TrialBudget& budget,
                                 double threshold, const PointNormal* start);

/// Whether `fit` is an answer for the rows. Unless its consensus `stands_out` from the other rows,
/// it has to explain most of them by more than chance. A hyperplane also has to be thin beside its
/// extent; one whose inliers lie in fewer dimensions is degenerate.
Status test_linear_fit(const Subset& subset, const LinearTask& task, const Finding& fit,
                       int freedoms, bool stands_out);

}  // namespace tiepoint
