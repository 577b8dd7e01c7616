// Accuracy on tables with skewed and correlated columns, rounded values and the usual blunders.
#include "accuracy/tally.h"
#include "support/generated.h"
#include "tiepoint/estimate/linear.h"

namespace tiepoint::testing {
namespace {

enum class Blunder { none, slipped_digits, leverage, second_trend };

/// The noise in y is about 1, with heavier tails than a Gaussian's.
struct Ledger {
  Points<Eigen::Dynamic> x;
  Eigen::VectorXd y;
  /// The true values of the sound rows, which come first.
  Eigen::VectorXd truth;
};

Ledger write_ledger(Generator& random, int rows, int columns, Blunder blunder, double share) {
  const Eigen::VectorXd common = random.blob(rows, 1, 0.4);
  Points<Eigen::Dynamic> x = (random.blob(rows, columns, 0.4).colwise() + common).array().exp();
  Eigen::VectorXd y = (x * random.box(columns, 1, 8, 20)).array() + 40;
  const int sound = rows - (blunder == Blunder::none ? 0 : static_cast<int>(share * rows));
  const Eigen::VectorXd truth = y.head(sound);
  for (double& value : y) value += random.noise(random.uniform() < 0.1 ? 2 : 0.9);
  for (int row = sound; row < rows; ++row) {
    if (blunder == Blunder::slipped_digits) y[row] *= std::array{0.0, 0.1, 10.0}[row % 3];
    if (blunder == Blunder::leverage) x(row, 0) += random.uniform(5, 8);
    if (blunder == Blunder::second_trend) y[row] = 1.3 * y[row] + random.noise(2);
  }
  return {x, (10 * y).array().round() / 10, truth};
}

TEST(Accuracy, Regression) {
  const auto expect_bar = [](std::string_view suite, Blunder blunder, Bar bar) {
    Generator random(static_cast<int>(blunder));
    Tally tally(0.02, 3);
    for (int number = 0; number < 60; ++number) {
      const Ledger ledger =
          write_ledger(random, std::array{40, 100, 300, 1500}[number % 4],
                       std::array{1, 3, 6}[number % 3], blunder, 0.08 * (1 + number % 5));
      const auto fit = fit_regression(ledger.x, std::span(ledger.y.data(), ledger.y.size()),
                                      {default_options()});
      tally.add(fit.model, [&](const Regression& found) {
        const Eigen::VectorXd off =
            ledger.x.topRows(ledger.truth.size()) * found.coefficients - ledger.truth;
        return std::sqrt((off.array() + found.intercept).square().mean());
      });
    }
    tally.expect(suite, bar);
  };
  expect_bar("clean", Blunder::none, {0.63, 0});
  expect_bar("slipped", Blunder::slipped_digits, {0.625, 0});
  expect_bar("leverage", Blunder::leverage, {0.575, 6});
  expect_bar("two trends", Blunder::second_trend, {0.6, 2});
}

}  // namespace
}  // namespace tiepoint::testing
