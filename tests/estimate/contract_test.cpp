#include "estimate/contract.h"

#include <hwy/targets.h>

namespace tiepoint::testing {
namespace {

using Vector = Eigen::VectorXd;

constexpr Camera kOther{700, 760, 300, 250};

double transfer_error(const Eigen::Matrix3d& h, const Eigen::Vector2d& a,
                      const Eigen::Vector2d& b) {
  return ((h * a.homogeneous()).hnormalized() - b).norm();
}

template <class Entry>
Kind plane_map(const Entry& entry, int sample_size, const Eigen::Matrix3d& truth) {
  const auto generate = [=](std::uint64_t seed, int rows) {
    Generator random(seed);
    const Points<2> a = random_pixels(random, rows);
    return Pairs{a, mapped(truth, a)};
  };
  return kind_of(entry, "", sample_size, 0.85, generate, transfer_error);
}

Pairs two_views(std::uint64_t seed, int rows) {
  const Views views(seed, {.inliers = rows, .camera_b = kOther});
  return {views.a, views.b};
}

Pairs known_points(std::uint64_t seed, int rows) {
  const Views views(seed, {.inliers = rows, .camera_b = kOther});
  return {100 * views.world, views.b};
}

Pairs moved_points(std::uint64_t seed, int rows) {
  Generator random(seed);
  const Points<3> a = random.box(rows, 3, 0, 640);
  return {a, moved(a, random.motion())};
}

Pairs responses(std::uint64_t seed, int rows) {
  const Points<2> x = Generator(seed).box(rows, 2, 0, 640);
  return {x, (x * Eigen::Vector2d(0.5, -0.3)).array() + 250};
}

Pairs plane_points(std::uint64_t seed, int rows) {
  const auto [x, y] = responses(seed, rows);
  Pairs pairs{Points<3>(rows, 3), Points<Eigen::Dynamic>(rows, 0)};
  pairs.a << x, y;
  return pairs;
}

std::vector<Kind> kinds() {
  using namespace catalogue;
  const Call cameras{.cameras = {kCamera, kOther}};
  return {plane_map(kHomography, 4,
                    Eigen::Matrix3d{{0.9, 0.05, 40}, {-0.04, 1.05, 10}, {2e-4, -1e-4, 1}}),
          plane_map(kAffine, 3, Eigen::Matrix3d{{0.9, 0.2, 40}, {-0.1, 1.1, 10}, {0, 0, 1}}),
          plane_map(kSimilarity, 2, Eigen::Matrix3d{{0.8, -0.5, 40}, {0.5, 0.8, 10}, {0, 0, 1}}),
          kind_of(kFundamental, "", 7, 0.55, two_views, sampson),
          kind_of(
              kRelativePose, "", 5, 0.65, two_views,
              [](const RelativePose& pose, const Vector& a, const Vector& b) {
                return sampson(fundamental_of(pose, kCamera, kOther), a, b);
              },
              cameras),
          kind_of(
              kAbsolutePose, "", 3, 0.85, known_points,
              [](const Rigid& pose, const Vector& a, const Vector& b) {
                return (*kOther.project(pose * a) - b).norm();
              },
              cameras),
          kind_of(kRigid, "", 3, 0.85, moved_points,
                  [](const Motion& motion, const Vector& a, const Vector& b) {
                    return (motion.rotation * a + motion.translation - b).norm();
                  }),
          kind_of(kHyperplane, "", 3, 0.85, plane_points,
                  [](const Hyperplane& plane, const Vector& point, const Vector& /*none*/) {
                    return std::abs(plane.normal.dot(point) + plane.offset);
                  }),
          kind_of(kRegression, "", 3, 0.85, responses,
                  [](const Regression& fit, const Vector& x, const Vector& y) {
                    return std::abs(fit.coefficients.dot(x) + fit.intercept - y[0]);
                  })};
}

INSTANTIATE_TEST_SUITE_P(Models, Contract, ::testing::ValuesIn(kinds()),
                         ::testing::PrintToStringParamName());

TEST(Catalogue, EveryEstimatorIsUnderContract) {
  const ::testing::UnitTest& all = *::testing::UnitTest::GetInstance();
  std::vector<std::string> tests;
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const ::testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j)
      tests.emplace_back(suite.GetTestInfo(j)->name());
  }
  catalogue::for_each([&](const auto& entry) {
    EXPECT_THAT(tests, ::testing::Contains(::testing::StartsWith(std::string("NamesMisuse/") +
                                                                 entry.signature.name)));
  });
}

TEST_P(Contract, RecoversExactDataExactly) {
  for (int seed = 0; seed < 20; ++seed) {
    make(seed, 30, seed % 2 * 10, 0);
    EXPECT_LT(error(estimate()), 1e-6) << seed;
  }
}

TEST_P(Contract, WithstandsOutliers) {
  for (const double part : {0.0, 0.3, 0.6, 1.0}) {
    for (int seed = 0; seed < 3; ++seed) {
      const int outliers = static_cast<int>(500 * part * GetParam().most_outliers);
      make(seed, 500 - outliers, outliers, 0.5);
      const Answer found = estimate();
      EXPECT_LT(error(found), 0.35) << outliers << " outliers, seed " << seed;
      EXPECT_GT(std::accumulate(found.inliers.begin(), found.inliers.end() - outliers, 0),
                0.93 * (500 - outliers));
      EXPECT_LE(std::accumulate(found.inliers.end() - outliers, found.inliers.end(), 0),
                1 + outliers / 25);
    }
  }
}

TEST_P(Contract, ThresholdFollowsTheNoise) {
  make(1, 400, 100, 0.1);
  const double fine = estimate().threshold;
  make(1, 400, 100, 3);
  const Answer coarse = estimate();
  EXPECT_NEAR(coarse.threshold / fine, 30, 6);
  EXPECT_LT(error(coarse), 1.2);
}

TEST_P(Contract, MaskBelongsToTheModelOnEveryTarget) {
  make(2, 301, 100, 0.7);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    expect_consistent(estimate());
    EXPECT_LT(error(estimate()), 0.35);
    const Answer given = estimate({.threshold = 1.5});
    EXPECT_EQ(given.threshold, 1.5);
    expect_consistent(given);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(Contract, EveryScoreFindsTheModel) {
  make(3, 200, 100, 0.5);
  for (const Score score : {Score::count, Score::msac, Score::mlesac, Score::magsac}) {
    EXPECT_LT(error(estimate({.score = score})), 0.35) << name(score);
  }
}

/// Under a wide threshold many samples have all the inliers, and only a graded score prefers the
/// one that fits them closely.
TEST_P(Contract, GradedScoresPickCloserSamplesThanTheCount) {
  std::array<double, 4> sums = {};
  for (int seed = 0; seed < 12; ++seed) {
    make(seed, 100, 10, 0.5);
    for (int score = 0; score < 4; ++score) {
      sums[score] += error(estimate({.threshold = 8,
                                     .min_trials = 200,
                                     .score = static_cast<Score>(score),
                                     .refine = false}));
    }
  }
  for (int score = 1; score < 4; ++score) EXPECT_LT(sums[score], 0.8 * sums[0]) << score;
}

TEST_P(Contract, SurvivesQualityThatMisleads) {
  if (!GetParam().takes_quality) GTEST_SKIP();
  make(4, 150, 150, 0.3);
  std::vector<double> reversed(300);
  std::iota(reversed.begin(), reversed.end(), 0.0);
  for (const auto& quality : {reversed, std::vector(300, 1.0), std::vector(300, std::nan(""))}) {
    EXPECT_LT(error(estimate({}, {quality})), 0.3);
  }
}

TEST_P(Contract, SkipsRowsThatAreNotFiniteAndIgnoresWildOnes) {
  make(5, 100, 20, 0.3);
  pairs.a(0, 0) = NAN;
  pairs.measured().rightCols(1)(7, 0) = INFINITY;
  pairs.a(9, 1) = 1e30;
  const Answer found = estimate();
  EXPECT_EQ(found.skipped, GetParam().lens_ends ? 3 : 2);
  EXPECT_TRUE(std::isnan(found.residuals[0]) && std::isnan(found.residuals[7]));
  EXPECT_LT(error(found), 0.3);
}

TEST_P(Contract, FindsNoModelInUnrelatedPairs) {
  for (const int rows : {12, 40, 300}) {
    for (int seed = 0; seed < 4; ++seed) {
      make(seed, 0, rows, 0);
      const Answer found = estimate({.max_trials = 2000});
      EXPECT_EQ(found.status, Status::no_consensus) << rows << " rows, seed " << seed;
      EXPECT_THAT(found.inliers, ::testing::Each(0));
    }
  }
}

TEST_P(Contract, RefusesTooFewOrRepeatedPoints) {
  for (const int rows : {0, GetParam().sample_size - 1}) {
    make(6, rows, 0, 0);
    EXPECT_EQ(estimate().status, Status::too_few_points);
  }
  make(6, 50, 0, 0);
  pairs.measured().rowwise() = pairs.measured().row(0).eval();
  // A constant is a fine answer for a regression.
  EXPECT_EQ(estimate({.max_trials = 500}).ok(), pairs.b.cols() == 1);
  pairs.a.rowwise() = pairs.a.row(0).eval();
  EXPECT_FALSE(estimate({.max_trials = 500}).ok());
}

TEST_P(Contract, ReportsAnExhaustedBudget) {
  make(7, 60, 240, 0.3);
  const Answer found = estimate({.max_trials = 21});
  EXPECT_TRUE(found.budget_exhausted);
  EXPECT_EQ(found.trials, 21);
}

TEST_P(Contract, AllSearchesShareOneBudget) {
  for (const int inliers : {0, 150}) {
    make(7, inliers, 300 - inliers, 0.3);
    for (const bool refine : {true, false}) {
      const int trials = estimate({.min_trials = 100, .max_trials = 100, .refine = refine}).trials;
      EXPECT_LE(trials, 100);
      EXPECT_GE(trials, refine ? 100 : 50);
    }
  }
}

TEST_P(Contract, MeetsAThresholdFinerThanFloats) {
  make(10, 60, 20, 0);
  EXPECT_EQ(estimate({.threshold = 1e-3}).inlier_count, 60);
}

TEST_P(Contract, RepeatsItselfAndScalesToManyRows) {
  make(8, 15'000, 5'000, 0.5);
  const Answer found = estimate({.seed = 9});
  EXPECT_LT(error(found), 0.04);
  EXPECT_EQ(found.residuals, estimate({.seed = 9}).residuals);
}

TEST_P(Contract, NamesMisuse) {
  make(9, 30, 0, 0);
  EXPECT_THAT([&] { estimate({.threshold = -1}); }, ::testing::ThrowsMessage<std::invalid_argument>(
                                                        ::testing::HasSubstr("threshold is -1")));
  if (pairs.b.cols() == 0) return;
  pairs.b.conservativeResize(17, Eigen::NoChange);
  EXPECT_THAT([&] { estimate(); },
              ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr("17")));
}

}  // namespace
}  // namespace tiepoint::testing
