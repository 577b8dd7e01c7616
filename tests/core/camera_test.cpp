#include "tiepoint/core/camera.h"

#include <gtest/gtest.h>

#include "tiepoint/core/random.h"

namespace tiepoint {
namespace {

TEST(Camera, UnprojectInvertsAStrongLens) {
  const Camera camera{500, 510, 320, 240, 0.5, {-0.35, 0.15, 0.002, -0.001, -0.02}};
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    const Eigen::Vector3d ray(random.uniform(-0.9, 0.9), random.uniform(-0.7, 0.7), 1);
    const auto found = camera.unproject(camera.project(ray));
    ASSERT_TRUE(found);
    EXPECT_LT((*found - ray.head<2>()).norm(), 1e-9);
  }
}

TEST(Camera, FlagsAPixelBeyondTheFoldOfTheLens) {
  // r − 0.5 r³ peaks at 0.544.
  const Camera camera{100, 100, 0, 0, 0, {-0.5}};
  EXPECT_TRUE(camera.unproject({54, 0}));
  for (const double x : {55, 80, 200, 1000}) EXPECT_FALSE(camera.unproject({x, 0})) << x;
}

TEST(Camera, RefusesATransposedMatrix) {
  const Eigen::Matrix3d matrix = Camera{500, 500, 320, 240}.matrix();
  EXPECT_EQ(Camera::from_matrix(matrix).cx, 320);
  EXPECT_THROW(Camera::from_matrix(matrix.transpose()), std::invalid_argument);
}

}  // namespace
}  // namespace tiepoint
