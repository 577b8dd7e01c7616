// The hard cases that are particular to one model.

#include <gmock/gmock.h>

#include <numeric>

#include "support/views.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/batch.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/relative_pose.h"

namespace tiepoint::testing {
namespace {

constexpr int kSeeds = 10;
const Eigen::Matrix3d kMap{{1.1, -0.1, -25}, {0.07, 0.95, 30}, {-2e-4, 1e-4, 1}};

double worst_gap(const Estimate<Eigen::Matrix3d>& found, const Points<2>& a, const Points<2>& b) {
  return found.ok() ? (mapped(*found.model, a) - b).rowwise().norm().maxCoeff() : INFINITY;
}

int inliers_among(const Evidence& found, int first, int count) {
  return std::accumulate(&found.inliers[first], &found.inliers[first] + count, 0);
}

TEST(Homography, SolvesFourCornersEvenIfRepeated) {
  const Points<2> corners{{5, 9}, {620, 22}, {600, 470}, {14, 440}};
  for (const int copies : {1, 6}) {
    const Points<2> a = corners.replicate(copies, 1);
    EXPECT_LT(worst_gap(find_homography(a, mapped(kMap, a)), a, mapped(kMap, a)), 1e-6);
  }
}

TEST(Homography, IsNotDrawnToManyMatchesOntoOnePoint) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Generator random(seed);
    const Points<2> a = random_pixels(random, 80);
    Points<2> b = mapped(kMap, a);
    b.bottomRows(60).rowwise() = Eigen::RowVector2d(200, 150);
    EXPECT_LT(worst_gap(find_homography(a, b), a, mapped(kMap, a)), 1e-3) << seed;
  }
}

TEST(Homography, RefusesALineWithOrWithoutOutliers) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Generator random(seed);
    Points<2> a = random_pixels(random, 90);
    a.topRows(50).col(1) = 0.6 * a.topRows(50).col(0) + random.blob(50, 1, 0.3);
    Points<2> b = mapped(kMap, a);
    b.bottomRows(40) = random_pixels(random, 40);
    EXPECT_EQ(find_homography(a.topRows(50), b.topRows(50)).status, Status::degenerate) << seed;
    EXPECT_FALSE(find_homography(a, b, {}, {.max_trials = 5000}).ok()) << seed;
  }
}

TEST(Homography, TakesMirroredMapCoordinatesAndAnyImageSize) {
  Generator random(1);
  const Points<2> a = random_pixels(random, 40);
  const Points<2> map =
      mapped(Eigen::Matrix3d{{0.05, 0, 412000}, {0, -0.05, 5730000}, {0, 0, 1}} * kMap, a);
  EXPECT_LT(worst_gap(find_homography(a, map), a, map), 1e-5);
  EXPECT_LT(worst_gap(find_homography(map, a), map, a), 1e-3);

  const Points<2> b = mapped(kMap, a) + random.blob(40, 2, 0.5);
  const double threshold = find_homography(a, b).threshold;
  for (const double scale : {1e-6, 0.2, 12.0}) {
    EXPECT_NEAR(find_homography(a * scale, b * scale).threshold / scale, threshold, 0.01);
  }
}

TEST(Homography, HasUnitNormWhereItsLastEntryVanishes) {
  Generator random(2);
  const Points<2> a = random.box(30, 2, 100, 500);
  const Points<2> b = mapped(Eigen::Matrix3d{{3, 0, -200}, {0, 2, 50}, {0.01, 0, 0}}, a);
  const auto found = find_homography(a, b);
  ASSERT_LT(worst_gap(found, a, b), 1e-6);
  EXPECT_NEAR(found.model->norm(), 1, 1e-12);
}

TEST(Homography, RefusesUnitsThatItsMatrixWouldOverflowIn) {
  Generator random(3);
  const Points<2> a = random_pixels(random, 30);
  EXPECT_EQ(find_homography(1e-300 * a, 1e300 * a).status, Status::degenerate);
}

TEST(Homography, KeepsAFewRoughClicks) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Generator random(seed);
    const Points<2> a = random_pixels(random, 10);
    EXPECT_GE(find_homography(a, mapped(kMap, a) + random.blob(10, 2, 3)).inlier_count, 9) << seed;
  }
}

TEST(Homography, LooksPastBestMatchesOnASmallPlane) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Generator random(seed);
    Points<2> a = random_pixels(random, 600);
    Points<2> b = mapped(kMap, a) + random.blob(600, 2, 0.3);
    b.topRows(400) = random_pixels(random, 400);
    a.topRows(30) = random.box(30, 2, 100, 200);
    b.topRows(30) = a.topRows(30).array() + 150;
    std::vector<double> quality(600);
    std::iota(quality.rbegin(), quality.rend(), 0.0);
    EXPECT_LT(worst_gap(find_homography(a, b, {quality}), a, mapped(kMap, a)), 1) << seed;
  }
}

TEST(Homography, DoesNotSettleForPartOfAModelWhereQualityIsNoHelp) {
  for (int seed = 0; seed < 60; ++seed) {
    Generator random(seed);
    const Points<2> a = random_pixels(random, 1000);
    Points<2> b = mapped(kMap, a) + random.blob(1000, 2, 0.5);
    b.bottomRows(870) = random_pixels(random, 870);
    std::vector<double> quality(1000);
    for (double& value : quality) value = random.uniform();
    EXPECT_LT(worst_gap(find_homography(a, b, {quality}), a, mapped(kMap, a)), 1.5) << seed;
  }
}

TEST(Homography, KeepsTheBestOfVeryManyMatches) {
  constexpr int kRows = 100'000;
  Generator random(4);
  const Points<2> a = random_pixels(random, kRows);
  Points<2> b = random_pixels(random, kRows);
  std::vector<double> quality(kRows);
  for (int row = 0; row < kRows; ++row) {
    quality[row] = random.uniform() + (row % 1000 == 0);
    if (quality[row] > 1) b.row(row) = mapped(kMap, a.row(row)) + random.blob(1, 2, 0.3);
  }
  EXPECT_LT(worst_gap(find_homography(a, b, {quality}), a, mapped(kMap, a)), 1);
}

TEST(Fundamental, SevenExactMatchesGiveDoublePrecision) {
  int solved = 0;
  for (int seed = 0; seed < 100; ++seed) {
    const Views views(seed, {.inliers = 20});
    const auto found = find_fundamental(views.a.topRows(7), views.b.topRows(7));
    if (!found.ok()) continue;  // Most sets allow three matrices.
    ++solved;
    for (int row = 0; row < 20; ++row) {
      const Eigen::Vector3d line = *found.model * views.a.row(row).transpose().homogeneous();
      EXPECT_NEAR(line.dot(views.b.row(row).transpose().homogeneous()) / line.head<2>().norm(), 0,
                  1e-6)
          << seed;
    }
  }
  EXPECT_GT(solved, 5);
}

TEST(RelativePose, CopesWithHardMotions) {
  const Camera telephoto{6000, 6000, 320, 240};
  const Camera wide{420, 425, 330, 235, 0, {-0.28, 0.09, 1e-3, -1e-3}};
  const std::vector<Views::Setup> setups = {
      {200, 80, 0.3, 3, 8, {turn(0, 1, 0), {0, 0, -1}}},
      {200, 80, 0.1, 30, 60, {turn(0, 1, 0), {-1, 0, 0}}, telephoto, telephoto},
      {200, 80, 0.03, 100, 1000, {turn(1, 2, 0), {0, 1, 0}}},
      {200, 80, 0.3, 3, 8, {turn(2, 8, 1), {-1, 0, 0.2}}, wide, kCamera}};
  for (const Views::Setup& setup : setups) {
    for (int seed = 0; seed < 4; ++seed) {
      SCOPED_TRACE(std::to_string(&setup - setups.data()) + ", seed " + std::to_string(seed));
      const Views views(seed, setup);
      const auto found = find_relative_pose(views.a, views.b, setup.camera_a, setup.camera_b);
      ASSERT_TRUE(found.ok());
      ASSERT_EQ(found.model->scene, Scene::general);
      EXPECT_LT(degrees_apart(found.model->rotation, setup.motion.rotation), 0.3);
      EXPECT_LT(degrees_between(*found.model->translation, setup.motion.translation), 3);
      EXPECT_GT(inliers_among(found, 0, 200), 180);
    }
  }
}

TEST(RelativePose, NamesATurningCamera) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Rigid motion{turn(2, seed, 0.1), Eigen::Vector3d::Zero()};
    const Views views(
        seed, {.inliers = 120, .outliers = 40, .noise = 0.2 * (seed % 4), .motion = motion});
    const auto found = find_relative_pose(views.a, views.b, kCamera, kCamera);
    ASSERT_TRUE(found.ok());
    EXPECT_EQ(found.model->scene, Scene::rotation_only) << seed;
    EXPECT_FALSE(found.model->translation);
    EXPECT_LT(degrees_apart(found.model->rotation, motion.rotation), 0.1);
  }
}

TEST(RelativePose, GivesBothPosesOfAFlatSceneWhereFundamentalIsDegenerate) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Rigid motion{turn(0, -3, 1), {0.4, 0.1, 0.7}};
    const Views views(seed, {150, 40, 0.2, 5, 5, motion});
    const auto found = find_relative_pose(views.a, views.b, kCamera, kCamera);
    ASSERT_TRUE(found.ok());
    ASSERT_EQ(found.model->scene, Scene::planar) << seed;
    ASSERT_EQ(found.model->alternatives.size(), 1U);
    EXPECT_LT(
        std::min(degrees_between(*found.model->translation, motion.translation),
                 degrees_between(found.model->alternatives[0].translation, motion.translation)),
        3);
    EXPECT_EQ(find_fundamental(views.a, views.b).status, Status::degenerate) << seed;
  }
}

TEST(Epipolar, FindsTheFewMatchesOffAWall) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Views views(seed, {400, 80, 0.3, 9, 9});
    const Views things(seed + 100, {16, 0, 0.3, 3, 5});
    views.a.topRows(16) = things.a;
    views.b.topRows(16) = things.b;
    EXPECT_GE(inliers_among(find_fundamental(views.a, views.b), 0, 16), 13) << seed;
    const auto pose = find_relative_pose(views.a, views.b, kCamera, kCamera);
    ASSERT_TRUE(pose.ok());
    EXPECT_EQ(pose.model->scene, Scene::general);
    EXPECT_LT(degrees_between(*pose.model->translation, Views::Setup().motion.translation), 2);
  }
}

TEST(RelativePose, ListsEveryPoseOfFiveMatches) {
  for (int seed = 0; seed < 50; ++seed) {
    const Views views(seed, {.inliers = 5});
    const auto found = find_relative_pose(views.a, views.b, kCamera, kCamera);
    ASSERT_TRUE(found.ok()) << seed;
    const Eigen::Vector3d truth = Views::Setup().motion.translation;
    double nearest = degrees_between(found.model->translation.value(), truth);
    for (const Rigid& pose : found.model->alternatives) {
      nearest = std::min(nearest, degrees_between(pose.translation, truth));
    }
    EXPECT_LT(nearest, 0.1) << seed;
  }
}

TEST(Triangulate, RecoversPointsAndFlagsThoseBehind) {
  const Views views(1, {.inliers = 20});
  Rigid motion = Views::Setup().motion;
  EXPECT_LT((triangulate(views.a, views.b, kCamera, kCamera, motion) - views.world).norm(), 1e-9);
  motion.translation *= -1;
  EXPECT_TRUE(triangulate(views.a, views.b, kCamera, kCamera, motion).array().isNaN().all());
}

TEST(AbsolutePose, FindsASquareMarkerFromAnySide) {
  const Points<3> marker{{-1, -1, 0}, {1, -1, 0}, {1, 1, 0}, {-1, 1, 0}};
  for (const double tilt : {0.0, 15.0, 40.0, -60.0}) {
    const Rigid truth{turn(tilt, 0, 1e-9), {0, 0, 12}};
    Points<2> pixels(4, 2);
    for (int row = 0; row < 4; ++row) pixels.row(row) = *kCamera.project(truth * marker.row(row));
    const auto found = find_absolute_pose(marker, pixels, kCamera);
    ASSERT_TRUE(found.ok()) << tilt;
    EXPECT_LT(degrees_apart(found.model->rotation, truth.rotation), 1e-3) << tilt;
    EXPECT_LT((found.model->translation - truth.translation).norm(), 1e-4);
  }
}

TEST(FindMany, EqualsAPlainLoopAndGoesOnPastMisuse) {
  std::vector<Views> pairs;
  for (int seed = 0; seed < 12; ++seed) pairs.emplace_back(seed, Views::Setup{60, 20, 0.3, 5, 5});
  pairs[3].b.resize(7, 2);
  const auto find = [](const Views& pair) { return find_homography(pair.a, pair.b); };
  const auto outcomes = find_many(pairs, find, 3);
  EXPECT_THAT(outcomes[3].error, ::testing::HasSubstr("has 7"));
  for (const int i : {0, 4, 11}) {
    EXPECT_EQ(outcomes[i].estimate.value().model.value(), find(pairs[i]).model);
  }
}

}  // namespace
}  // namespace tiepoint::testing
