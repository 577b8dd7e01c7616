#include "tiepoint/ransac/search.h"

#include <gtest/gtest.h>

#include <numeric>

#include "support/generated.h"
#include "tiepoint/models/hyperplane.h"
#include "tiepoint/ransac/bail_out.h"
#include "tiepoint/ransac/nfa.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint::testing {
namespace {

/// Points in the unit square, of which the first lie near the line y = 0.5.
struct Line {
  Line(int inliers, double sigma, std::span<const double> quality = {}, int rows = 1000)
      : points(points_of(rows, inliers, sigma)),
        data({points.data(), 2, {0, 0}}, {}, rows, quality),
        problem(data, {}) {}

  static Matrix points_of(int rows, int inliers, double sigma) {
    Generator random(1);
    Matrix points = random.box(rows, 2);
    points.col(1).head(inliers) = random.blob(inliers, 1, sigma).array() + 0.5;
    return points;
  }

  SearchResult search(const SearchPlan& plan, double threshold = 0.003) const {
    return tiepoint::search(problem, ThresholdScoring(Score::msac, threshold, 1, 0.01, 1), plan);
  }

  Matrix points;
  Dataset data;
  HyperplaneProblem problem;
};

const Parameters kTrueLine = {0, 1, 0, 0.5};

TEST(Search, StopsAtTheTrialsThatItsInliersCallFor) {
  for (const int inliers : {50, 100, 300}) {
    const SearchResult result = Line(inliers, 1e-4).search({.max_trials = 100'000});
    EXPECT_GE(result.best.support.votes, inliers);
    const double required = required_trials(result.best.support.votes / 1000, 2, 0.99);
    EXPECT_GE(result.trials, required);
    EXPECT_LT(result.trials, required + Problem::kBatch);
    EXPECT_FALSE(result.budget_exhausted);
  }
}

TEST(Search, KeepsToItsBoundsOnTrials) {
  EXPECT_EQ(Line(900, 1e-4).search({.min_trials = 160, .max_trials = 1000}).trials, 160);
  const SearchResult cut = Line(50, 1e-4).search({.max_trials = 37});
  EXPECT_EQ(cut.trials, 37);
  EXPECT_TRUE(cut.budget_exhausted);
}

TEST(Search, EndsSoonerOnARankingOnlyIfTheModelIsTrusted) {
  std::vector<double> quality(1000);
  std::iota(quality.rbegin(), quality.rend(), 0.0);
  const Line line(50, 1e-4, quality);
  SearchPlan plan{.max_trials = 100'000, .check_trials = 16};
  const SearchResult ranked = line.search(plan);
  EXPECT_GE(ranked.best.support.votes, 50);
  EXPECT_LT(ranked.trials, 200);
  plan.trusted = [](const Hypothesis&, const Residuals&) { return false; };
  EXPECT_GT(line.search(plan).trials, 1000);
}

TEST(Search, LocalOptimizationGathersMoreInliersThanASample) {
  const Line line(500, 0.001);
  SearchPlan plan{.max_trials = 16};
  const double optimized = line.search(plan).best.support.score;
  plan.optimize = LocalOptimization::none;
  EXPECT_GT(optimized, 1.01 * line.search(plan).best.support.score);
}

TEST(Search, GivesNoModelForFewerRowsThanASample) {
  const SearchResult result = Line(1, 0, {}, 1).search({.max_trials = 100});
  EXPECT_TRUE(result.best.model.empty());
  EXPECT_EQ(result.trials, 0);
}

TEST(BailOut, DropsPoorHypothesesAndKeepsGoodOnes) {
  const Line line(200, 1e-4);
  const BailOutTest test(1000, 0.003, 180);
  EXPECT_TRUE(test.passes(line.problem, kTrueLine));
  EXPECT_FALSE(test.passes(line.problem, Parameters{1, 0, 0.5, 0}));
  EXPECT_FALSE(BailOutTest(1000, 0.003, 600).passes(line.problem, kTrueLine));
}

TEST(AContrario, PicksTheThresholdThatSuitsTheNoiseAndGivesChanceNoVotes) {
  AContrarioScoring::Levels levels;
  for (int k = 0; k < AContrarioScoring::kLevels; ++k) {
    const double threshold = 0.2 * std::pow(0.4, k);
    levels[k] = {threshold, {1000, 2, 2 * threshold, log_choices(1000, 2)}};
  }
  const auto support = [&](const Line& line) {
    return AContrarioScoring(levels, 0).evaluate(Residuals(line.problem, kTrueLine).squared(),
                                                 line.data);
  };
  for (const double sigma : {0.0003, 0.002, 0.015}) {
    const Support found = support(Line(300, sigma));
    EXPECT_NEAR(found.threshold / sigma, 3, 2);
    EXPECT_GT(found.votes, 250);
  }
  EXPECT_EQ(support(Line(0, 0)).votes, 0);
}

}  // namespace
}  // namespace tiepoint::testing
