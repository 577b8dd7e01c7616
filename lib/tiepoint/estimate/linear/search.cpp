#include "tiepoint/estimate/linear/search.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/models/linear_problem.h"
#include "tiepoint/ransac/sampler.h"
#include "tiepoint/ransac/scale_free.h"
#include "tiepoint/ransac/search.h"

namespace tiepoint {
namespace {

/// The coordinates that a search runs in: rows times `basis`, about `origin`.
struct Coordinates {
  /// Whitens the rows, so that a threshold means the same share of their spread in every direction.
  /// For vertical distance, the last coordinate is the residual from least squares.
  Coordinates(const Moments& moments, const Flat& fit, Distance distance)
      : origin(fit.point), distance(distance) {
    const int columns = moments.columns();
    if (distance == Distance::perpendicular) {
      basis = whitener(moments, columns);
      exact = basis.cols() < columns;
      return;
    }
    const Eigen::MatrixXd white = whitener(moments, columns - 1);
    const double spread = moments.spread(fit.normal);
    exact = spread <= 1e-6 * std::sqrt(moments.covariance(columns - 1, columns - 1));
    basis.setZero(columns, white.cols() + 1);
    basis.topLeftCorner(columns - 1, white.cols()) = white;
    basis.rightCols<1>() = fit.normal / (exact ? 1 : spread);
  }

  /// Makes distances those of the data, divided by `unit`.
  void keep_distances(const Flat& fit, double unit) {
    if (distance == Distance::vertical) {
      basis.rightCols<1>() = fit.normal / unit;
    } else {
      basis = Eigen::MatrixXd::Identity(basis.rows(), basis.rows()) / unit;
    }
  }

  Matrix convert(const Matrix& rows) const {
    constexpr double kFarthest = 1e9;  // Squares of sums of these still fit a float.
    Matrix converted(rows.rows(), basis.cols());
    Eigen::VectorXd column(rows.rows());
    Flat axis{origin, {}};
    for (int c = 0; c < basis.cols(); ++c) {
      axis.normal = basis.col(c);
      signed_residuals({rows}, axis, {column.data(), static_cast<std::size_t>(column.size())});
      converted.col(c) = column.unaryExpr(
          [&](double value) { return std::max(-kFarthest, std::min(kFarthest, value)); });
    }
    return converted;
  }

  /// The flat of a model, and the length in the data of one unit of its residuals.
  std::pair<Flat, double> restore(ParametersView model) const {
    const Eigen::VectorXd normal = basis.lazyProduct(LinearProblem::flat(model).normal);
    const int last = static_cast<int>(normal.size()) - 1;
    const double unit = 1 / (distance == Distance::vertical ? normal[last] : normal.norm());
    Flat flat{origin, unit * normal};
    if (distance == Distance::vertical) {
      flat.point[last] -= unit * model.back();
    } else {
      flat.point -= unit * model.back() * flat.normal;
    }
    return {flat, unit};
  }

  /// The model of a flat, found from the residuals that it gives the converted rows.
  Parameters model_of(const Flat* flat, const Matrix& rows, const Matrix& converted) const {
    if (flat == nullptr) return {};
    std::vector<double> residuals(rows.rows());
    signed_residuals({rows}, *flat, residuals);
    const Eigen::Index size = converted.cols();
    const Flat level{Eigen::VectorXd::Zero(size + 1), Eigen::VectorXd::Unit(size + 1, size)};
    const Flat map =
        least_squares(moments({converted, residuals.data()}, level, {}), Distance::vertical);
    Parameters model = LinearProblem::parameters(map);
    const double divisor =
        distance == Distance::vertical ? model[size - 1] : map.normal.head(size).norm();
    if (!std::isnormal(divisor)) return {};
    model.erase(model.begin() + size);
    for (double& value : model) value /= divisor;
    return model;
  }

  LinearProblem::Filter filter(const LinearTask& task) const {
    if (!task.facing) return {};
    return [&](const Eigen::VectorXd& normal) { return task.allows(basis.lazyProduct(normal)); };
  }

  Eigen::VectorXd origin;
  Eigen::MatrixXd basis;
  Distance distance;
  /// The rows lie on their least-squares flat, so there is no spread to whiten.
  bool exact = false;
};

/// The spread across the flat, over the least spread along it.
double thickness(const Moments& moments, const Flat& fit, Distance distance) {
  const int columns = moments.columns();
  const double along = distance == Distance::vertical
                           ? moments.covariance(columns - 1, columns - 1)
                           : Axes(moments.covariance.topLeftCorner(columns, columns)).variances[1];
  return moments.spread(fit.normal) / std::sqrt(along);
}

/// A threshold in units of the spread, against the densest band of a Gaussian cloud.
Level gaussian_level(double threshold, int rows, int sample_size) {
  // Beyond one spread, a band would hold most of any cloud.
  return {threshold, threshold <= 1 ? std::erf(threshold / std::numbers::sqrt2) : 1,
          std::min(log_choices(rows, sample_size), sample_size * std::log(4 / threshold))};
}

/// They stop at about 1% of the spread: among structures thinner than that, the one with the most
/// rows should win. The widest only bounds the space beside the others.
ScaleFreeJudge::Levels gaussian_levels(int rows, int sample_size) {
  constexpr std::array kThresholds = {1.27, 0.8, 0.5, 0.3, 0.16, 0.07, 0.028, 0.01};
  ScaleFreeJudge::Levels levels;
  std::ranges::transform(kThresholds, levels.begin(), [&](double threshold) {
    return gaussian_level(threshold, rows, sample_size);
  });
  return levels;
}

SearchPlan plan_of(const RansacOptions& options, int rows, int sample_size) {
  return {.confidence = options.confidence,
          .seed = options.seed,
          .min_trials = options.min_trials,
          .max_trials = affordable_trials(rows, sample_size, options),
          .fewest_inliers = std::min(rows / 2.0, sample_size + 8 + 0.02 * rows)};
}

}  // namespace

bool LinearTask::allows(const Eigen::VectorXd& normal) const {
  return !facing ||
         std::abs(normal.dot(facing->normal)) >= std::cos(facing->within * std::numbers::pi / 180) *
                                                     normal.norm() * facing->normal.norm();
}

Flat LinearTask::level_flat(const Eigen::VectorXd& point) const {
  return {point, Eigen::VectorXd::Unit(rows.columns, rows.columns - 1)};
}

Subset Subset::near(const Flat& flat, double threshold, bool within) const {
  std::vector<double> residuals(rows.rows());
  signed_residuals({rows}, flat, residuals);
  std::vector<int> kept(residuals.size() + 1);
  std::size_t count = 0;
  for (int i = 0; i < rows.rows(); ++i) {
    kept[count] = i;
    count += (std::abs(residuals[i]) <= threshold) == within;
  }
  Subset subset{Matrix(count, rows.cols()), std::vector<double>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(&rows(kept[i], 0), rows.cols(), &subset.rows(static_cast<int>(i), 0));
    subset.weights[i] = weights[kept[i]];
  }
  return subset;
}

Moments Subset::moments(const LinearTask& task) const {
  const auto central = std::ranges::max_element(weights) - weights.begin();
  return tiepoint::moments({rows}, task.level_flat(rows.row(central)), {weights});
}

bool looks_gaussian(const Matrix& rows, const Flat& fit, double sigma) {
  constexpr int kBins = 16;
  std::vector<double> residuals(rows.rows());
  signed_residuals({rows}, fit, residuals);
  std::array<int, kBins> bins = {};
  for (const double residual : residuals) {
    ++bins[static_cast<int>(
        std::min(kBins - 1.0, std::max(0.0, 3 * residual / sigma + kBins / 2.0)))];
  }
  const auto count = static_cast<double>(residuals.size());
  double below = 0;
  for (int bin = 0; bin < kBins - 1; ++bin) {
    below += bins[bin] / count;
    const double expected = std::erfc((kBins / 2.0 - bin - 1) / 3 / std::numbers::sqrt2) / 2;
    if (std::abs(below - expected) > 1 / std::sqrt(count) + 0.005) return false;
  }
  return true;
}

int affordable_trials(int rows, int sample_size, const RansacOptions& options) {
  // Roughly the multiplications of a fifth of a second.
  constexpr double kWork = 3e9;
  const double cost = rows * (sample_size + 10.0) + std::pow(sample_size, 3);
  return options.max_trials > 0 ? options.max_trials
                                : std::max({1, options.min_trials, static_cast<int>(kWork / cost)});
}

double share_of_sound_samples(const Subset& subset, const LinearTask& task) {
  constexpr int kBatches = 4;
  const Moments all = subset.moments(task);
  const Coordinates coordinates(all, least_squares(all, task.distance), task.distance);
  if (coordinates.exact || coordinates.basis.cols() > subset.rows.rows()) return 1;
  const Matrix rows = coordinates.convert(subset.rows);
  const Dataset data = LinearProblem::dataset(rows, static_cast<int>(rows.rows()));
  const LinearProblem problem(data, task.distance);
  Sampler sampler(data, problem.shape().sample_size, task.options.ransac.seed);
  std::vector<double> models;
  int batches = 0;
  while (batches < kBatches && models.empty()) {
    problem.solve(sampler.draw(data.size()), models);
    ++batches;
  }
  return static_cast<double>(models.size()) / problem.shape().parameters / batches /
         Problem::kBatch;
}

Candidate search_any_scale(Subset subset, const LinearTask& task, const Flat* start) {
  constexpr int kDeepest = 5;
  constexpr int kFewestTrials = 32;
  const RansacOptions& options = task.options.ransac;
  Candidate found;
  for (int depth = 0;; ++depth) {
    const Moments all = subset.moments(task);
    found.flat = least_squares(all, task.distance);
    // A band of few rows was picked for being narrow, so its spread understates the noise.
    found.sigma = all.spread(found.flat.normal) * (depth == 0 ? 1 : 1 + 16 / all.weight);
    const Coordinates coordinates(all, found.flat, task.distance);
    const int size = static_cast<int>(coordinates.basis.cols());
    int count = static_cast<int>(subset.rows.rows());
    if (coordinates.exact || count < size + 2 || depth == kDeepest || task.spent(found.trials)) {
      return found;
    }

    // Rows that make a good fit already are given up only for a large part of them, which a short
    // search finds. A few rows on one scan line or one step of a sensor are no better answer.
    const double ratio = thickness(all, found.flat, task.distance);
    const bool thin = ratio < 0.03 && task.allows(found.flat.normal);
    const bool brief =
        thin || depth > 0 ||
        (ratio < 0.9 && !task.facing && looks_gaussian(subset.rows, found.flat, found.sigma));
    if (brief) count = std::min(count, std::max(384, 24 * size));
    SearchPlan plan = plan_of(options, count, size);
    if (brief) {
      plan.fewest_inliers = (thin ? 0.3 : 0.2) * count;
      plan.max_trials = std::min(plan.max_trials, std::max(kFewestTrials, 3000 / size));
    }
    if (options.max_trials > 0) {
      plan.max_trials = std::min(plan.max_trials, options.max_trials - found.trials);
    }
    plan.min_trials = std::max(kFewestTrials, depth == 0 ? options.min_trials : 0);
    plan.max_trials = std::max(plan.max_trials, depth == 0 ? options.min_trials : 0);

    const Matrix rows = coordinates.convert(subset.rows);
    const Dataset data = LinearProblem::dataset(rows, count);
    const ScaleFreeJudge judge(gaussian_levels(count, size), count, size,
                               thin || depth > 0 ? static_cast<int>(plan.fewest_inliers) : 0);
    const SearchResult result =
        search(LinearProblem(data, task.distance, coordinates.filter(task)), judge, plan,
               coordinates.model_of(depth == 0 ? start : nullptr, subset.rows, rows));
    found.trials += result.trials;
    if (!brief) found.budget_exhausted = result.budget_exhausted;
    if (result.best.model.empty() || result.best.rating.merit <= 0) return found;

    const auto [flat, unit] = coordinates.restore(result.best.model);
    Subset band = subset.near(flat, std::abs(unit) * result.best.rating.threshold);
    const bool significant = result.best.rating.merit >= ScaleFreeJudge::kSignificant;
    // A large part needs less evidence to be followed: the fit is tested again in the end.
    const auto kept = band.rows.rows();
    const auto left = subset.rows.rows() - kept;
    const bool large = kept >= left + 3 || (kept >= 20 && 3 * kept >= 2 * left);
    if (!significant && (depth > 0 || !large)) return found;
    if (kept < size + 2 || left == 0) return found;
    found.stands_out |= significant;
    subset = std::move(band);
  }
}

Candidate search_at_threshold(const Subset& subset, const LinearTask& task, double threshold,
                              const Flat* start) {
  // Single precision cannot tell finer distances, in units of the data's extent.
  constexpr double kFinest = 1e-5;
  const RansacOptions& options = task.options.ransac;
  const Moments all = subset.moments(task);
  const Flat fit = least_squares(all, task.distance);
  Coordinates coordinates(all, fit, task.distance);
  const double extent = task.distance == Distance::vertical
                            ? all.spread(fit.normal)
                            : std::sqrt(all.covariance.diagonal().maxCoeff());
  const double unit = std::max(threshold, extent);
  coordinates.keep_distances(fit, unit);

  const int size = static_cast<int>(coordinates.basis.cols());
  const int count = static_cast<int>(subset.rows.rows());
  if (count < size) return {};
  const Matrix rows = coordinates.convert(subset.rows);
  const Dataset data = LinearProblem::dataset(rows, count);
  const double searched = std::max(kFinest, threshold / unit);
  const ThresholdJudge judge(options.score, searched, 1, options.alpha,
                             std::max(std::sqrt(12.0), 4 * searched));
  SearchPlan plan = plan_of(options, count, size);
  plan.optimize = options.refine;
  const SearchResult result = search(LinearProblem(data, task.distance, coordinates.filter(task)),
                                     judge, plan, coordinates.model_of(start, subset.rows, rows));
  Candidate found{.flat = {}, .trials = result.trials, .budget_exhausted = result.budget_exhausted};
  if (result.best.model.empty()) return found;

  found.flat = coordinates.restore(result.best.model).first;
  const Subset band = subset.near(found.flat, searched * unit);
  if (searched * unit > threshold && band.rows.rows() > 0) {
    found.flat = search_any_scale(band, task, nullptr).flat;
  }
  if (band.rows.rows() <= size) return found;

  // The structure is judged by its best fit, even where the caller wants the sample's.
  const Flat best =
      searched * unit > threshold ? found.flat : least_squares(band.moments(task), task.distance);
  const Level level = gaussian_level(threshold / all.spread(best.normal), count, size);
  const auto inliers = static_cast<int>(subset.near(best, threshold).rows.rows());
  // A few rows prove little against chance. There the caller's word on the noise has to do.
  const bool most_of_few = count < 30 && inliers >= size + 2 && 3 * inliers > 2 * count;
  found.stands_out =
      level.probability < 0.6 && (most_of_few || surprise(inliers, count, size, level) > 4);
  return found;
}

}  // namespace tiepoint
