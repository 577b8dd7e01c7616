#include "estimate/contract.h"

namespace tiepoint::testing {
namespace {

const Hints kSizes{.size_a = Size{641, 481}, .size_b = Size{641, 481}};
/// The optical axes pass far from each other.
const Rigid kTellingMotion{turn(0, -25, 2), {1.5, 1.5, 0.5}};

Pairs telling_views(std::uint64_t seed, int rows) {
  const Views views(seed, {.inliers = rows, .motion = kTellingMotion});
  return {views.a, views.b};
}

double sampson_at_focal(const RelativePose& pose, const Eigen::Vector2d& a,
                        const Eigen::Vector2d& b) {
  const Camera camera = centred_camera(pose.focal_length.value(), *kSizes.size_a);
  return sampson(fundamental_of(pose, camera, camera), a, b);
}

INSTANTIATE_TEST_SUITE_P(SharedFocal, Contract,
                         ::testing::Values(kind_of(catalogue::kRelativePose, "_shared_focal", 6,
                                                   0.6, telling_views, sampson_at_focal,
                                                   {.hints = kSizes})),
                         ::testing::PrintToStringParamName());

TEST(SharedFocal, IsFoundForWideAndLongLenses) {
  for (const double focal : {300.0, 800.0, 1600.0}) {
    for (int seed = 0; seed < 5; ++seed) {
      const Camera camera = centred_camera(focal, *kSizes.size_a);
      const Views views(seed, {300, 150, 0.3, 3, 8, kTellingMotion, camera, camera});
      const auto found = find_relative_pose(views.a, views.b, kSizes);
      ASSERT_TRUE(found.ok()) << focal << ", seed " << seed;
      EXPECT_NEAR(found.model->focal_length.value() / focal, 1, 0.05);
      EXPECT_LT(degrees_apart(found.model->rotation, kTellingMotion.rotation), 0.8);
    }
  }
}

TEST(SharedFocal, IsFoundFromATurnAlone) {
  const Rigid motion{turn(3, 20, 1), Eigen::Vector3d::Zero()};
  for (int seed = 0; seed < 6; ++seed) {
    const Views views(seed, {150, 50, 0.3 * (seed % 2), 3, 8, motion});
    const RelativePose pose = find_relative_pose(views.a, views.b, kSizes).model.value();
    EXPECT_EQ(pose.scene, Scene::rotation_only);
    EXPECT_NEAR(pose.focal_length.value(), 800, 4);
    EXPECT_LT(degrees_apart(pose.rotation, motion.rotation), 0.1);
  }
}

TEST(SharedFocal, IsRefusedWhereTheMotionLeavesItOpen) {
  const Eigen::Vector3d target(0, 0, 5);
  const Eigen::Matrix3d orbit = turn(6, 20, 0);
  const std::vector<Views::Setup> scenes = {{.motion = {turn(0, 0, 1e-9), {1, 0.6, 0.2}}},
                                            {.motion = {turn(0, 0, 30), {1, 0, 0}}},
                                            {.motion = {turn(0, 0, 10), {0, 0, -1}}},
                                            {.motion = {orbit, target - orbit * target}},
                                            {.motion = {turn(0, 0, 25), {0, 0, 0}}},
                                            {.near = 5, .far = 5, .motion = kTellingMotion}};
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    for (int seed = 0; seed < 12; ++seed) {
      Views::Setup scene = scenes[i];
      scene.inliers = 40 + 60 * seed;
      scene.outliers = 20 * seed;
      scene.noise = 0.2 * (seed % 4);
      const Views views(seed, scene);
      EXPECT_EQ(find_relative_pose(views.a, views.b, kSizes).status, Status::degenerate)
          << i << ", seed " << seed;
    }
  }
}

TEST(SharedFocal, NeedsTheSizes) {
  const Views views(1, {});
  EXPECT_THAT([&] { find_relative_pose(views.a, views.b, Hints()); },
              ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr("size_a")));
}

}  // namespace
}  // namespace tiepoint::testing
