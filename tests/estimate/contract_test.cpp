// What every estimator of pairs promises, whatever its model.

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <functional>
#include <numeric>

#include "support/views.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/estimate/rigid.h"

namespace tiepoint::testing {
namespace {

using Rows = Points<Eigen::Dynamic>;

struct Pairs {
  Rows a;
  Rows b;
};

/// The evidence, and the model's residual written out again in plain doubles.
struct Answer : Evidence {
  std::function<double(const Eigen::VectorXd& a, const Eigen::VectorXd& b)> residual = {};
};

struct Kind {
  std::string name;
  int sample_size;
  /// The highest share of outliers that the sweep goes to.
  double most_outliers;
  /// Exact pairs, in units where the data span about 640.
  std::function<Pairs(std::uint64_t seed, int rows)> generate;
  std::function<Answer(const Pairs&, const Hints&, const RansacOptions&)> estimate;
};

void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.name; }

template <class Model, class Residual>
Answer answer(const Estimate<Model>& estimate, Residual residual) {
  EXPECT_EQ(estimate.ok(), estimate.model.has_value());
  if (!estimate.model) return {estimate};
  return {estimate, [=](const auto& a, const auto& b) { return residual(*estimate.model, a, b); }};
}

double transfer(const Eigen::Matrix3d& h, const Eigen::Vector2d& a, const Eigen::Vector2d& b) {
  return ((h * a.homogeneous()).hnormalized() - b).norm();
}

double sampson(const Eigen::Matrix3d& f, const Eigen::Vector2d& a, const Eigen::Vector2d& b) {
  const Eigen::Vector3d in_b = f * a.homogeneous();
  const Eigen::Vector3d in_a = f.transpose() * b.homogeneous();
  return std::abs(b.homogeneous().dot(in_b)) /
         std::sqrt(in_a.head<2>().squaredNorm() + in_b.head<2>().squaredNorm());
}

Kind plane_map(const char* name, int sample_size, decltype(&find_homography) find,
               const Eigen::Matrix3d& truth) {
  return {name, sample_size, 0.85,
          [=](std::uint64_t seed, int rows) {
            Generator random(seed);
            const Points<2> a = random_pixels(random, rows);
            return Pairs{a, mapped(truth, a)};
          },
          [=](const Pairs& p, const Hints& hints, const RansacOptions& options) {
            return answer(find(p.a, p.b, hints, options), transfer);
          }};
}

std::vector<Kind> kinds() {
  const Camera other{700, 760, 300, 250};
  const auto two_views = [=](std::uint64_t seed, int rows) {
    const Views views(seed, {.inliers = rows, .camera_b = other});
    return Pairs{views.a, views.b};
  };
  return {
      plane_map("homography", 4, find_homography,
                Eigen::Matrix3d{{0.9, 0.05, 40}, {-0.04, 1.05, 10}, {2e-4, -1e-4, 1}}),
      plane_map("affine", 3, find_affine,
                Eigen::Matrix3d{{0.9, 0.2, 40}, {-0.1, 1.1, 10}, {0, 0, 1}}),
      plane_map("similarity", 2, find_similarity,
                Eigen::Matrix3d{{0.8, -0.5, 40}, {0.5, 0.8, 10}, {0, 0, 1}}),
      {"fundamental", 7, 0.55, two_views,
       [](const Pairs& p, const Hints& hints, const RansacOptions& options) {
         return answer(find_fundamental(p.a, p.b, hints, options), sampson);
       }},
      {"relative_pose", 5, 0.65, two_views,
       [=](const Pairs& p, const Hints& hints, const RansacOptions& options) {
         return answer(
             find_relative_pose(p.a, p.b, kCamera, other, hints, options),
             [=](const RelativePose& pose, const auto& a, const auto& b) {
               const Eigen::Matrix3d e = -pose.rotation.colwise().cross(pose.translation.value());
               return sampson(other.matrix().inverse().transpose() * e * kCamera.matrix().inverse(),
                              a, b);
             });
       }},
      {"absolute_pose", 3, 0.85,
       [=](std::uint64_t seed, int rows) {
         const Views views(seed, {.inliers = rows, .camera_b = other});
         return Pairs{100 * views.world, views.b};
       },
       [=](const Pairs& p, const Hints& hints, const RansacOptions& options) {
         return answer(find_absolute_pose(p.a, p.b, other, hints, options),
                       [=](const Rigid& pose, const Eigen::Vector3d& a, const Eigen::Vector2d& b) {
                         return (*other.project(pose * a) - b).norm();
                       });
       }},
      {"rigid", 3, 0.85,
       [](std::uint64_t seed, int rows) {
         Generator random(seed);
         const Points<3> a = random.box(rows, 3, 0, 640);
         return Pairs{a, moved(a, random.motion())};
       },
       [](const Pairs& p, const Hints&, const RansacOptions& options) {
         return answer(
             find_rigid(p.a, p.b, {options}),
             [](const Motion& motion, const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
               return (motion.rotation * a + motion.translation - b).norm();
             });
       }}};
}

class Contract : public ::testing::TestWithParam<Kind> {
 protected:
  /// Makes `exact`, and from it `pairs`: noisy in b, with all rows past `inliers` mismatched.
  void make(std::uint64_t seed, int inliers, int outliers, double noise) {
    pairs = exact = GetParam().generate(seed, inliers + outliers);
    pairs.b.bottomRows(outliers) = GetParam().generate(seed + 1000, outliers).b;
    if (outliers > 1) pairs.b.bottomRows(outliers).colwise().reverseInPlace();
    pairs.b += Generator(seed + 2000).blob(inliers + outliers, pairs.b.cols(), noise);
  }

  Answer estimate(const RansacOptions& options = {}, const Hints& hints = {}) const {
    return GetParam().estimate(pairs, hints, options);
  }

  /// The mean residual of the exact pairs.
  double error(const Answer& found) const {
    if (!found.ok()) return INFINITY;
    double sum = 0;
    for (int row = 0; row < exact.a.rows(); ++row) {
      sum += found.residual(exact.a.row(row), exact.b.row(row));
    }
    return sum / static_cast<double>(exact.a.rows());
  }

  void expect_consistent(const Answer& found) const {
    ASSERT_TRUE(found.ok());
    for (int row = 0; row < pairs.a.rows(); ++row) {
      ASSERT_EQ(found.inliers[row], found.residuals[row] <= found.threshold) << row;
      if (!std::isfinite(found.residuals[row])) continue;  // Skipped, or behind a camera.
      const double plain = found.residual(pairs.a.row(row), pairs.b.row(row));
      ASSERT_NEAR(found.residuals[row], plain, 1e-7 * (1 + plain)) << row;
    }
    EXPECT_EQ(found.inlier_count, std::accumulate(found.inliers.begin(), found.inliers.end(), 0));
  }

  Pairs exact;
  Pairs pairs;
};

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

TEST_P(Contract, SurvivesQualityThatMisleads) {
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
  pairs.b(7, 1) = INFINITY;
  pairs.a(9, 1) = 1e30;
  const Answer found = estimate();
  EXPECT_EQ(found.skipped, 2);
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
  pairs.b.rowwise() = pairs.b.row(0).eval();
  EXPECT_FALSE(estimate({.max_trials = 500}).ok());
  pairs.a.rowwise() = pairs.a.row(0).eval();
  EXPECT_FALSE(estimate({.max_trials = 500}).ok());
}

TEST_P(Contract, ReportsAnExhaustedBudget) {
  make(7, 60, 240, 0.3);
  const Answer found = estimate({.max_trials = 21});
  EXPECT_TRUE(found.budget_exhausted);
  EXPECT_EQ(found.trials, 21);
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
  pairs.b.conservativeResize(17, Eigen::NoChange);
  EXPECT_THAT([&] { estimate(); },
              ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr("17")));
}

INSTANTIATE_TEST_SUITE_P(Models, Contract, ::testing::ValuesIn(kinds()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace tiepoint::testing
