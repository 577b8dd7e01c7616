#include <ceres/jet.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "support/views.h"
#include "tiepoint/models/epipolar-inl.h"
#include "tiepoint/models/matrices.h"
#include "tiepoint/models/reprojection-inl.h"
#include "tiepoint/models/reprojection.h"
#include "tiepoint/models/transfer-inl.h"
#include "tiepoint/ransac/sampler.h"

namespace tiepoint::testing {
namespace {

namespace plain = tiepoint::HWY_NAMESPACE;

/// Each model as a struct, and as the dispatched problem with the same settings.
struct HomographyCase {
  plain::Homography model{{{1e-3, 1e-3, 1.1}}};
  Views::Setup scene{.near = 5, .far = 5};
  auto problem(const Dataset& data) const {
    return transfer_problem(TransferModel::homography, data, model.setup);
  }
};
struct AffineCase {
  plain::Affine model{{{1e-3, 1e-3}}};
  Views::Setup scene{.near = 5, .far = 5, .motion = {turn(0, 0, 20), {1, 0, 1}}};
  auto problem(const Dataset& data) const {
    return transfer_problem(TransferModel::affine, data, model.setup);
  }
};
struct SimilarityCase {
  plain::Similarity model{{{1e-3, 1e-3}}};
  Views::Setup scene = AffineCase().scene;
  auto problem(const Dataset& data) const {
    return transfer_problem(TransferModel::similarity, data, model.setup);
  }
};
struct RotationCase {
  plain::Rotation model{{{1e-3, 1e-3, 0.9}}};
  Views::Setup scene{.motion = {turn(3, 9, 20), {0, 0, 0}}};
  auto problem(const Dataset& data) const {
    return transfer_problem(TransferModel::rotation, data, model.setup);
  }
};
struct FundamentalCase {
  plain::Fundamental model{};
  Views::Setup scene;
  auto problem(const Dataset& data) const { return fundamental_problem(data); }
};
struct EssentialCase {
  plain::Essential model{{{4, 1, 1, 0.25}}, 1e-3};
  Views::Setup scene;
  auto problem(const Dataset& data) const {
    return essential_problem(data, {{2, 1, 1, 0.5}, 1e-3});
  }
};
struct ReprojectionCase {
  plain::Reprojection model{1.2};
  Views::Setup scene;
  auto problem(const Dataset& data) const { return reprojection_problem(data, 1.2); }
};

template <class Case>
class Models : public ::testing::Test {
 protected:
  using M = decltype(Case::model);
  static constexpr int kColumns = M::kColumnsA + M::kColumnsB;

  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  template <class T>
  std::array<T, kColumns> row(int index) const {
    std::array<T, kColumns> values;
    for (int column = 0; column < kColumns; ++column) values[column] = T(data.exact(index, column));
    return values;
  }

  double distance(ParametersView model, int index) const {
    const auto residual = given.model.residual(model.data(), row<double>(index));
    return std::sqrt(plain::dot(residual, residual));
  }

  /// Of the models from a batch, those that fit every row.
  std::vector<Parameters> true_models(const Problem& problem, Sampler& sampler) const {
    std::vector<double> models;
    problem.solve(sampler.draw(data.size()), models);
    std::vector<Parameters> found;
    for (auto first = models.begin(); first != models.end(); first += M::kParameters) {
      const Parameters model(first, first + M::kParameters);
      double worst = 0;
      for (int index = 0; index < data.size(); ++index) {
        worst = std::max(worst, distance(model, index));
      }
      if (worst < 1e-3) found.push_back(model);
    }
    return found;
  }

  /// A model near the truth, so that residuals are neither zero nor huge.
  Parameters nudged_model() {
    Parameters model = true_models(*given.problem(data), sampler).at(0);
    for (double& value : model) value += random.noise(0.003);
    return model;
  }

  Case given;
  Generator random{1};
  Views views{1, given.scene};
  Points<2> rays_a = detail::on_image_plane(kCamera, views.a);
  Points<2> rays_b = detail::on_image_plane(kCamera, views.b);
  Dataset data{M::kColumnsA == 3 ? Side{views.world.data(), 3} : Side{rays_a.data(), 2, {0, 0}},
               {rays_b.data(), 2, {0, 0}},
               100};
  Sampler sampler{data, M::kSampleSize, 1};
};

using Cases = ::testing::Types<HomographyCase, AffineCase, SimilarityCase, RotationCase,
                               FundamentalCase, EssentialCase, ReprojectionCase>;
TYPED_TEST_SUITE(Models, Cases, );

TYPED_TEST(Models, JacobianEqualsAutomaticDifferentiation) {
  constexpr int kParameters = TestFixture::M::kParameters;
  using Jet = ceres::Jet<double, kParameters>;
  const Parameters model = this->nudged_model();
  std::array<Jet, kParameters> jets;
  for (int i = 0; i < kParameters; ++i) jets[i] = Jet(model[i], i);
  for (int index = 0; index < 20; ++index) {
    const auto automatic = this->given.model.residual(jets.data(), this->template row<Jet>(index));
    const auto written =
        this->given.model.jacobian(model.data(), this->template row<double>(index));
    for (std::size_t c = 0; c < written.size(); ++c) {
      for (std::size_t i = 0; i < written[c].size(); ++i) {
        EXPECT_NEAR(written[c][i], automatic[c].v[i], 1e-10);
      }
    }
  }
}

TYPED_TEST(Models, EveryTargetSolvesNearlyEverySample) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const auto problem = this->given.problem(this->data);
    std::size_t solved = 0;
    for (int batch = 0; batch < 20; ++batch) {
      solved += this->true_models(*problem, this->sampler).size();
    }
    EXPECT_GT(solved, 0.93 * 20 * Problem::kBatch) << hwy::TargetName(target);
  }
}

TYPED_TEST(Models, EveryTargetAgreesWithPlainDoubles) {
  const Parameters model = this->nudged_model();
  const int rows = this->data.size();
  const double threshold = 1.001 * this->distance(model, 0);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    const auto problem = this->given.problem(this->data);
    const Residuals residuals(*problem, model);
    std::vector<double> measured(rows);
    problem->measure(model, 1, measured);
    int within = 0;
    for (int index = 0; index < rows; ++index) {
      const double wanted = this->distance(model, index);
      EXPECT_NEAR(std::sqrt(residuals.squared()[index]), wanted, 1e-6);
      EXPECT_NEAR(measured[this->data.source()[index]], wanted, 1e-14);
      within += wanted <= threshold;
    }
    EXPECT_EQ(problem->count_within(model, threshold, 0, Dataset::padded(rows)), within);
  }
}

}  // namespace
}  // namespace tiepoint::testing
