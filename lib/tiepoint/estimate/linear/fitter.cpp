#include "tiepoint/estimate/linear/fitter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tiepoint/estimate/linear/verdict.h"
#include "tiepoint/ransac/statistics.h"
#include "tiepoint/refine/reweight.h"

namespace tiepoint {
namespace {

class FlatFitter {
 public:
  explicit FlatFitter(const LinearTask& task)
      : task_(task),
        options_(task.options.ransac),
        threads_(task.options.threads),
        sample_(task.rows, task.distance, options_.seed),
        gate_(chi_squared_gate(1, 1, options_.alpha)),
        threshold_(options_.given_threshold(1)) {
    if (threshold_) known_sigma_ = options_.sigma.value_or(*threshold_ / gate_);
    fit_.method = task.options.method;
  }

  Fit<Flat> run() {
    fit_.status = check_design();
    if (fit_.ok()) {
      const bool samples = fit_.method == Method::ransac || fit_.method == Method::em;
      samples ? fit_by_consensus() : fit_by_loss();
    }
    if (fit_.ok() && !(flat_.normal.allFinite() && std::isfinite(fit_.sigma))) {
      fit_.status = Status::degenerate;
    }
    if (fit_.ok() && !task_.allows(flat_.normal)) fit_.status = Status::no_consensus;
    if (fit_.ok() && task_.options.method == Method::em) fit_mixture();
    label();
    return std::move(fit_);
  }

 private:
  /// Whether the rows could determine a flat at all.
  Status check_design() {
    const int columns = task_.rows.columns;
    if (sample_.finite < columns) return Status::too_few_points;
    const bool vertical = task_.distance == Distance::vertical;
    const auto rank_of = [&](const Moments& moments) {
      return static_cast<int>(whitener(moments, columns - vertical).cols());
    };
    const Flat level = task_.level_flat(sample_.centre);
    int rank = rank_of(moments({sample_.rows}, level, {sample_.weights}));
    if (vertical && rank < columns - 1 && !sample_.complete) {
      const int sampled = std::exchange(rank, rank_of(moments(task_.rows, level, {}, threads_)));
      sample_lacks_rank_ = sampled < rank;
      rank = std::max(rank, sampled);
    }
    freedoms_ = vertical ? rank + 1 : columns;
    return rank < (vertical ? 1 : columns - 1) ? Status::degenerate : Status::ok;
  }

  /// The fit of `rows` by weights, which starts from `flat_` and keeps it up to date.
  WeightedFit weighted_fit(const Rows& rows, const Weighting& prior) {
    WeightedFit fit{std::vector<double>(rows.count),
                    [=, this](std::span<double> weights, std::span<double> residuals) {
                      for (std::size_t i = 0; i < prior.weights.size(); ++i) {
                        weights[i] *= prior.weights[i];
                      }
                      const Weighting weighting{.weights = weights, .excluded = prior.excluded};
                      flat_ =
                          least_squares(moments(rows, flat_, weighting, threads_), task_.distance);
                      signed_residuals(rows, flat_, residuals, threads_);
                    },
                    freedoms_, sample_.least_sigma(flat_.normal)};
    signed_residuals(rows, flat_, fit.residuals, threads_);
    return fit;
  }

  /// Least squares from nothing; the second pass wins back the digits that the first one lost.
  Moments fit_all(const Rows& rows, const Weighting& weighting) {
    flat_ = task_.level_flat(sample_.centre);
    flat_ = least_squares(moments(rows, flat_, weighting, threads_), task_.distance);
    Moments all = moments(rows, flat_, weighting, threads_);
    flat_ = least_squares(all, task_.distance);
    return all;
  }

  void fit_by_loss() {
    const Moments all = fit_all(task_.rows, {});
    if (!all.covariance.allFinite()) fit_.status = Status::degenerate;
    if (fit_.method == Method::least_squares) {
      const double variance = all.covariance(all.columns(), all.columns());
      fit_.sigma =
          std::max(sample_.least_sigma(flat_.normal),
                   std::sqrt(variance * all.weight / std::max(1.0, all.weight - freedoms_)));
      return;
    }
    WeightedFit fit = weighted_fit(task_.rows, {});
    const RobustLoss loss = fit_.method == Method::huber ? RobustLoss::huber : RobustLoss::cauchy;
    fit_.sigma = reweight(fit, loss);
  }

  void fit_mixture() {
    WeightedFit fit = weighted_fit(task_.rows, {.excluded = &excluded_});
    Memberships found =
        maximize_mixture(fit, known_sigma_.value_or(fit_.sigma), known_sigma_.has_value());
    fit_.method = Method::em;
    fit_.sigma = found.sigma;
    fit_.probabilities = std::move(found.probabilities);
  }

  void fit_by_consensus() {
    const std::optional<Flat> reweighted = reweight_if_sampling_is_hard();
    const Flat* const start = reweighted ? &*reweighted : nullptr;
    if (!fit_.note.empty()) {
      fit_.method = Method::cauchy;
      return conclude({flat_, fit_.sigma}, sample_.size());
    }
    // A value that stands in for missing ones is the answer only if nothing else is.
    fit_.status = Status::no_consensus;
    if (sample_.filled_in > 0) search_first(sample_.size() - sample_.filled_in, start);
    if (!fit_.ok()) search_first(sample_.size(), start);
  }

  Subset first_rows(const Matrix& rows, int count) const {
    return {rows.topRows(count), {sample_.weights.begin(), sample_.weights.begin() + count}};
  }

  /// Where clean samples of full rank may be too rare, fits by reweighting. If that fit shows that
  /// they are, notes why; if not, it is still a good start for the search.
  std::optional<Flat> reweight_if_sampling_is_hard() {
    const int affordable = affordable_trials(sample_.size(), freedoms_, {});
    const bool too_large = required_trials(0.5, freedoms_, options_.confidence) > affordable;
    const double sound =
        sample_lacks_rank_ ? 0
        : freedoms_ > 2 && task_.distance == Distance::vertical
            ? share_of_sound_samples(first_rows(sample_.rows, sample_.size()), task_)
            : 1;
    if (sample_.size() <= freedoms_ + 1 || (!too_large && sound > 0.3)) return {};

    // Rare columns need every row that has them.
    const bool all = sound == 0 && !sample_.complete;
    const Rows rows = all ? task_.rows : Rows(sample_.rows);
    const Weighting prior = all ? Weighting() : Weighting{sample_.weights};
    fit_all(rows, prior);
    WeightedFit fit = weighted_fit(rows, prior);
    fit.tolerance = 0.02;  // The refit to the inliers follows.
    reweight(fit, RobustLoss::huber);
    fit_.sigma = reweight(fit, RobustLoss::cauchy);

    const auto count = [&](double limit) {
      return static_cast<double>(
          std::ranges::count_if(fit.residuals, [&](double r) { return std::abs(r) <= limit; }));
    };
    const double share = count(3.5 * fit_.sigma) / count(std::numeric_limits<double>::max());
    const double needed = required_trials(share, freedoms_, options_.confidence);
    if (sound == 0) {
      fit_.note = fmt::format(
          "samples of {0} rows do not reach the rank of the columns, which is {0} "
          "with the intercept, so the fit was reweighted instead",
          freedoms_);
    } else if (needed > sound * affordable) {
      fit_.note = fmt::format(
          "sampling {} rows at a time with {:.0f}% inliers would take {:.2g} "
          "trials, so the fit was reweighted instead",
          freedoms_, 100 * share, needed / sound);
    }
    return flat_;
  }

  /// Searches the first `count` rows of the sample.
  void search_first(int count, const Flat* start) {
    if (!threshold_) {
      Subset subset = first_rows(sample_.spread_out, count);
      // A dense clump draws bands through it that are no flats. Look on without it.
      constexpr int kAttempts = 3;
      for (int attempt = 0; attempt < kAttempts && subset.rows.rows() >= freedoms_; ++attempt) {
        const Candidate candidate = search_any_scale(subset, task_, start);
        conclude(candidate, count);
        if (fit_.ok() || !candidate.stands_out || task_.spent(fit_.trials)) break;
        subset = subset.near(candidate.flat, 4 * candidate.sigma, false);
      }
      if (!fit_.ok() || !options_.needs_threshold()) return;
      threshold_ = gate_ * fit_.sigma;
    }
    conclude(search_at_threshold(first_rows(sample_.rows, count), task_, *threshold_,
                                 options_.refine ? start : nullptr),
             count);
  }

  void conclude(const Candidate& candidate, int count) {
    fit_.trials += candidate.trials;
    fit_.budget_exhausted = candidate.budget_exhausted;
    fit_.status = Status::no_consensus;
    if (candidate.flat.normal.size() == 0) return;
    flat_ = candidate.flat;
    const Subset subset = first_rows(sample_.rows, count);
    const Mixture noise = settle_on(subset.rows, candidate.sigma);
    fit_.sigma = noise.sigma;
    fit_.status = verdict(subset, task_, flat_, noise, freedoms_, candidate.stands_out);
    const bool seen_all = sample_.complete && count == sample_.finite;
    excluded_ = count < sample_.size() ? sample_.filled_in_rows() : sample_.piles;
    if (fit_.ok() && options_.refine && !seen_all) refit_to_all(noise);
  }

  Mixture settle_on(const Matrix& rows, double sigma) {
    const auto refit = [&](std::span<const double> /*residuals*/, double reach) {
      flat_ = least_squares(moments({rows}, flat_, {.gate = reach}), task_.distance);
    };
    const Settling model{
        .rows = static_cast<int>(rows.rows()),
        .dimensions = 1,
        .freedoms = freedoms_,
        .threshold = threshold_,
        .refine = options_.refine,
        .measure = [&](std::span<double> out) { signed_residuals({rows}, flat_, out); },
        .least_sigma = [&] { return sample_.least_sigma(flat_.normal); },
        .refit = refit};
    return settle(model, threshold_ ? *threshold_ / gate_ : sigma);
  }

  /// Refits to all rows within reach, until the fit moves by only a trace of the noise.
  void refit_to_all(const Mixture& noise) {
    constexpr int kRounds = 20;
    constexpr double kSettled = 0.02;
    for (int round = 0; round < kRounds; ++round) {
      const Moments all =
          moments(task_.rows, flat_, {.gate = noise.reach, .excluded = &excluded_}, threads_);
      flat_ = least_squares(all, task_.distance);
      const double moved =
          std::hypot(all.mean[all.columns()], all.spread(flat_.normal - all.flat.normal));
      if (moved <= kSettled * noise.sigma) break;
    }
  }

  void label() {
    if (!fit_.ok()) flat_ = task_.level_flat(Eigen::VectorXd::Zero(task_.rows.columns));
    fit_.sigma = options_.sigma.value_or(fit_.sigma);
    fit_.threshold = threshold_.value_or(gate_ * fit_.sigma);
    fit_.residuals.resize(task_.rows.count);
    signed_residuals(task_.rows, flat_, fit_.residuals, threads_);
    fit_.skipped = fit_.mark_inliers();
    if (fit_.ok()) {
      fit_.model = flat_;
    } else {
      fit_.clear_rows(task_.rows.count);
      fit_.sigma = fit_.threshold = 0;
    }
  }

  const LinearTask& task_;
  const RansacOptions& options_;
  int threads_;
  LinearSample sample_;
  /// The threshold, in sigmas.
  double gate_;
  std::optional<double> threshold_;
  std::optional<double> known_sigma_;
  int freedoms_ = 0;
  bool sample_lacks_rank_ = false;
  /// The rows that the fit that was found leaves out.
  Piles excluded_;
  Flat flat_;
  Fit<Flat> fit_;
};

}  // namespace

Fit<Flat> fit_flat(const LinearTask& task) { return FlatFitter(task).run(); }

}  // namespace tiepoint
