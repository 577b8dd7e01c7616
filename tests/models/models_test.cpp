// What every model owes the engine, on every Highway target.

#include "tiepoint/models/models.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "support/views.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/hyperplane.h"
#include "tiepoint/ransac/residuals.h"
#include "tiepoint/ransac/sampler.h"
#include "tiepoint/refine/least_squares.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/rows.h"

namespace tiepoint::testing {
namespace {

constexpr int kRows = 100;

/// A model, and rows that one such model fits exactly.
struct Case {
  std::string name;
  ProblemFactory model;
  Points<Eigen::Dynamic> a;
  Points<Eigen::Dynamic> b;
};

void PrintTo(const Case& given, std::ostream* out) { *out << given.name; }

std::vector<Case> cases() {
  const auto seen = [](const char* name, ProblemFactory model, const Views::Setup& scene) {
    const Views views(1, scene);
    const bool wide = is_wide(scene.camera_a);
    return Case{name, std::move(model), sightings(scene.camera_a, views.a, wide),
                sightings(scene.camera_b, views.b, wide)};
  };
  const auto from_world = [](Case given, const Views::Setup& scene) {
    given.a = Views(1, scene).world;
    return given;
  };
  const TransferSetup transfer{{1e-3, 1e-3}, 1.1};
  const EssentialSetup essential{{2, 1, 1, 0.5}, 1e-3};
  const Views::Setup deep;
  const Views::Setup flat{.near = 5, .far = 5};
  const Views::Setup facing{.near = 5, .far = 5, .motion = {turn(0, 0, 20), {1, 0, 1}}};
  const Views::Setup turning{.motion = {turn(3, 9, 20), {0, 0, 0}}};
  const auto fisheye = [](Views::Setup scene) {
    scene.camera_a = scene.camera_b = kFisheye;
    return scene;
  };
  const RowMajor3 wall =
      deep.motion.rotation + deep.motion.translation * Eigen::RowVector3d(0, 0, 0.05);
  const Points<3> points = Generator(1).box(kRows, 3);
  Points<3> on_plane = points;
  on_plane.col(2) = points.col(0) - 0.5 * points.col(1);
  const auto hyperplane = [](const Dataset& data) {
    return std::make_unique<HyperplaneProblem>(data, HyperplaneProblem::Setup());
  };
  return {
      seen("homography", homography_model(transfer), flat),
      seen("affine", affine_model(transfer), facing),
      seen("similarity", similarity_model(transfer), facing),
      seen("rotation", rotation_model(transfer), turning),
      seen("fundamental", fundamental_model(), deep),
      seen("plane_and_parallax", fundamental_model({wall.data(), wall.data() + 9}), deep),
      seen("essential", essential_model(essential), deep),
      from_world(seen("pnp", pnp_model({1.2}), deep), deep),
      seen("shared_focal", shared_focal_model({}), {.motion = {turn(9, -14, 2), {1, 0.6, 0.2}}}),
      seen("focal_rotation", focal_rotation_model(transfer), turning),
      seen("wide_homography", homography_model(transfer), fisheye(turning)),
      seen("wide_rotation", rotation_model(transfer), fisheye(turning)),
      seen("wide_essential", essential_model(essential), fisheye(deep)),
      from_world(seen("wide_pnp", pnp_model({1.2}), fisheye(deep)), fisheye(deep)),
      {"rigid", rigid_model({false, 0.01}), points, moved(points, deep.motion)},
      {"scaled_rigid", rigid_model({true, 0.01}), points, 1.5 * moved(points, deep.motion)},
      {"hyperplane", hyperplane, on_plane, {}}};
}

class Models : public ::testing::TestWithParam<Case> {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static Side side_of(const Points<Eigen::Dynamic>& rows) {
    Side side = side_of_rays(rows);
    side.wide = rows.cols() == 4;
    return side;
  }

  /// Of the models from a batch, those that fit every row.
  std::vector<Parameters> true_models(const Problem& solver) {
    std::vector<Parameters> models = solver.models_of(sampler.draw(kRows));
    std::erase_if(models, [&](const Parameters& model) {
      return !(std::ranges::max(distances(solver, model)) < 1e-3);
    });
    return models;
  }

  static std::vector<double> distances(const Problem& measurer, ParametersView model) {
    std::vector<double> all = measurer.measure(model, Extent::input, 1);
    for (double& distance : all) distance = std::abs(distance);
    return all;
  }

  /// A model near the truth, so that residuals are neither zero nor huge.
  Parameters nudged_model() {
    Parameters model = true_models(*problem).at(0);
    Generator random(1);
    for (double& value : model) value += random.noise(0.003);
    return model;
  }

  Dataset data{side_of(GetParam().a), side_of(GetParam().b), kRows};
  std::unique_ptr<Problem> problem = GetParam().model(data);
  Sampler sampler{data, problem->shape().sample_size, 1};
};

TEST_P(Models, JacobianGivesTheSlopeOfTheCost) {
  const auto* const smooth = dynamic_cast<const LeastSquaresProblem*>(problem.get());
  if (smooth == nullptr) GTEST_SKIP() << "It is fitted in closed form.";
  const auto sums_at = [&](ParametersView model) {
    NormalEquations sums;
    smooth->linearize(model, {0.02, 1}, {.extent = Extent::input}, false, sums);
    return sums;
  };
  const Parameters model = nudged_model();
  for (int i = 0; i < smooth->variables(); ++i) {
    constexpr double kStep = 1e-7;
    std::array<Parameters, 2> beside = {model, model};
    beside[0][i] -= kStep;
    beside[1][i] += kStep;
    const double slope = (sums_at(beside[1]).cost - sums_at(beside[0]).cost) / (2 * kStep);
    EXPECT_NEAR(2 * sums_at(model).gradient[i], slope, 1e-7 + 1e-6 * std::abs(slope)) << i;
  }
}

TEST_P(Models, EveryTargetSolvesNearlyEverySample) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const auto solver = GetParam().model(data);
    std::size_t solved = 0;
    for (int batch = 0; batch < 20; ++batch) solved += true_models(*solver).size();
    EXPECT_GT(solved, 0.93 * 20 * Problem::kBatch) << hwy::TargetName(target);
  }
}

TEST_P(Models, EveryTargetAgreesInFloatsAndInDoubles) {
  const Parameters model = nudged_model();
  const std::vector<double> wanted = distances(*problem, model);
  const double threshold = 1.001 * wanted[0];
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    const auto measurer = GetParam().model(data);
    const Residuals residuals(*measurer, model);
    const std::vector<double> measured = distances(*measurer, model);
    for (int stored = 0; stored < kRows; ++stored) {
      const int row = data.source()[stored];
      EXPECT_NEAR(std::sqrt(residuals.squared()[stored]), wanted[row], 1e-6);
      EXPECT_NEAR(measured[row], wanted[row], 1e-14);
    }
    EXPECT_EQ(
        measurer->count_within(model, threshold, 0, Dataset::padded(kRows)),
        std::ranges::count_if(wanted, [&](double distance) { return distance <= threshold; }));
  }
}

INSTANTIATE_TEST_SUITE_P(All, Models, ::testing::ValuesIn(cases()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace tiepoint::testing
