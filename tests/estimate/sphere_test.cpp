#include "estimate/contract.h"

namespace tiepoint::testing {
namespace {

using Cloud = Points<Eigen::Dynamic>;

/// Points on the part of a sphere whose last coordinate is above `lowest` radii.
Cloud on_sphere(Generator& random, int rows, const Eigen::VectorXd& centre, double radius,
                double lowest = -1) {
  Cloud points(rows, centre.size());
  for (int row = 0; row < rows;) {
    const Eigen::VectorXd ray = random.blob(centre.size(), 1).normalized();
    if (ray[ray.size() - 1] >= lowest) points.row(row++) = centre + radius * ray;
  }
  return points;
}

Cloud stacked(const Cloud& top, const Cloud& bottom) {
  return (Cloud(top.rows() + bottom.rows(), top.cols()) << top, bottom).finished();
}

Kind round_kind(const char* name, int axes) {
  const auto generate = [axes](std::uint64_t seed, int rows) {
    Generator random(seed);
    return Pairs{on_sphere(random, rows, Eigen::VectorXd::Constant(axes, 300), 200),
                 Cloud(rows, 0)};
  };
  return kind_of(
      catalogue::kSphere, name, axes + 1, 0.85, generate,
      [](const Sphere& sphere, const Eigen::VectorXd& point, const Eigen::VectorXd& /*none*/) {
        return std::abs((point - sphere.centre).norm() - sphere.radius);
      });
}

INSTANTIATE_TEST_SUITE_P(Round, Contract,
                         ::testing::Values(round_kind("_2d", 2), round_kind("_3d", 3)),
                         ::testing::PrintToStringParamName());

TEST(Sphere, IsFoundOnAFloorBeforeAWallInAnyUnit) {
  for (int seed = 0; seed < 8; ++seed) {
    Generator random(seed);
    const Eigen::Vector3d centre(1, 1.2, 0.15);
    Cloud room = random.box(9000, 3, 0, 3);
    room.col(2).head(5000).setZero();
    room.col(0).segment(5000, 3700).setZero();
    const Cloud scan =
        stacked(room, on_sphere(random, 600, centre, 0.15, 0)) + random.blob(9600, 3, 0.002);
    const double unit = std::pow(1000, seed % 3 - 1);
    const auto found = fit_sphere(Cloud((scan.array() + 1e5) * unit));
    ASSERT_TRUE(found.ok()) << seed;
    EXPECT_NEAR(found.model->radius / unit, 0.15, 0.001) << seed;
    EXPECT_LT(((found.model->centre / unit).array() - 1e5 - centre.array()).abs().maxCoeff(),
              0.001);
  }
}

TEST(Sphere, IsFoundFromAShortArcOrAHandfulOfPoints) {
  const Eigen::Vector2d centre(40, 60);
  for (int seed = 0; seed < 10; ++seed) {
    Generator random(seed);
    const Cloud arc = on_sphere(random, 300, centre, 25, 0.9) + random.blob(300, 2, 0.02);
    EXPECT_NEAR(fit_sphere(arc).model.value().radius, 25, 0.15) << seed;
    const int rows = 3 + seed;
    const auto few =
        fit_sphere(Cloud(on_sphere(random, rows, centre, 25) + random.blob(rows, 2, 0.03)));
    ASSERT_TRUE(few.ok()) << rows;
    EXPECT_NEAR(few.model->radius, 25, 0.3) << rows;
  }
}

TEST(Sphere, IsFoundInAWornCoinAndOnASaggingFloor) {
  Generator random(2);
  Cloud coin = on_sphere(random, 300, Eigen::Vector2d::Zero(), 20) + random.blob(300, 2, 0.3);
  coin.col(0) *= 1.1;
  EXPECT_NEAR(fit_sphere(coin).model.value().radius, 21, 0.3);

  Cloud floor = random.box(4000, 3, -3, 3);
  floor.col(2) = 0.01 * floor.leftCols(2).rowwise().squaredNorm() + random.blob(4000, 1, 0.01);
  EXPECT_EQ(fit_sphere(floor).status, Status::degenerate);
  const Cloud ball =
      on_sphere(random, 400, Eigen::Vector3d(1, 0, 0.3), 0.3) + random.blob(400, 3, 0.005);
  EXPECT_NEAR(fit_sphere(stacked(floor, ball)).model.value().radius, 0.3, 0.003);
}

TEST(Sphere, IsNotDrawnToAPileOfMissingReadings) {
  Generator random(1);
  const Cloud ball =
      on_sphere(random, 400, Eigen::Vector3d(0, 0, 2), 0.5) + random.blob(400, 3, 0.003);
  EXPECT_NEAR(fit_sphere(stacked(ball, Cloud::Zero(3000, 3))).model.value().radius, 0.5, 0.002);
}

TEST(Sphere, IsNotMadeOfAPileAndFlatGround) {
  for (int seed = 0; seed < 6; ++seed) {
    Generator random(seed);
    Cloud ground = random.box(6000, 3, -30, 30);
    ground.col(2) = random.blob(6000, 1, 0.02).array() - 1;
    EXPECT_FALSE(fit_sphere(stacked(ground, Cloud::Zero(6000, 3))).ok()) << seed;
  }
}

TEST(Sphere, IsNotSeenInOtherShapes) {
  for (int seed = 0; seed < 4; ++seed) {
    Generator random(seed);
    const Cloud noise = random.blob(1000, 3, 0.003);
    Cloud plane = random.box(1000, 3);
    plane.col(2).setZero();
    EXPECT_EQ(fit_sphere(Cloud(plane + noise)).status, Status::degenerate) << seed;
    EXPECT_EQ(fit_sphere(Cloud(plane + noise).rightCols(2)).status, Status::degenerate) << seed;
    Cloud pipe = random.box(1000, 3, -3, 3);
    pipe.leftCols(2) = on_sphere(random, 1000, Eigen::Vector2d::Zero(), 1);
    EXPECT_FALSE(fit_sphere(Cloud(pipe + noise)).ok()) << seed;
    pipe.col(2).setZero();
    EXPECT_EQ(fit_sphere(Cloud(pipe + noise)).status, Status::degenerate)
        << "a ring, seed " << seed;
    EXPECT_FALSE(fit_sphere(random.blob(1000, 2 + seed % 2), {.max_trials = 20'000}).ok()) << seed;
  }
  EXPECT_THROW(fit_sphere(Cloud::Ones(9, 4)), std::invalid_argument);
}

}  // namespace
}  // namespace tiepoint::testing
