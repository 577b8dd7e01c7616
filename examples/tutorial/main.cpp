// Prints the numbers of docs/tutorial.md. Given a folder, it writes the figure there too.

#include <fmt/core.h>

#include "experiments.h"
#include "tiepoint/io/file.h"
#include "tiepoint/plot/fit_plots.h"
#include "tiepoint/ransac/statistics.h"

using namespace tiepoint;
using namespace tutorial;

namespace {

void print_trials() {
  struct Case {
    double inlier_ratio;
    int sample_size;
    double confidence;
  };
  fmt::print("inlier share, sample size, confidence: trials\n");
  for (const auto [ratio, size, confidence] : {Case{0.5, 4, 0.99},
                                               {0.3, 4, 0.99},
                                               {0.5, 5, 0.999},
                                               {0.5, 8, 0.999},
                                               {9.0 / 11, 2, 0.95},
                                               {0.95, 82, 0.99},
                                               {0.9, 82, 0.99},
                                               {0.8, 82, 0.99}}) {
    fmt::print("  {:.2f}, {}, {}: {}\n", ratio, size, confidence,
               required_trials(ratio, size, confidence));
  }
}

void print_methods(const Data& data) {
  fmt::print("two lines, by method: slope, intercept\n");
  for (const Method method :
       {Method::least_squares, Method::huber, Method::cauchy, Method::ransac, Method::em}) {
    const Regression line = fit_regression(data.x, data.y, {kTextbook, method}).model.value();
    fmt::print("  {}: {:.2f}, {:.2f}\n", name(method), line.coefficients[0], line.intercept);
  }
  const Fit<Regression> fit = fit_regression(data.x, data.y);
  fmt::print("  with nothing given: {:.2f}, {:.2f}, sigma {:.2f}\n",
             fit.model.value().coefficients[0], fit.model->intercept, fit.sigma);
}

}  // namespace

int main(int argc, char** argv) {
  print_trials();
  const Data data = two_lines(6);
  print_methods(data);

  const std::vector<Improvement> steps = watch_search(data, 0);
  fmt::print("trial, inliers: trials required\n");
  for (const Improvement& step : steps) {
    fmt::print("  {}, {}: {}\n", step.trial, step.inliers, step.required);
  }

  fmt::print("median slope error, by score\n");
  for (const Score score : {Score::count, Score::msac, Score::mlesac, Score::magsac}) {
    fmt::print("  {}: {:.3f}\n", name(score), median_slope_error(score));
  }

  const HourlyFit hourly = fit_hourly_model(0);
  fmt::print(
      "hourly model: {} columns of rank {}\n  {}\n  error {:.3f} by {}, {:.3f} by least squares\n",
      hourly.columns, hourly.rank, hourly.fit.note, hourly.error, name(hourly.fit.method),
      hourly.least_squares_error);

  if (argc < 2) return 0;
  const std::array<std::string, 2> names = {"x", "y"};
  write_file(Path(argv[1]) / "two-lines.svg",
             plot_regression(data.x, data.y, fit_regression(data.x, data.y, {kTextbook}), names));
}
