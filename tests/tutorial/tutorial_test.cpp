#include <gtest/gtest.h>

#include "experiments.h"
#include "tiepoint/ransac/statistics.h"

namespace tutorial {
namespace {

using namespace tiepoint;

TEST(Tutorial, CountsTrials) {
  EXPECT_EQ(required_trials(0.5, 4, 0.99), 72);
  EXPECT_EQ(required_trials(0.3, 4, 0.99), 567);
  EXPECT_EQ(required_trials(0.5, 5, 0.999), 218);
  EXPECT_EQ(required_trials(0.5, 8, 0.999), 1765);
  EXPECT_EQ(required_trials(9.0 / 11, 2, 0.95), 3);
  EXPECT_EQ(required_trials(0.95, 82, 0.99), 307);
  EXPECT_NEAR(required_trials(0.9, 82, 0.99), 26'000, 100);
  EXPECT_NEAR(required_trials(0.8, 82, 0.99), 4e8, 1e7);
}

TEST(Tutorial, OnlyASearchEscapesOutliersThatAgree) {
  constexpr int kSets = 41;
  const auto median_slope = [](const FitOptions& options, double least, double most) {
    std::vector<double> slopes;
    for (int seed = 0; seed < kSets; ++seed) {
      const Data data = two_lines(seed);
      slopes.push_back(fit_regression(data.x, data.y, options).model.value().coefficients[0]);
    }
    std::ranges::sort(slopes);
    EXPECT_GT(slopes.front(), least);
    EXPECT_LT(slopes.back(), most);
    return slopes[kSets / 2];
  };
  EXPECT_NEAR(median_slope({kTextbook, Method::least_squares}, 0.7, 1.1), 0.85, 0.05);
  EXPECT_NEAR(median_slope({kTextbook, Method::huber}, 0.6, 1.2), 0.85, 0.07);
  EXPECT_NEAR(median_slope({kTextbook, Method::cauchy}, 0.6, 1.2), 0.85, 0.07);
  EXPECT_NEAR(median_slope({kTextbook, Method::ransac}, 0.42, 0.58), 0.5, 0.01);
  EXPECT_NEAR(median_slope({kTextbook, Method::em}, 0.42, 0.58), 0.5, 0.01);
  EXPECT_NEAR(median_slope({}, 0.42, 0.58), 0.5, 0.01);
}

TEST(Tutorial, TheTrialCountFallsAsTheConsensusGrows) {
  const std::vector<Improvement> steps = watch_search(two_lines(6), 0);
  EXPECT_EQ(steps.front().required, 1000);
  EXPECT_TRUE(std::ranges::is_sorted(steps, std::greater(), &Improvement::required));
  EXPECT_GE(steps.back().inliers, 28);
  EXPECT_LE(steps.back().required, 19);
}

TEST(Tutorial, ScoresDifferLittle) {
  // The median of 300 has a standard error of about 0.002.
  EXPECT_NEAR(median_slope_error(Score::count), 0.033, 0.006);
  EXPECT_NEAR(median_slope_error(Score::msac), 0.030, 0.006);
  EXPECT_NEAR(median_slope_error(Score::mlesac), 0.031, 0.006);
}

TEST(Tutorial, ReweightingRecoversTheHourlyModel) {
  const HourlyFit hourly = fit_hourly_model(0);
  EXPECT_EQ(hourly.rank, 79);
  EXPECT_EQ(hourly.fit.method, Method::cauchy);
  EXPECT_NE(hourly.fit.note.find("rank"), std::string::npos);
  EXPECT_LT(hourly.error, 0.04);
  EXPECT_GT(hourly.least_squares_error, 0.7);
}

}  // namespace
}  // namespace tutorial
