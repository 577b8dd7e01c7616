// Poses through a lens that sees over 200°.

#include "estimate/contract.h"

namespace tiepoint::testing {
namespace {

const catalogue::Call kThroughFisheyes{.cameras = {kFisheye, kFisheye}};

Views::Setup fisheye_scene(int inliers, int outliers = 0, double noise = 0) {
  return {inliers, outliers, noise, 3, 8, {turn(5, -30, 10), {-1, 0.1, 0.4}}, kFisheye, kFisheye};
}

/// The epipolar error over the length of its gradient in pixels, by differences.
double tangent_sampson(const RelativePose& pose, const Eigen::Vector2d& a,
                       const Eigen::Vector2d& b) {
  const auto error = [&](const Eigen::Vector4d& pixels) {
    const auto ray = [](const Eigen::Vector2d& pixel) -> Eigen::Vector3d {
      const Eigen::Vector3d unit = kFisheye.unproject(pixel).value();
      const Eigen::Vector3d point = kFisheye.matrix().inverse() * pixel.homogeneous();
      return unit * point.head<2>().norm() / unit.head<2>().norm();
    };
    return ray(pixels.tail<2>())
        .dot(pose.translation.value().cross(pose.rotation * ray(pixels.head<2>())));
  };
  const Eigen::Vector4d pixels(a.x(), a.y(), b.x(), b.y());
  Eigen::Vector4d gradient;
  for (int i = 0; i < 4; ++i) {
    const Eigen::Vector4d step = 1e-3 * Eigen::Vector4d::Unit(i);
    gradient[i] = (error(pixels + step) - error(pixels - step)) / 2e-3;
  }
  return std::abs(error(pixels)) / gradient.norm();
}

std::vector<Kind> fisheye_kinds() {
  std::vector<Kind> kinds = {
      kind_of(
          catalogue::kRelativePose, "_fisheye", 5, 0.65,
          [](std::uint64_t seed, int rows) {
            const Views views(seed, fisheye_scene(rows));
            return Pairs{views.a, views.b};
          },
          tangent_sampson, kThroughFisheyes),
      kind_of(
          catalogue::kAbsolutePose, "_fisheye", 3, 0.85,
          [](std::uint64_t seed, int rows) {
            const Views views(seed, fisheye_scene(rows));
            return Pairs{100 * views.world, views.b};
          },
          [](const Rigid& pose, const Eigen::Vector3d& point, const Eigen::Vector2d& pixel) {
            return (kFisheye.project(pose * point).value() - pixel).norm();
          },
          kThroughFisheyes)};
  kinds[0].lens_ends = true;
  return kinds;
}

INSTANTIATE_TEST_SUITE_P(Fisheye, Contract, ::testing::ValuesIn(fisheye_kinds()),
                         ::testing::PrintToStringParamName());

TEST(Fisheye, GivesPosesFromRaysBehindTheCameraAlone) {
  const Views::Setup scene = fisheye_scene(1500, 0, 0.2);
  const Views views(1, scene);
  std::vector<int> behind;
  for (int row = 0; row < 1500; ++row) {
    if (views.world(row, 2) < 0 && (scene.motion * views.world.row(row)).z() < 0)
      behind.push_back(row);
  }
  ASSERT_GT(behind.size(), 50U);
  const Points<2> a = views.a(behind, Eigen::all);
  const Points<2> b = views.b(behind, Eigen::all);
  const Points<3> world = views.world(behind, Eigen::all);

  const auto relative = find_relative_pose(a, b, kFisheye, kFisheye);
  EXPECT_LT(degrees_apart(relative.model.value().rotation, scene.motion.rotation), 0.3);
  EXPECT_LT(degrees_between(relative.model->translation.value(), scene.motion.translation), 1.5);
  const auto absolute = find_absolute_pose(world, b, kFisheye);
  EXPECT_LT((absolute.model.value().translation - scene.motion.translation).norm(), 0.01);
  const Points<3> points = triangulate(a, b, kFisheye, kFisheye, scene.motion);
  EXPECT_GT(((points - world).rowwise().norm().array() < 0.5).count(), 0.8 * world.rows());
}

TEST(Fisheye, PairsWithAPinholeAndNamesATurn) {
  Views::Setup scene = fisheye_scene(200, 80, 0.3);
  scene.camera_a = kCamera;
  const Views mixed(2, scene);
  const auto pose = find_relative_pose(mixed.a, mixed.b, kCamera, kFisheye);
  EXPECT_LT(degrees_between(pose.model.value().translation.value(), scene.motion.translation), 2);

  scene = fisheye_scene(200, 80, 0.3);
  scene.motion = {turn(10, 100, 0), Eigen::Vector3d::Zero()};
  const Views turned(3, scene);
  const auto turn = find_relative_pose(turned.a, turned.b, kFisheye, kFisheye);
  EXPECT_EQ(turn.model.value().scene, Scene::rotation_only);
  EXPECT_LT(degrees_apart(turn.model->rotation, scene.motion.rotation), 0.05);
}

TEST(Fisheye, NamesAWallAndRefusesALine) {
  const Rigid motion{turn(0, -20, 5), {0.8, 0.1, 0.3}};
  for (const double height : {12.0, 0.0}) {
    Generator random(4);
    Points<2> a(200, 2);
    Points<2> b(200, 2);
    for (int row = 0; row < 200; ++row) {
      const Eigen::Vector3d point(random.uniform(-9, 9), 2 + height * random.uniform(-1, 1), 3);
      a.row(row) = kFisheye.project(point).value() + random.blob(2, 1, 0.2);
      b.row(row) = kFisheye.project(motion * point).value() + random.blob(2, 1, 0.2);
    }
    const auto found = find_relative_pose(a, b, kFisheye, kFisheye);
    ASSERT_EQ(found.ok(), height > 0);
    if (!found.ok()) continue;
    EXPECT_EQ(found.model->scene, Scene::planar);
    EXPECT_LT(degrees_between(*found.model->translation, motion.translation), 1);
  }
}

}  // namespace
}  // namespace tiepoint::testing
