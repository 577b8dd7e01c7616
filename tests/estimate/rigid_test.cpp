#include "tiepoint/estimate/rigid.h"

#include <gtest/gtest.h>

#include <Eigen/LU>

#include "support/generated.h"

namespace tiepoint::testing {
namespace {

TEST(Rigid, IsFoundWithItsNoiseInAnyUnit) {
  for (int seed = 0; seed < 18; ++seed) {
    Generator random(seed);
    const double unit = std::pow(1e3, seed % 5 - 2);
    const int wrong = 20 * seed;
    const Rigid truth = random.motion();
    const Points<3> a = random.box(400, 3, -1, 1);
    Points<3> b = moved(a, truth) + random.blob(400, 3, 0.005);
    b.topRows(wrong) = moved(random.box(wrong, 3, -1, 1), truth);
    const auto found = find_rigid(Points<3>(a * unit), Points<3>((b.array() + 1e6) * unit));
    ASSERT_TRUE(found.ok()) << seed;
    EXPECT_LT((found.model->rotation - truth.rotation).norm(), 0.006) << seed;
    EXPECT_NEAR(found.sigma / unit, 0.005, 0.001) << seed;
    EXPECT_NEAR(found.inlier_count, 400 - wrong, 10) << seed;
  }
}

TEST(Rigid, FitsAScaleOnlyIfAsked) {
  Generator random(1);
  const Points<3> a = random.box(50, 3);
  const Points<3> b = 250 * moved(a, random.motion());
  const auto found = find_rigid(a, b, {.scale = true});
  EXPECT_NEAR(found.model->scale, 250, 1e-9);
  EXPECT_EQ(found.inlier_count, 50);
  EXPECT_FALSE(find_rigid(a, b).ok());
}

TEST(Rigid, IgnoresMissingReadingsAtTheOrigin) {
  Generator random(4);
  const Points<3> a = random.box(500, 3);
  Points<3> b = moved(a, random.motion());
  b.topRows(300).setZero();
  EXPECT_EQ(find_rigid(a, b).inlier_count, 200);
}

TEST(Rigid, IsNeverAReflection) {
  Generator random(2);
  Points<3> a = random.box(60, 3);
  const Eigen::DiagonalMatrix<double, 3> mirror(-1, 1, 1);
  const auto solid = find_rigid(a, Points<3>(a * mirror));
  EXPECT_TRUE(!solid.ok() || solid.model->rotation.determinant() > 0);
  a.col(2).setZero();
  const auto flat = find_rigid(a, Points<3>(a * mirror));
  EXPECT_EQ(flat.inlier_count, 60);
  EXPECT_NEAR(flat.model->rotation.determinant(), 1, 1e-12);
}

TEST(Rigid, IsSolvedFromAFewControlPoints) {
  for (int count = 3; count < 9; ++count) {
    Generator random(count);
    const Points<3> a = random.box(count, 3);
    const Points<3> b = moved(a, random.motion()) + random.blob(count, 3, 0.001);
    EXPECT_EQ(find_rigid(a, b).inlier_count, count);
  }
}

TEST(Rigid, RefusesPairsThatDetermineNoMotion) {
  Generator random(3);
  const auto status = [](const Points<3>& a, const Points<3>& b) {
    return find_rigid(a, b).status;
  };
  for (const int count : {10, 40, 200}) {
    EXPECT_EQ(status(random.box(count, 3), random.box(count, 3)), Status::no_consensus);
    EXPECT_EQ(status(random.box(count, 3).replicate(5, 1), random.blob(count, 3).replicate(5, 1)),
              Status::no_consensus);
  }
  const Points<3> line = random.box(50, 1) * Eigen::RowVector3d(1, 2, 3);
  EXPECT_EQ(status(line, line), Status::degenerate);
  EXPECT_EQ(status(line + random.blob(50, 3, 0.002), line + random.blob(50, 3, 0.002)),
            Status::degenerate);
  EXPECT_EQ(status(line.topRows(2), line.topRows(2)), Status::too_few_points);
  EXPECT_THROW(status(line, line.topRows(9)), std::invalid_argument);
}

}  // namespace
}  // namespace tiepoint::testing
