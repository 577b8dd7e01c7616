#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <set>

#include "support/generated.h"
#include "tiepoint/ransac/nfa.h"
#include "tiepoint/ransac/problem.h"
#include "tiepoint/ransac/sampler.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint::testing {
namespace {

TEST(Statistics, TrialCountSurvivesTinyAndCertainChances) {
  EXPECT_EQ(required_trials(0.5, 4, 0.99), 72);
  EXPECT_NEAR(required_trials(0.01, 10, 0.99) / 4.60517e20, 1, 1e-5);
  EXPECT_EQ(required_trials(1, 4, 0.99), 1);
  EXPECT_EQ(required_trials(0, 4, 0.99), INFINITY);
  EXPECT_THROW(required_trials(1.5, 4, 0.99), std::invalid_argument);
}

TEST(Statistics, GateMatchesTheChiSquaredTable) {
  for (const auto& [dimensions, quantile] : {std::pair(1, 3.841), {2, 5.991}, {3, 7.815}}) {
    EXPECT_NEAR(chi_squared_gate(2, dimensions, 0.05), 2 * std::sqrt(quantile), 1e-3);
  }
}

TEST(Chance, NeedsMoreVotesWhereChanceGivesMore) {
  EXPECT_EQ((Chance{4, 4, 0.5}.votes_needed()), 4);
  EXPECT_EQ((Chance{5, 4, 1e-5, std::log(5)}.votes_needed()), 5);
  EXPECT_GT((Chance{5, 4, 1e-2, std::log(5)}.votes_needed()), 5);
  // 1000 rows at 10% give 100 ± 9.5 by chance; the tail is under 1e-9 from 162.
  EXPECT_NEAR((Chance{1004, 4, 0.1, std::log(1e6)}.votes_needed()), 4 + 162, 1);
}

TEST(Chance, FollowsTheExactBinomialTail) {
  for (const auto& [n, p] : {std::pair(12, 0.01), {60, 0.2}, {900, 0.003}}) {
    const Chance chance{n, 0, p};
    const int needed = chance.votes_needed();
    EXPECT_LT(chance.significance(needed - 1), kSignificant);
    double tail = 0;
    for (int k = needed; k <= n; ++k) {
      tail += std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) +
                       k * std::log(p) + (n - k) * std::log1p(-p));
    }
    EXPECT_LT(tail, 1e-3);
    EXPECT_NEAR(chance.significance(needed), -std::log(tail), 0.15) << n;
  }
}

TEST(Sampler, DrawsDistinctRowsFromTheBest) {
  const Points<Eigen::Dynamic> points = Generator(1).box(500, 1);
  std::vector<double> quality(500);
  for (int row = 0; row < 500; ++row) quality[row] = std::pow(1.2, row);
  const Dataset data({points.data(), 1}, {}, 500, quality);
  Sampler sampler(data, 5, 0);
  const std::span<const int> samples = sampler.draw(6);
  for (int sample = 0; sample < Problem::kBatch; ++sample) {
    std::set<int> rows;
    for (int member = 0; member < 5; ++member) {
      rows.insert(data.source()[samples[member * Problem::kBatch + sample]]);
    }
    EXPECT_EQ(rows.size(), 5U);
    EXPECT_GE(*rows.begin(), 494);
  }
}

/// MAGSAC++'s weight, integrated numerically.
double magsac_loss(double u) {
  constexpr double kEnd = 3.64 * 3.64 / 2;
  const auto upper_gamma = [](double x) {
    return std::sqrt(x) * std::exp(-x) + std::sqrt(std::numbers::pi) / 2 * std::erfc(std::sqrt(x));
  };
  double sum = 0;
  for (int i = 0; i < 1000; ++i) {
    sum += upper_gamma((i + 0.5) / 1000 * u * kEnd) - upper_gamma(kEnd);
  }
  return sum * u;
}

TEST(Scores, EveryTargetAgreesWithPlainDoubles) {
  Generator random(3);
  const Points<Eigen::Dynamic> points = random.box(101, 1);
  const Dataset data({points.data(), 1}, {}, 101);
  std::vector<float> squared(Dataset::padded(101), NAN);
  const double sigma = 1 / chi_squared_gate(1, 1, 0.01);
  std::array<double, 4> wanted = {};
  std::vector<double> ratios;
  for (int row = 0; row < 101; ++row) {
    const double u = squared[row] = static_cast<float>(random.uniform(0, row < 60 ? 0.5 : 3));
    ratios.push_back(10 * std::exp(-u / (2 * sigma * sigma)) /
                     (sigma * std::sqrt(2 * std::numbers::pi)));
    if (u > 1) continue;
    wanted[0] += 1;
    wanted[1] += 1 - u;
    wanted[3] += 1 - magsac_loss(u) / magsac_loss(1);
  }
  for (int percent = 1; percent < 100; ++percent) {
    double likelihood = 0;
    for (const double ratio : ratios) likelihood += std::log(1 + 0.01 * percent * (ratio - 1));
    wanted[2] = std::max(wanted[2], likelihood);
  }
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int score = 0; score < 4; ++score) {
      const Support support =
          ThresholdScoring(static_cast<Score>(score), 1, 1, 0.01, 10).evaluate(squared, data);
      EXPECT_NEAR(support.score, wanted[score], 0.03)
          << hwy::TargetName(target) << ", score " << score;
      EXPECT_EQ(support.votes, wanted[0]);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace tiepoint::testing
