#include <gtest/gtest.h>

#include "support/generated.h"
#include "tiepoint/cloud/planes.h"
#include "tiepoint/cloud/registration.h"

namespace tiepoint::testing {
namespace {

/// 3000 points of a floor (z = 0), 2000 and 1000 of two walls (x = 0, y = 0), and 1000 anywhere.
Points<3> corner(Generator& random) {
  Points<3> points = random.box(7000, 3, 0.2, 4);
  points.block(0, 2, 3000, 1) = random.blob(3000, 1, 0.005);
  points.block(3000, 0, 2000, 1) = random.blob(2000, 1, 0.005);
  points.block(5000, 1, 1000, 1) = random.blob(1000, 1, 0.005);
  return points;
}

TEST(Planes, ArePeeledOffUntilNoneIsLeft) {
  Generator random(0);
  Points<3> points = corner(random).rowwise() + Eigen::RowVector3d(450'000, 5'400'000, 300);
  points.bottomRows(10).fill(NAN);
  const Planes found = find_planes(points, 5, {{.max_trials = 5000}});
  ASSERT_EQ(found.planes.size(), 3);
  EXPECT_EQ(found.skipped, 10);
  const Eigen::Map<const Eigen::ArrayXi> labels(found.labels.data(), 7000);
  EXPECT_GT((labels.head(3000) == 1).count(), 2940);
  EXPECT_GT((labels.segment(3000, 2000) == 2).count(), 1950);
  EXPECT_GT((labels.segment(5000, 1000) == 3).count(), 970);
  EXPECT_TRUE((labels.tail(1000) == 0).all());
  EXPECT_LT(found.residuals[5000], 0.03);
}

TEST(Planes, FaceTheWayThatIsAskedFor) {
  Generator random(1);
  const Points<3> points = corner(random);
  const FitOptions brief = {{.max_trials = 5000}};
  const Planes wall = find_planes(points, 2, brief, Facing{Eigen::Vector3d(0.1, -1, 0)});
  ASSERT_EQ(wall.planes.size(), 1);
  EXPECT_GT(wall.planes[0].model->normal.y(), 0.9999);
  EXPECT_FALSE(find_planes(points, 1, brief, Facing{Eigen::Vector3d(1, 1, 1)}).ok());
}

double mean_error(const Registration& found, const Points<3>& a, const Rigid& truth) {
  return found.model ? (moved(a, *found.model) - moved(a, truth)).rowwise().norm().mean()
                     : HUGE_VAL;
}

TEST(Registration, AlignsScansThatHalfOverlapFromAnyStart) {
  for (int seed = 0; seed < 3; ++seed) {
    Generator random(seed);
    const Rigid truth = random.motion();
    const Points<3> a = random.hills(9000, 0, 12, seed);
    const Registration found =
        register_clouds(a, moved(random.hills(7000 + 2000 * seed, 6, 18, seed), truth));
    EXPECT_LT(mean_error(found, a, truth), 0.005) << seed;
    EXPECT_NEAR(found.overlap, 0.5, 0.07);
    EXPECT_LT(found.rms, 0.025);
  }
}

TEST(Registration, CopesWithSurveyCoordinatesStraysAndPiles) {
  Generator random(3);
  Rigid truth = random.motion();
  truth.translation += Eigen::Vector3d(450'000, 5'400'000, 300);
  const Points<3> a = random.hills(9000, 0, 10, 1);
  Points<3> b = moved(random.hills(14'000, 2, 12, 1), truth);
  b.topRows(3000).setZero();
  b.middleRows(3000, 500).fill(NAN);
  b.bottomRows(500) = moved(random.box(500, 3, -3, 12), truth);
  const Registration found = register_clouds(a, b, {.threads = 1});
  ASSERT_LT(mean_error(found, a, truth), 0.005);
  EXPECT_EQ(register_clouds(a, b, {.threads = 3}).model->rotation, found.model->rotation);
}

TEST(Registration, RefusesScansThatDoNotOverlap) {
  Generator random(4);
  EXPECT_EQ(register_clouds(random.hills(4000, 0, 9, 1), random.hills(4000, 10, 19, 1)).status,
            Status::no_consensus);
  EXPECT_FALSE(
      register_clouds(Points<3>(random.box(3000, 3)), Points<3>(random.box(3000, 3))).ok());
  EXPECT_EQ(register_clouds(Points<3>::Zero(500, 3), Points<3>(0, 3)).status,
            Status::too_few_points);
}

TEST(Registration, RefusesShapesThatFitInManyWays) {
  Generator random(5);
  const auto status = [&](const auto& shape) {
    return register_clouds(Points<3>(shape() + random.blob(4000, 3, 0.002)),
                           moved(shape(), random.motion()))
        .status;
  };
  const auto plane = [&] {
    return Points<3>(random.box(4000, 3) * Eigen::Vector3d(1, 1, 0).asDiagonal());
  };
  const auto sphere = [&] { return Points<3>(random.blob(4000, 3).rowwise().normalized()); };
  const auto brick = [&] {
    Points<3> points = random.box(4000, 3, -1, 1);
    for (int i = 0; i < 4000; ++i) points(i, i % 3) = i % 2 == 0 ? 1 : -1;
    return Points<3>(points * Eigen::Vector3d(1, 0.7, 0.5).asDiagonal());
  };
  EXPECT_EQ(status(plane), Status::degenerate);
  EXPECT_EQ(status(sphere), Status::degenerate);
  EXPECT_EQ(status(brick), Status::degenerate);
}

}  // namespace
}  // namespace tiepoint::testing
