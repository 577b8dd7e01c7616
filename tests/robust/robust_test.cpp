#include <gmock/gmock.h>

#include "support/generated.h"
#include "tiepoint/robust/background.h"
#include "tiepoint/robust/noise.h"
#include "tiepoint/robust/sequential.h"

namespace tiepoint::testing {
namespace {

TEST(MatchNoise, IsFoundFromAboveAndFromBelow) {
  Generator random(2);
  std::vector<float> squared(2048);
  for (int row = 0; row < 2048; ++row) {
    squared[row] = static_cast<float>(row < 1000 ? random.blob(2, 1, 2).squaredNorm()
                                                 : random.uniform(0, 500 * 500));
  }
  NoisePrior prior{{9, 4, 2, 8}, 2048, 1.0 / (500 * 500), 1000, 1e-3, 20};
  for (const double start : {0.5, 6.0, 30.0}) {
    const Noise noise = estimate_match_noise(squared, start, prior);
    EXPECT_NEAR(noise.sigma, 2, 0.12) << start;
    EXPECT_NEAR(noise.core, 2, 0.25) << start;
  }
  prior.least = 30;
  EXPECT_EQ(estimate_match_noise(squared, 6, prior).sigma, 30) << "bounds that cross";
}

TEST(Mixture, IsFoundFromAboveAndFromBelowInAnyUnit) {
  for (const double unit : {1e-60, 1.0, 1e60}) {
    Generator random(3);
    std::vector<double> residuals(2000);
    for (int row = 0; row < 2000; ++row) {
      residuals[row] = unit * (row < 800 ? random.noise(1) : random.uniform(-100, 100));
    }
    for (const double start : {0.05, 1.0, 8.0}) {
      const Noise noise = estimate_mixture(residuals, {4, 2, 1, 2}, start * unit, 0);
      EXPECT_NEAR(noise.sigma / unit, 1, 0.08) << start;
      EXPECT_NEAR(noise.inliers, 830, 25) << start;
    }
  }
}

TEST(Background, GivesTheChanceThatRandomRowsShow) {
  Generator random(4);
  Points<Eigen::Dynamic> pixels = random.box(4000, 2) * Eigen::Vector2d(640, 480).asDiagonal();
  const Dataset image({pixels.data(), 2}, {pixels.data(), 2}, 4000);
  const double unit = 1 / image.b().scale;
  const auto near =
      ((pixels.rowwise() - Eigen::RowVector2d(300, 200)).rowwise().norm().array() < 80).count();
  const Background in_image = image_background(image, {.size_b = Size{640, 480}}, unit, unit);
  EXPECT_NEAR(4000 * in_image.chance(80 / unit, 2) / static_cast<double>(near), 1, 0.25);

  // Half of this cloud is one clump, so a quarter of its pairs are close.
  Points<Eigen::Dynamic> points = random.box(2000, 3);
  points.topRows(1000) = random.blob(1000, 3, 0.001);
  const Dataset cloud({points.data(), 3}, {}, 2000);
  EXPECT_NEAR(cloud_background(cloud).chance(0.01 * cloud.a().scale, 3), 0.25, 0.15);
}

TEST(Peel, HandsEachRoundTheRowsThatAreLeft) {
  int divisor = 2;
  const auto take_multiples = [&](const std::vector<int>& rows) {
    detail::Taken taken;
    for (const int row : rows) taken.push_back(row % divisor == 0);
    return ++divisor > 4 ? detail::Taken() : taken;
  };
  EXPECT_THAT(detail::peel(12, 9, take_multiples), ::testing::ElementsAre(1, 5, 7, 11));
  divisor = 2;
  EXPECT_EQ(detail::peel(12, 1, take_multiples).size(), 6U);
}

}  // namespace
}  // namespace tiepoint::testing
