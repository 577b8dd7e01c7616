#include "tiepoint/estimate/linear.h"

#include <gmock/gmock.h>

#include "support/generated.h"

namespace tiepoint::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::ThrowsMessage;
using Table = Points<Eigen::Dynamic>;

/// y = 1 + (x₁ + x₂ + ...)/2 in the last column. The first `outliers` rows have any y.
Table sloped(Generator& random, int rows, int outliers, double sigma, int x_columns = 1) {
  Table table = random.box(rows, x_columns + 1, 0, 10);
  for (int i = 0; i < rows; ++i) {
    table(i, x_columns) = i < outliers
                              ? random.uniform(-10, 20 + 5 * x_columns)
                              : 1 + table.row(i).head(x_columns).sum() / 2 + random.noise(sigma);
  }
  return table;
}

Fit<Regression> regress(const Table& table, const FitOptions& options = {}) {
  const auto last = table.col(table.cols() - 1);
  return fit_regression(table.leftCols(table.cols() - 1),
                        std::vector<double>(last.begin(), last.end()), options);
}

double slope_error(const Fit<Regression>& fit) {
  return fit.model ? (fit.model->coefficients.array() - 0.5).abs().maxCoeff() : HUGE_VAL;
}

TEST(Regression, FindsSlopeAndNoiseAtAnyOutlierShare) {
  for (int seed = 0; seed < 20; ++seed) {
    Generator random(seed);
    const int outliers = 20 * seed;
    const auto fit = regress(sloped(random, 500, outliers, 0.1));
    EXPECT_LT(slope_error(fit), 0.15 / std::sqrt(500 - outliers)) << seed;
    EXPECT_NEAR(fit.sigma, 0.1, 0.025) << seed;
    EXPECT_NEAR(fit.inlier_count, 500 - outliers, 18) << seed;
  }
}

TEST(Regression, LabelsRowsByTheirResidualUnderTheModel) {
  Generator random(1);
  Table table = sloped(random, 5000, 1500, 0.2, 3);
  table(7, 1) = NAN;
  table(4000, 3) = HUGE_VAL;
  for (const Method method :
       {Method::ransac, Method::least_squares, Method::huber, Method::cauchy, Method::em}) {
    const auto fit = regress(table, {.method = method});
    ASSERT_TRUE(fit.ok());
    EXPECT_EQ(fit.skipped, 2);
    EXPECT_THAT((std::array{fit.residuals[7], fit.residuals[4000]}), Each(IsNan()));
    for (int i = 8; i < 4000; i += 7) {
      const double predicted =
          table.row(i).head(3).dot(fit.model->coefficients) + fit.model->intercept;
      ASSERT_NEAR(fit.residuals[i], std::abs(table(i, 3) - predicted), 1e-12);
      ASSERT_EQ(fit.inliers[i], fit.residuals[i] <= fit.threshold);
    }
  }
}

TEST(Regression, IsExactOnExactData) {
  Generator random(2);
  const auto fit = regress(sloped(random, 300, 100, 0, 4));
  EXPECT_LT(slope_error(fit), 1e-13);
  EXPECT_EQ(fit.inlier_count, 200);

  Table constant = sloped(random, 100, 100, 0);
  constant.col(1).tail(70).fill(4);
  EXPECT_EQ(regress(constant).inlier_count, 70);
}

TEST(Regression, IsNotMisledByCoincidences) {
  Generator random(3);
  Table zeros = sloped(random, 300, 0, 1);
  zeros.col(1).head(90).fill(0);
  EXPECT_LT(slope_error(regress(zeros)), 0.1) << "zeros for missing values";

  Table rounded = sloped(random, 1000, 0, 0.5).array().round();
  EXPECT_LT(slope_error(regress(rounded)), 0.04) << "whole numbers";

  Table wild = sloped(random, 300, 180, 0.1);
  wild.col(1).head(90) *= 1e8;
  EXPECT_LT(slope_error(regress(wild)), 0.02) << "outliers at two scales";

  Table leverage = sloped(random, 200, 0, 0.1);
  leverage.col(0).head(50).array() += 100;
  EXPECT_LT(slope_error(regress(leverage)), 0.02) << "outliers in x";
}

TEST(Regression, KeepsAllOfAWeakTrendOrAHandfulOfRows) {
  Generator random(4);
  EXPECT_GT(regress(sloped(random, 400, 0, 3)).inlier_count, 385);
  EXPECT_EQ(regress(sloped(random, 5, 0, 0.05)).inlier_count, 5);
  EXPECT_LT(slope_error(regress(sloped(random, 2, 0, 0))), 1e-12);
}

TEST(LinearFits, FindTheGrossErrorAmongAFewWholeNumbers) {
  EXPECT_EQ(regress(Table{{1, 2}, {2, 4}, {3, 6}, {4, 8}, {5, 30}}).inlier_count, 4);
  EXPECT_EQ(regress(Table{{1, 2}, {2, 4.1}, {3, 5.9}}).inlier_count, 3);
  // The example of Fischler and Bolles 1981, where dropping the worst residual goes wrong.
  const Table points{{0, 0}, {1, 1}, {2, 2}, {3, 2}, {3, 3}, {4, 4}, {10, 2}};
  EXPECT_THAT(fit_hyperplane(points, {{.threshold = 0.8}}).inliers,
              ::testing::ElementsAre(1, 1, 1, 1, 1, 1, 0));
}

TEST(Regression, ReweightsWhereSamplingWouldTakeTooLong) {
  Generator random(5);
  const auto fit = regress(sloped(random, 1500, 400, 0.1, 40));
  EXPECT_EQ(fit.method, Method::cauchy);
  EXPECT_THAT(fit.note, HasSubstr("trials"));
  EXPECT_LT(slope_error(fit), 0.005);
}

TEST(Regression, LearnsAColumnThatFewRowsHave) {
  Generator random(6);
  Table table = sloped(random, 100'000, 5000, 0.1, 2);
  table.col(2) -= table.col(1) / 2;
  table.col(1).setZero();
  table.bottomRows(9).rightCols(2).rowwise() += Eigen::RowVector2d(20, 10);
  EXPECT_LT(slope_error(regress(table)), 0.01);
}

TEST(Regression, TakesItsThresholdFromSigmaAndAlpha) {
  Generator random(7);
  const Table table = sloped(random, 300, 100, 0.3);
  EXPECT_NEAR(regress(table, {{.sigma = 0.3, .alpha = 0.05}}).threshold, 0.588, 1e-3);
  for (const Score score : {Score::count, Score::msac, Score::mlesac, Score::magsac}) {
    const auto given = regress(table, {{.threshold = 0.7, .score = score}});
    EXPECT_EQ(given.threshold, 0.7);
    EXPECT_LT(slope_error(given), 0.03);
    EXPECT_LT(slope_error(regress(table, {{.score = score}})), 0.03);
  }
}

TEST(Regression, GivesEachRowAProbabilityByEm) {
  Generator random(8);
  const auto fit = regress(sloped(random, 1000, 400, 0.2), {.method = Method::em});
  const Eigen::Map<const Eigen::ArrayXd> chances(fit.probabilities.data(), 1000);
  EXPECT_NEAR(chances.sum(), 600, 10);
  EXPECT_GT(chances.tail(600).mean(), 0.95);
  EXPECT_NEAR(fit.sigma, 0.2, 0.02);
}

TEST(Regression, IsTheSameOnAnyNumberOfThreads) {
  Generator random(9);
  const Table table = sloped(random, 150'000, 50'000, 0.2);
  EXPECT_EQ(regress(table, {.threads = 1}).residuals, regress(table, {.threads = 3}).residuals);
}

TEST(Hyperplane, IsTheSameInAnyUnitAndAtAnyOffset) {
  Generator random(10);
  const Table table = sloped(random, 400, 200, 0.05, 2);
  const auto plain = fit_hyperplane(table);
  ASSERT_TRUE(plain.ok());
  EXPECT_NEAR(plain.model->normal[2], 1 / std::sqrt(1.5), 2e-3);
  for (const double unit : {1e-100, 1e-6, 1e7, 1e100}) {
    const auto fit = fit_hyperplane(Table((table.array() + 5e6) * unit));
    EXPECT_EQ(fit.inliers, plain.inliers) << unit;
    EXPECT_NEAR(fit.sigma / unit, plain.sigma, 1e-3) << unit;
  }
}

TEST(Hyperplane, IsFoundUprightAndInManyDimensions) {
  Generator random(11);
  Table upright = random.box(22, 2, -20, 20);
  upright.col(0).head(20).fill(3);
  const auto line = fit_hyperplane(upright);
  EXPECT_EQ(line.inlier_count, 20);
  EXPECT_EQ(line.model->offset, -3);
  EXPECT_NEAR(fit_hyperplane(sloped(random, 1500, 300, 0.01, 19)).model->normal[19],
              1 / std::sqrt(5.75), 1e-3);
}

TEST(Hyperplane, CountsAPileOfRepeatsOnce) {
  Generator random(12);
  Table points = sloped(random, 30'000, 100, 0.02, 2);
  points.bottomRows(29'000).rowwise() = Eigen::RowVector3d(0, 0, 1.05);
  const auto fit = fit_hyperplane(points);
  EXPECT_NEAR(-fit.model->offset / fit.model->normal[2], 1, 0.01);
}

TEST(LinearFits, RefuseDataWithoutStructure) {
  for (int seed = 0; seed < 10; ++seed) {
    Generator random(seed);
    const int rows = 40 + 30 * seed;
    EXPECT_EQ(fit_hyperplane(random.box(rows, 2)).status, Status::no_consensus);
    EXPECT_EQ(fit_hyperplane(random.blob(rows, 3)).status, Status::no_consensus);
    EXPECT_EQ(fit_hyperplane(random.box(rows, 2), {{.threshold = 0.02}}).status,
              Status::no_consensus);
    EXPECT_EQ(fit_hyperplane(Table(random.box(rows, 2, 0, 6).array().floor())).status,
              Status::no_consensus);
    const auto fit = regress(random.box(rows, 2));
    EXPECT_FALSE(fit.model);
    EXPECT_THAT(fit.inliers, Each(0));
  }
}

TEST(LinearFits, SayWhyRowsDetermineNoModel) {
  Generator random(13);
  EXPECT_EQ(fit_hyperplane(Table(0, 2)).status, Status::too_few_points);
  EXPECT_EQ(fit_hyperplane(Table::Constant(9, 2, NAN)).skipped, 9);
  EXPECT_EQ(fit_hyperplane(Table::Ones(9, 2)).status, Status::degenerate);
  const Table pole = random.box(200, 1) * Eigen::RowVector3d(1, 2, 3);
  EXPECT_EQ(fit_hyperplane(pole).status, Status::degenerate);
  EXPECT_EQ(fit_hyperplane(Table(pole + random.blob(200, 3, 0.01))).status, Status::degenerate);
  Table upright = random.box(50, 2);
  upright.col(0).fill(2);
  EXPECT_EQ(regress(upright).status, Status::degenerate);
}

TEST(LinearFits, NameWhatIsWrongWithACall) {
  EXPECT_THAT([] { fit_regression(Table::Ones(3, 1), std::vector<double>(2)); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("y has 2")));
  EXPECT_THROW(fit_hyperplane(Table::Ones(3, 1)), std::invalid_argument);
  EXPECT_THROW(fit_hyperplane(Table::Ones(3, 3), {}, Facing{Eigen::Vector3d::Zero()}),
               std::invalid_argument);
}

}  // namespace
}  // namespace tiepoint::testing
