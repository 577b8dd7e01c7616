#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/estimate/linear/task.h"
#include "tiepoint/models/hyperplane.h"
#include "tiepoint/ransac/nfa.h"
#include "tiepoint/ransac/sampler.h"

namespace tiepoint {
namespace {

/// The coordinates that a search runs in: rows times `basis`, about `origin`.
struct Coordinates {
  /// Whitens the rows, so that a threshold means the same share of their spread in every direction.
  /// For vertical distance, the last coordinate is the residual from least squares.
  Coordinates(const Moments& moments, const PointNormal& fit, Distance distance)
      : origin(fit.point), distance(distance) {
    const int columns = moments.columns();
    if (distance == Distance::perpendicular) {
      basis = whitener(moments, columns);
      exact = basis.cols() < columns;
      return;
    }
    const Eigen::MatrixXd white = whitener(moments, columns - 1);
    constexpr double kFloatPrecision = 1e-6;
    const double spread = moments.spread(fit.normal);
    exact = spread <= kFloatPrecision * std::sqrt(moments.covariance(columns - 1, columns - 1));
    basis.setZero(columns, white.cols() + 1);
    basis.topLeftCorner(columns - 1, white.cols()) = white;
    basis.rightCols<1>() = fit.normal / (exact ? 1 : spread);
  }

  /// Makes distances those of the data, divided by `unit`.
  void keep_distances(const PointNormal& fit, double unit) {
    if (distance == Distance::vertical) {
      basis.rightCols<1>() = fit.normal / unit;
    } else {
      basis = Eigen::MatrixXd::Identity(basis.rows(), basis.rows()) / unit;
    }
  }

  Matrix convert(const Matrix& rows) const {
    constexpr double kFarthest = 1e9;  // Squares of sums of these still fit a float.
    Matrix converted(rows.rows(), basis.cols());
    PointNormal axis{origin, {}};
    for (int c = 0; c < basis.cols(); ++c) {
      axis.normal = basis.col(c);
      const std::vector<double> column = signed_residuals({rows}, axis);
      converted.col(c) =
          Eigen::VectorXd::Map(column.data(), rows.rows()).unaryExpr([&](double value) {
            return std::max(-kFarthest, std::min(kFarthest, value));
          });
    }
    return converted;
  }

  /// The hyperplane of a model, and the length in the data of one unit of its residuals.
  std::pair<PointNormal, double> restore(ParametersView model) const {
    const Eigen::VectorXd normal = basis.lazyProduct(HyperplaneProblem::plane(model).normal);
    const int last = static_cast<int>(normal.size()) - 1;
    const double unit = 1 / (distance == Distance::vertical ? normal[last] : normal.norm());
    PointNormal plane{origin, unit * normal};
    if (distance == Distance::vertical) {
      plane.point[last] -= unit * HyperplaneProblem::offset(model);
    } else {
      plane.point -= unit * HyperplaneProblem::offset(model) * plane.normal;
    }
    return {plane, unit};
  }

  /// The model of a hyperplane, found from the residuals that it gives the converted rows.
  Parameters model_of(const PointNormal* plane, const Matrix& rows, const Matrix& converted) const {
    if (plane == nullptr) return {};
    const std::vector<double> residuals = signed_residuals({rows}, *plane);
    const Eigen::Index size = converted.cols();
    const PointNormal level{Eigen::VectorXd::Zero(size + 1), Eigen::VectorXd::Unit(size + 1, size)};
    const PointNormal map =
        least_squares(moments({converted, residuals.data()}, level, {}), Distance::vertical);
    // The residual is −map.normal·x + map.normal·map.point.
    const Eigen::VectorXd normal = map.normal.head(size);
    const double divisor = distance == Distance::vertical ? normal[size - 1] : normal.norm();
    if (!std::isnormal(divisor)) return {};
    return HyperplaneProblem::parameters(
        {normal * (map.normal.dot(map.point) / normal.squaredNorm()), normal / divisor});
  }

  HyperplaneProblem problem(const Dataset& data, const LinearTask& task) const {
    if (!task.facing) return {data, {distance}};
    return {data, {distance, [&](const Eigen::VectorXd& normal) {
                     return task.allows(basis.lazyProduct(normal));
                   }}};
  }

  Eigen::VectorXd origin;
  Eigen::MatrixXd basis;
  Distance distance;
  /// The rows lie on their least-squares hyperplane, so there is no spread to whiten.
  bool exact = false;
};

/// The spread across the hyperplane, over the least spread along it.
double thickness(const Moments& moments, const PointNormal& fit, Distance distance) {
  const int columns = moments.columns();
  const double along = distance == Distance::vertical
                           ? moments.covariance(columns - 1, columns - 1)
                           : Axes(moments.covariance.topLeftCorner(columns, columns)).variances[1];
  return moments.spread(fit.normal) / std::sqrt(along);
}

/// The background of a table: the densest band of a Gaussian cloud. The threshold is in its
/// spreads.
Chance gaussian_chance(double threshold, int rows, int sample_size) {
  // Beyond one spread, a band would hold most of any cloud. The cloud is four spreads wide, and so
  // holds only so many bands that differ.
  return {rows, sample_size, threshold <= 1 ? std::erf(threshold / std::numbers::sqrt2) : 1,
          std::min(log_choices(rows, sample_size), sample_size * std::log(4 / threshold))};
}

/// They stop at about 1% of the spread: among structures thinner than that, the one with the most
/// rows should win. The widest only bounds the space beside the others.
AContrarioScoring::Levels gaussian_levels(int rows, int sample_size) {
  constexpr std::array kThresholds = {1.27, 0.8, 0.5, 0.3, 0.16, 0.07, 0.028, 0.01};
  AContrarioScoring::Levels levels;
  std::ranges::transform(kThresholds, levels.begin(), [&](double threshold) {
    return AContrarioScoring::Level{threshold, gaussian_chance(threshold, rows, sample_size)};
  });
  return levels;
}

SearchPlan full_search(const TrialBudget& budget, int rows, int sample_size) {
  // The least that is sought: so many rows beside the sample, and this share of all. Tuned.
  constexpr int kLeastRows = 8;
  constexpr double kLeastShare = 0.02;
  return {.max_trials = budget.allowance(affordable_trials(rows, sample_size)),
          .fewest_inliers = std::min(rows / 2.0, sample_size + kLeastRows + kLeastShare * rows)};
}

/// A band that is a large part of the rows needs less evidence to be followed: the fit is tested
/// again in the end. It is a clear majority, or many rows that make up two fifths. Tuned.
bool is_large_part(Eigen::Index kept, Eigen::Index left) {
  constexpr int kClearLead = 3;
  constexpr int kMany = 20;
  return kept >= left + kClearLead || (kept >= kMany && 3 * kept >= 2 * left);
}

}  // namespace

bool LinearTask::allows(const Eigen::VectorXd& normal) const {
  return !facing ||
         std::abs(normal.dot(facing->normal)) >= std::cos(facing->within * std::numbers::pi / 180) *
                                                     normal.norm() * facing->normal.norm();
}

PointNormal LinearTask::level_plane(const Eigen::VectorXd& point) const {
  return {point, Eigen::VectorXd::Unit(rows.columns, rows.columns - 1)};
}

Subset Subset::pick(std::span<const int> kept) const {
  Subset subset{Matrix(kept.size(), rows.cols()), std::vector<double>(kept.size())};
  for (int i = 0; i < std::ssize(kept); ++i) {
    std::copy_n(&rows(kept[i], 0), rows.cols(), &subset.rows(i, 0));
    subset.weights[i] = weights[kept[i]];
  }
  return subset;
}

Subset Subset::near(const PointNormal& plane, double threshold) const {
  const std::vector<double> residuals = signed_residuals({rows}, plane);
  std::vector<int> kept(residuals.size() + 1);
  std::size_t count = 0;
  for (int i = 0; i < rows.rows(); ++i) {
    kept[count] = i;
    count += std::abs(residuals[i]) <= threshold;
  }
  return pick({kept.data(), count});
}

Moments Subset::moments(const LinearTask& task) const {
  const auto central = std::ranges::max_element(weights) - weights.begin();
  return tiepoint::moments({rows}, task.level_plane(rows.row(central)), {weights});
}

bool looks_gaussian(const Matrix& rows, const PointNormal& plane, double sigma) {
  constexpr int kBins = 16;             // Each a third of a sigma wide.
  constexpr double kTolerance = 0.005;  // Beside the test's own 1 / √n: no real noise is exact.
  const std::vector<double> residuals = signed_residuals({rows}, plane);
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
    if (std::abs(below - expected) > 1 / std::sqrt(count) + kTolerance) return false;
  }
  return true;
}

int affordable_trials(int rows, int sample_size) {
  // Roughly the multiplications of a fifth of a second.
  constexpr double kWork = 3e9;
  const double cost = rows * (sample_size + 10.0) + std::pow(sample_size, 3);
  return std::max(1, static_cast<int>(kWork / cost));
}

double share_of_sound_samples(const Subset& subset, const LinearTask& task) {
  constexpr int kBatches = 4;
  const Moments all = subset.moments(task);
  const Coordinates coordinates(all, least_squares(all, task.distance), task.distance);
  if (coordinates.exact || coordinates.basis.cols() > subset.rows.rows()) return 1;
  const Matrix rows = coordinates.convert(subset.rows);
  const Dataset data = HyperplaneProblem::dataset(rows, static_cast<int>(rows.rows()));
  const HyperplaneProblem problem(data, {task.distance});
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

SearchResult search_any_scale(Subset subset, const LinearTask& task, TrialBudget& budget,
                              const PointNormal* start) {
  // All tuned.
  constexpr int kDeepest = 5;
  constexpr int kFewestTrials = 32;
  // A band of this many rows was picked for being narrow, and shows only half the noise.
  constexpr double kFewRows = 16;
  // Thicknesses at which the rows are a good fit already, and at which they are one if Gaussian.
  constexpr double kThin = 0.03;
  constexpr double kElongated = 0.9;
  // The brief search: its rows, its sampled rows in all, and the share that it seeks.
  constexpr int kBriefRows = 384;
  constexpr int kBriefRowsPerColumn = 24;
  constexpr int kBriefDraws = 3000;
  constexpr double kBriefShare = 0.2;
  constexpr double kBriefShareIfThin = 0.3;

  SearchResult found{.degenerate = false};
  for (int depth = 0;; ++depth) {
    const Moments all = subset.moments(task);
    const PointNormal fit = least_squares(all, task.distance);
    const double sigma = all.spread(fit.normal) * (depth == 0 ? 1 : 1 + kFewRows / all.weight);
    found.best.model = HyperplaneProblem::parameters(fit);
    found.best.support.threshold = 2 * sigma;
    const Coordinates coordinates(all, fit, task.distance);
    const int size = static_cast<int>(coordinates.basis.cols());
    int count = static_cast<int>(subset.rows.rows());
    if (coordinates.exact || count < size + 2 || depth == kDeepest || budget.empty()) return found;

    // Rows that make a good fit already are given up only for a large part of them, which a brief
    // search finds. A few rows on one scan line or one step of a sensor are no better answer.
    const double ratio = thickness(all, fit, task.distance);
    const bool thin = ratio < kThin && task.allows(fit.normal);
    const bool brief =
        thin || depth > 0 ||
        (ratio < kElongated && !task.facing && looks_gaussian(subset.rows, fit, sigma));
    if (brief) count = std::min(count, std::max(kBriefRows, kBriefRowsPerColumn * size));
    SearchPlan plan = full_search(budget, count, size);
    plan.min_trials = kFewestTrials;
    if (brief) {
      plan.fewest_inliers = (thin ? kBriefShareIfThin : kBriefShare) * count;
      plan.max_trials = std::min(plan.max_trials, std::max(kFewestTrials, kBriefDraws / size));
    }

    const Matrix rows = coordinates.convert(subset.rows);
    const Dataset data = HyperplaneProblem::dataset(rows, count);
    const AContrarioScoring scoring(gaussian_levels(count, size),
                                    thin || depth > 0 ? static_cast<int>(plan.fewest_inliers) : 0);
    const SearchResult result =
        budget.search(coordinates.problem(data, task), scoring, plan,
                      coordinates.model_of(depth == 0 ? start : nullptr, subset.rows, rows));
    if (!brief) found.budget_exhausted = result.budget_exhausted;
    const auto& [model, support] = result.best;
    if (model.empty() || support.score <= 0) return found;

    const auto [plane, unit] = coordinates.restore(model);
    Subset band = subset.near(plane, std::abs(unit) * support.threshold);
    const auto kept = band.rows.rows();
    const auto left = subset.rows.rows() - kept;
    if (support.votes == 0 && (depth > 0 || !is_large_part(kept, left))) return found;
    if (kept < size + 2 || left == 0) return found;
    if (support.votes > 0) found.best.support.votes = support.votes;
    subset = std::move(band);
  }
}

SearchResult search_at_threshold(const Subset& subset, const LinearTask& task, TrialBudget& budget,
                                 double threshold, const PointNormal* start) {
  // A band that chance would fill this far says nothing. Below so many rows, little can be proved
  // against chance, and the caller's word on the noise has to do. Both are tuned.
  constexpr double kWidestBand = 0.6;
  constexpr int kFewRows = 30;
  const RansacOptions& options = task.options.ransac;
  const Moments all = subset.moments(task);
  const PointNormal fit = least_squares(all, task.distance);
  Coordinates coordinates(all, fit, task.distance);
  const double extent = task.distance == Distance::vertical
                            ? all.spread(fit.normal)
                            : std::sqrt(all.covariance.diagonal().maxCoeff());
  const double unit = std::max(threshold, extent);
  coordinates.keep_distances(fit, unit);

  const int size = static_cast<int>(coordinates.basis.cols());
  const int count = static_cast<int>(subset.rows.rows());
  const Matrix rows = coordinates.convert(subset.rows);
  const Dataset data = HyperplaneProblem::dataset(rows, count);
  const double searched = std::max(Dataset::kFinest, threshold / unit);
  // An even spread with a deviation of 1 is √12 wide.
  const ThresholdScoring scoring(options.score, searched, 1, options.alpha,
                                 std::max(std::sqrt(12.0), 4 * searched));
  SearchPlan plan = full_search(budget, count, size);
  if (!options.refine) plan.optimize = LocalOptimization::none;
  SearchResult found = budget.search(coordinates.problem(data, task), scoring, plan,
                                     coordinates.model_of(start, subset.rows, rows));
  found.degenerate = false;
  if (found.best.model.empty()) return found;

  PointNormal plane = coordinates.restore(found.best.model).first;
  const Subset band = subset.near(plane, searched * unit);
  const bool too_fine = searched > threshold / unit && band.rows.rows() > 0;
  if (too_fine)
    plane = HyperplaneProblem::plane(search_any_scale(band, task, budget, nullptr).best.model);
  found.best = {HyperplaneProblem::parameters(plane), {.threshold = threshold}};
  if (band.rows.rows() <= size) return found;

  // The structure is judged by its best fit, even where the caller wants the sample's.
  if (!too_fine) plane = least_squares(band.moments(task), task.distance);
  const Chance chance = gaussian_chance(threshold / all.spread(plane.normal), count, size);
  const auto inliers = static_cast<int>(subset.near(plane, threshold).rows.rows());
  const bool most_of_few = count < kFewRows && inliers >= size + 2 && 3 * inliers > 2 * count;
  if (chance.probability < kWidestBand &&
      (most_of_few || chance.significance(inliers) >= kSignificant)) {
    found.best.support.votes = inliers;
  }
  return found;
}

}  // namespace tiepoint
