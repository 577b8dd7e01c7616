#include "experiments.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tiepoint/core/random.h"
#include "tiepoint/models/hyperplane.h"
#include "tiepoint/ransac/search.h"
#include "tiepoint/ransac/statistics.h"

namespace tutorial {

using namespace tiepoint;

namespace {

constexpr int kPoints = 60;

double noise(Random& random, double sigma) { return std::normal_distribution(0.0, sigma)(random); }

Data on_the_line(Random& random) {
  Data data{Matrix(kPoints, 1), std::vector<double>(kPoints)};
  for (int i = 0; i < kPoints; ++i) {
    data.x(i, 0) = random.uniform(0, 10);
    data.y[i] = 1 + 0.5 * data.x(i, 0) + noise(random, *kTextbook.sigma);
  }
  return data;
}

}  // namespace

Data two_lines(std::uint64_t seed) {
  Random random(seed);
  Data data = on_the_line(random);
  for (int i = 36; i < kPoints; ++i) {
    data.x(i, 0) = random.uniform(7, 10);
    data.y[i] = 18 - data.x(i, 0) + noise(random, *kTextbook.sigma);
  }
  return data;
}

std::vector<Improvement> watch_search(const Data& data, std::uint64_t seed) {
  constexpr int kBudget = 1000;
  Matrix rows(kPoints, 2);
  rows << data.x, Eigen::VectorXd::Map(data.y.data(), kPoints);
  const Dataset dataset = HyperplaneProblem::dataset(rows, kPoints);
  const HyperplaneProblem problem(dataset, {Distance::vertical});
  const double threshold = chi_squared_gate(*kTextbook.sigma, 1, kTextbook.alpha);
  const ThresholdScoring scoring(Score::count, threshold, 1, kTextbook.alpha, 0);

  // The engine draws samples 16 at a time. To see them one by one, let it stop after each.
  std::vector<Improvement> steps = {{0, 0, kBudget}};
  for (int trial = 1; trial <= steps.back().required; ++trial) {
    const SearchResult result = search(problem, scoring,
                                       {.seed = seed,
                                        .min_trials = trial,
                                        .max_trials = trial,
                                        .optimize = LocalOptimization::none});
    const auto inliers = static_cast<int>(result.best.support.votes);
    if (inliers <= steps.back().inliers) continue;
    const double required = required_trials(1.0 * inliers / kPoints, 2, kTextbook.confidence);
    steps.push_back({trial, inliers, std::min<double>(kBudget, required)});
  }
  return steps;
}

double median_slope_error(Score score) {
  FitOptions options{kTextbook};
  options.ransac.min_trials = options.ransac.max_trials = 30;
  options.ransac.refine = false;
  options.ransac.score = score;
  Random random(0);
  std::vector<double> errors(300);
  for (double& error : errors) {
    Data data = on_the_line(random);
    for (int i = 0; i < kPoints / 2; ++i) data.y[i] = random.uniform(-2, 10);
    options.ransac.seed = random();
    const auto fit = fit_regression(data.x, data.y, options);
    error = fit.model ? std::abs(fit.model->coefficients[0] - 0.5) : HUGE_VAL;
  }
  std::ranges::sort(errors);
  return errors[errors.size() / 2];
}

HourlyFit fit_hourly_model(std::uint64_t seed) {
  constexpr int kHours = 81 * 24;
  constexpr int kColumns = 82;
  Random random(seed);
  Matrix x = Matrix::Zero(kHours, kColumns);
  for (int i = 0; i < kHours; ++i) {
    const int hour = i % 24;
    const double warmth = noise(random, 1);
    x(i, hour) = 1;
    x(i, 24 + i / 24 % 7) = 1;
    x(i, 31 + hour) = x(i, 79) = warmth;
    x(i, 55 + hour) = x(i, 80) = warmth * warmth;
    x(i, 81) = 1.0 * i / kHours;
  }
  const Eigen::VectorXd truth = x.lazyProduct(
      Eigen::VectorXd::NullaryExpr(kColumns, [&] { return noise(random, 1); }).eval());
  std::vector<double> y(truth.begin(), truth.end());
  for (double& value : y) {
    value += noise(random, 0.1);
    if (random.uniform() < 0.1) value -= 8;
  }

  const auto error = [&](const Fit<Regression>& fit) {
    const Regression& model = fit.model.value();
    return std::sqrt(
        ((x.lazyProduct(model.coefficients) - truth).array() + model.intercept).square().mean());
  };
  const Fit<Regression> fit = fit_regression(x, y);
  const Moments all = moments({x}, {x.row(0), Eigen::VectorXd::Zero(kColumns)}, {});
  // Centring takes out one direction, the constant that the indicators add up to.
  const auto rank = static_cast<int>(whitener(all, kColumns).cols()) + 1;
  return {fit, kColumns, rank, error(fit),
          error(fit_regression(x, y, {.method = Method::least_squares}))};
}

}  // namespace tutorial
