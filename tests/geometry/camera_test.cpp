#include "tiepoint/geometry/camera.h"

#include <ceres/jet.h>
#include <gtest/gtest.h>

#include "tiepoint/core/random.h"

namespace tiepoint {
namespace {

const std::array kCameras = {
    Camera{500, 510, 320, 240, 0.5, {-0.35, 0.15, 0.002, -0.001, -0.02}},
    Camera{190, 191, 320, 240, 0, {0.05, -0.01, 0.002, 0.0001}, Lens::fisheye},
    Camera{500, 500, 320, 240, 0, {-0.2}, Lens::division},
    Camera{500, 500, 320, 240, 0, {0.1}, Lens::division}};

TEST(Camera, UnprojectInvertsEveryLens) {
  Random random(1);
  for (const Camera& camera : kCameras) {
    for (int i = 0; i < 200; ++i) {
      const double angle = i == 0 ? 0 : random.uniform(0, camera.lens == Lens::fisheye ? 2 : 0.85);
      const Eigen::Vector3d ray(std::sin(angle) * std::cos(i), std::sin(angle) * std::sin(i),
                                std::cos(angle));
      const auto found = camera.unproject(camera.project(3 * ray).value());
      EXPECT_LT((found.value() - ray).norm(), 1e-12) << name(camera.lens) << ' ' << angle;
    }
  }
}

TEST(Camera, FisheyeRadiusIsAPolynomialInTheAngle) {
  const Camera camera{100, 100, 0, 0, 0, {0.1}, Lens::fisheye};
  EXPECT_NEAR(camera.project({std::sin(2), 0, std::cos(2)})->x(), 100 * (2 + 0.1 * 8), 1e-9);
}

TEST(Camera, JetsCarryDerivativesThroughEveryLens) {
  using Jet = ceres::Jet<double, 2>;
  constexpr double kNudge = 1e-6;
  for (const Camera& camera : kCameras) {
    BasicCamera<Jet> jets = camera.cast<Jet>();
    jets.distortion[0].v[1] = 1;
    const auto ray = jets.unproject({Jet(600, 0), Jet(50)}).value();
    Camera nudged = camera;
    nudged.distortion[0] += kNudge;
    const Eigen::Vector3d here = *camera.unproject({600, 50});
    const Eigen::Vector3d by_pixel = (*camera.unproject({600 + kNudge, 50}) - here) / kNudge;
    const Eigen::Vector3d by_lens = (*nudged.unproject({600, 50}) - here) / kNudge;
    for (int i = 0; i < 3; ++i) {
      EXPECT_NEAR(ray[i].v[0], by_pixel[i], 1e-8);
      EXPECT_NEAR(ray[i].v[1], by_lens[i], 1e-4);
    }
    EXPECT_LT((jets.project(ray)->x().v - Eigen::Vector2d(1, 0)).norm(), 1e-7);
  }
}

TEST(Camera, FlagsAPixelBeyondTheFoldOfTheLens) {
  // r − 0.5 r³ peaks at 0.544.
  const Camera camera{100, 100, 0, 0, 0, {-0.5}};
  EXPECT_TRUE(camera.unproject({54, 0}));
  for (const double x : {55, 80, 200, 1000}) EXPECT_FALSE(camera.unproject({x, 0})) << x;
  EXPECT_TRUE(camera.project({0.8, 0, 1}));
  for (const double x : {0.83, 1.3, 3.0}) EXPECT_FALSE(camera.project({x, 0, 1})) << x;
  EXPECT_FALSE(camera.project({0, 0, -1}));
}

TEST(Camera, RefusesATransposedMatrix) {
  const Eigen::Matrix3d matrix = Camera{500, 500, 320, 240}.matrix();
  EXPECT_EQ(Camera::from_matrix(matrix).cx, 320);
  EXPECT_THROW(Camera::from_matrix(matrix.transpose()), std::invalid_argument);
}

}  // namespace
}  // namespace tiepoint
