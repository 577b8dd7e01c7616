#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tiepoint/estimate/linear/task.h"
#include "tiepoint/models/hyperplane.h"
#include "tiepoint/ransac/statistics.h"
#include "tiepoint/refine/irls.h"
#include "tiepoint/robust/sequential.h"

namespace tiepoint {
namespace {

/// Picks the method: the pipeline where samples can be drawn, and reweighting where they cannot or
/// where the caller asks for it.
class LinearFit {
 public:
  explicit LinearFit(const LinearTask& task)
      : task_(task),
        options_(task.options.ransac),
        threads_(task.options.threads),
        sample_(task.rows, task.distance, options_.seed),
        budget_(options_),
        threshold_(options_.given_threshold(1)) {
    result_.method = task.options.method;
  }

  Fit<PointNormal> run() {
    const Method method = task_.options.method;
    Finding fit{check_design()};
    if (fit.ok())
      fit = method == Method::ransac || method == Method::em ? by_consensus() : by_loss();
    if (fit.ok()) {
      plane_ = HyperplaneProblem::plane(fit.model);
      if (!task_.allows(plane_.normal)) fit.status = Status::no_consensus;
      if (!plane_.normal.allFinite() || !std::isfinite(fit.noise.sigma))
        fit.status = Status::degenerate;
    }
    if (fit.ok() && method == Method::em) fit = by_mixture(fit.noise.sigma);
    const Dataset none = HyperplaneProblem::dataset(sample_.rows, 0);
    static_cast<Evidence&>(result_) = report(*model()(none), fit, budget_, 1);
    if (fit.ok()) result_.model = plane_;
    return std::move(result_);
  }

 private:
  ProblemFactory model() const {
    return [this](const Dataset& data) {
      return std::make_unique<HyperplaneProblem>(
          data, HyperplaneProblem::Setup{
                    task_.distance, {}, freedoms_, task_.rows, &excluded_, threads_});
    };
  }

  /// Whether the rows could determine a hyperplane at all.
  Status check_design() {
    const int columns = task_.rows.columns;
    if (sample_.finite < columns) return Status::too_few_points;
    const bool vertical = task_.distance == Distance::vertical;
    const auto rank_of = [&](const Moments& moments) {
      return static_cast<int>(whitener(moments, columns - vertical).cols());
    };
    const PointNormal level = task_.level_plane(sample_.centre);
    int rank = rank_of(moments({sample_.rows}, level, {sample_.weights}));
    if (vertical && rank < columns - 1 && !sample_.complete) {
      const int sampled = std::exchange(rank, rank_of(moments(task_.rows, level, {}, threads_)));
      sample_lacks_rank_ = sampled < rank;
      rank = std::max(rank, sampled);
    }
    freedoms_ = vertical ? rank + 1 : columns;
    return rank < (vertical ? 1 : columns - 1) ? Status::degenerate : Status::ok;
  }

  /// `plane_`, with that noise.
  Finding finding(double sigma) const {
    const double gate = chi_squared_gate(1, 1, options_.alpha);
    return {Status::ok,
            HyperplaneProblem::parameters(plane_),
            {sigma},
            threshold_.value_or(gate * sigma)};
  }

  /// The fit of `rows` by weights, which starts from `plane_` and keeps it up to date.
  WeightedFit weighted_fit(const Rows& rows, const Weighting& prior) {
    const auto refit = [=, this](std::span<double> weights) {
      for (std::size_t i = 0; i < prior.weights.size(); ++i) weights[i] *= prior.weights[i];
      const Weighting weighting{.weights = weights, .excluded = prior.excluded};
      plane_ = least_squares(moments(rows, plane_, weighting, threads_), task_.distance);
      return signed_residuals(rows, plane_, threads_);
    };
    return {signed_residuals(rows, plane_, threads_), refit, freedoms_,
            sample_.least_sigma(plane_.normal)};
  }

  /// Least squares from nothing; the second pass wins back the digits that the first one lost.
  Moments fit_all(const Rows& rows, const Weighting& weighting) {
    plane_ = task_.level_plane(sample_.centre);
    plane_ = least_squares(moments(rows, plane_, weighting, threads_), task_.distance);
    Moments all = moments(rows, plane_, weighting, threads_);
    plane_ = least_squares(all, task_.distance);
    return all;
  }

  Finding by_loss() {
    const Method method = task_.options.method;
    const Moments all = fit_all(task_.rows, {});
    if (!all.covariance.allFinite()) return {Status::degenerate};
    if (method == Method::least_squares) {
      const double variance = all.covariance(all.columns(), all.columns());
      return finding(
          std::max(sample_.least_sigma(plane_.normal),
                   std::sqrt(variance * all.weight / std::max(1.0, all.weight - freedoms_))));
    }
    WeightedFit fit = weighted_fit(task_.rows, {});
    return finding(reweight(fit, method == Method::huber ? RobustLoss::huber : RobustLoss::cauchy));
  }

  Finding by_mixture(double sigma) {
    if (threshold_)
      sigma = options_.sigma.value_or(*threshold_ / chi_squared_gate(1, 1, options_.alpha));
    WeightedFit fit = weighted_fit(task_.rows, {.excluded = &excluded_});
    Memberships found = maximize_mixture(fit, sigma, threshold_.has_value());
    result_.method = Method::em;
    result_.probabilities = std::move(found.probabilities);
    return finding(found.sigma);
  }

  Finding by_consensus() {
    const std::optional<double> sigma = reweight_if_sampling_is_hard();
    // A value that stands in for missing ones is the answer only if nothing else is.
    if (result_.note.empty() && sample_.filled_in > 0) {
      excluded_ = sample_.filled_in_rows();
      if (Finding fit = among_first(sample_.size() - sample_.filled_in, sigma); fit.ok())
        return fit;
    }
    excluded_ = sample_.piles;
    return among_first(sample_.size(), sigma);
  }

  Subset first_rows(const Matrix& rows, int count) const {
    return {rows.topRows(count), {sample_.weights.begin(), sample_.weights.begin() + count}};
  }

  /// Where clean samples of full rank may be too rare, fits `plane_` by reweighting and returns its
  /// noise. If that fit shows that they are, notes why; if not, it is a good start for the search.
  std::optional<double> reweight_if_sampling_is_hard() {
    constexpr double kEnoughSound = 0.3;  // Of the samples. Tuned.
    constexpr double kRoughly = 0.02;     // In sigmas; the refit to the inliers follows.
    constexpr double kInlierSigmas = 3.5;
    const int affordable = affordable_trials(sample_.size(), freedoms_);
    const bool too_large = required_trials(0.5, freedoms_, options_.confidence) > affordable;
    const double sound =
        sample_lacks_rank_ ? 0
        : freedoms_ > 2 && task_.distance == Distance::vertical
            ? share_of_sound_samples(first_rows(sample_.rows, sample_.size()), task_)
            : 1;
    if (sample_.size() <= freedoms_ + 1 || (!too_large && sound > kEnoughSound)) return {};

    // Rare columns need every row that has them.
    const bool all = sound == 0 && !sample_.complete;
    const Rows rows = all ? task_.rows : Rows(sample_.rows);
    const Weighting prior = all ? Weighting() : Weighting{sample_.weights};
    fit_all(rows, prior);
    WeightedFit fit = weighted_fit(rows, prior);
    fit.tolerance = kRoughly;
    reweight(fit, RobustLoss::huber);
    const double sigma = reweight(fit, RobustLoss::cauchy);

    const auto count = [&](double limit) {
      return static_cast<double>(
          std::ranges::count_if(fit.residuals, [&](double r) { return std::abs(r) <= limit; }));
    };
    const double share = count(kInlierSigmas * sigma) / count(std::numeric_limits<double>::max());
    const double needed = required_trials(share, freedoms_, options_.confidence);
    if (sound == 0) {
      result_.note = fmt::format(
          "samples of {0} rows do not reach the rank of the columns, which is {0} "
          "with the intercept, so the fit was reweighted instead",
          freedoms_);
    } else if (needed > sound * affordable) {
      result_.note = fmt::format(
          "sampling {} rows at a time with {:.0f}% inliers would take {:.2g} "
          "trials, so the fit was reweighted instead",
          freedoms_, 100 * share, needed / sound);
    }
    if (!result_.note.empty()) result_.method = Method::cauchy;
    return sigma;
  }

  /// Runs the pipeline on the first `count` rows of the sample. With the `sigma` of a reweighted
  /// fit, it starts from `plane_`.
  Finding among_first(int count, std::optional<double> sigma) {
    // A dense clump draws bands through it that are no hyperplanes, and the search goes on without
    // it: so many times, and leaving out so many times the threshold.
    constexpr int kClumps = 3;
    constexpr double kClumpWidth = 2;
    const PointNormal* const start = sigma ? &plane_ : nullptr;
    const Subset rows = first_rows(sample_.rows, count);
    const Subset spread_out = first_rows(sample_.spread_out, count);
    std::span<const int> left;
    SearchResult found;
    const auto search = [&](std::optional<double> threshold) {
      if (!result_.note.empty()) {
        found.best = {HyperplaneProblem::parameters(plane_),
                      {.threshold = threshold.value_or(2 * *sigma)}};
      } else if (threshold) {
        found = search_at_threshold(rows, task_, budget_, *threshold,
                                    options_.refine ? start : nullptr);
      } else {
        found = search_any_scale(spread_out.pick(left), task_, budget_, start);
      }
      return found;
    };
    const auto test = [&](const Pipeline& /*pipeline*/, const Finding& fit) {
      return test_linear_fit(rows, task_, fit, freedoms_, found.best.support.votes > 0);
    };
    const Dataset data = HyperplaneProblem::dataset(rows.rows, count);
    const Background background{.least_sigma = [&](ParametersView model) {
      return sample_.least_sigma(HyperplaneProblem::plane(model).normal);
    }};
    Pipeline pipeline(data, model(), background, {.search = search, .test = test}, budget_);

    Finding fit;
    detail::peel(count, kClumps, [&](const std::vector<int>& rest) -> detail::Taken {
      if (std::ssize(rest) < freedoms_) return {};
      left = rest;
      fit = pipeline.find();
      const auto& [band, support] = found.best;
      if (fit.ok() || support.votes == 0 || threshold_ || budget_.empty()) return {};
      detail::Taken clump;
      for (const double residual :
           signed_residuals({spread_out.pick(left).rows}, HyperplaneProblem::plane(band))) {
        clump.push_back(std::abs(residual) <= kClumpWidth * support.threshold);
      }
      return clump;
    });
    return pipeline.polish(std::move(fit));
  }

  const LinearTask& task_;
  const RansacOptions& options_;
  int threads_;
  LinearSample sample_;
  TrialBudget budget_;
  std::optional<double> threshold_;
  int freedoms_ = 0;
  bool sample_lacks_rank_ = false;
  /// The rows that the fit leaves out.
  Piles excluded_;
  PointNormal plane_;
  Fit<PointNormal> result_;
};

}  // namespace

Fit<PointNormal> fit_linear(const LinearTask& task) { return LinearFit(task).run(); }

}  // namespace tiepoint
