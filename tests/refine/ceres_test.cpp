// The refinement against the whole of Ceres, on residuals that are written out again here.

#include <ceres/ceres.h>
#include <ceres/rotation.h>
#include <gtest/gtest.h>

#include "support/views.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/models.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/rows.h"

namespace tiepoint::testing {
namespace {

using Row = Eigen::Matrix<double, 6, 1>;
constexpr int kInliers = 150;
constexpr int kRows = 200;

/// Geman and McClure's loss, of a squared residual.
struct GemanMcClure : ceres::LossFunction {
  explicit GemanMcClure(double scale) : scale(scale) {}
  void Evaluate(double squared, double* out) const override {
    const double damping = 1 / (1 + squared / (scale * scale));
    out[0] = squared * damping;
    out[1] = damping * damping;
    out[2] = -2 * damping * damping * damping / (scale * scale);
  }
  double scale;
};

/// The distance of each inlier after Ceres has minimised `residual(x, row, out)` over them.
template <int Size, class Residual>
std::vector<double> solve_by_ceres(const Dataset& data, Eigen::VectorXd x, double scale,
                                   Residual residual) {
  struct Cost {
    bool operator()(const double* at, double* out) const { return residual(at, row, out), true; }
    Residual residual;
    Row row;
  };
  std::vector<Cost> costs;
  ceres::Problem problem;
  for (int i = 0; i < kInliers; ++i) {
    Row row = Row::Zero();
    for (int c = 0; c < data.a().columns; ++c) row[c] = data.a().normalized(i, c);
    for (int c = 0; c < data.b().columns; ++c) row[3 + c] = data.b().normalized(i, c);
    costs.push_back({residual, row});
    problem.AddResidualBlock(
        new ceres::NumericDiffCostFunction<Cost, ceres::CENTRAL, 3, Size>(new Cost(costs.back())),
        new GemanMcClure(scale), x.data());
  }
  ceres::Solver::Options options;
  options.max_num_iterations = 200;
  options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 1e-15;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  std::vector<double> distances;
  for (const Cost& cost : costs) {
    Eigen::Vector3d out;
    cost(x.data(), out.data());
    distances.push_back(out.norm());
  }
  return distances;
}

/// An angle-axis rotation, then a translation.
Rigid rigid_of(const double* x) {
  Rigid rigid{.translation = Eigen::Vector3d::Map(x + 3)};
  ceres::AngleAxisToRotationMatrix(x, rigid.rotation.data());
  return rigid;
}

Eigen::VectorXd vector_of(const Rigid& rigid) {
  const Eigen::AngleAxisd turn(rigid.rotation);
  return (Eigen::VectorXd(6) << turn.angle() * turn.axis(), rigid.translation).finished();
}

/// Both start from the truth. The outliers lie beyond the cutoff, and Ceres never sees them.
template <int Size, class Residual>
void expect_same_optimum(const Problem& problem, const Parameters& truth,
                         const Eigen::VectorXd& start, double sigma, Residual residual) {
  for (const double scale : {3 * sigma, 1e6 * sigma}) {
    const Loss loss{scale, 8 * sigma};
    const std::vector<double> wanted = solve_by_ceres<Size>(problem.data(), start, scale, residual);
    Parameters exact = truth;
    Parameters in_floats = truth;
    problem.polish(exact, loss, Extent::input, 50);
    problem.refit(in_floats, loss, kRows, 12);
    const auto gap = [&](const Parameters& model) {
      const std::vector<double> found = problem.measure(model, Extent::input, 1);
      return (Eigen::VectorXd::Map(found.data(), kInliers) -
              Eigen::VectorXd::Map(wanted.data(), kInliers))
                 .lpNorm<Eigen::Infinity>() /
             sigma;
    };
    EXPECT_GT(gap(truth), 0.1);
    EXPECT_LT(gap(exact), 1e-4);
    EXPECT_LT(gap(in_floats), 0.03);
  }
}

struct Refinement : ::testing::Test {
  Dataset rays_of(const Views& views) {
    a = sightings(kCamera, views.a, false);
    b = sightings(kCamera, views.b, false);
    b.bottomRows(kRows - kInliers).col(1).array() += 0.2;
    return {side_of_rays(a), side_of_rays(b), kRows};
  }

  static constexpr double kSigma = 1 / kCamera.fx;
  const Rigid motion = Views::Setup().motion;
  Points<Eigen::Dynamic> a;
  Points<Eigen::Dynamic> b;
};

TEST_F(Refinement, OfAHomographyEqualsCeres) {
  const Dataset data = rays_of(Views(1, {kRows, 0, 0.7, 5, 5}));
  RowMajor3 h = motion.rotation + motion.translation * Eigen::RowVector3d(0, 0, 0.2);
  h /= h(2, 2);
  expect_same_optimum<8>(
      *homography_model({})(data), {h.data(), h.data() + 9}, Eigen::VectorXd::Map(h.data(), 8),
      kSigma, [](const double* x, const Row& row, double* out) {
        const Eigen::Matrix3d m{{x[0], x[1], x[2]}, {x[3], x[4], x[5]}, {x[6], x[7], 1}};
        Eigen::Vector3d::Map(out) << transfer(m, row.head<2>()) - row.segment<2>(3), 0;
      });
}

TEST_F(Refinement, OfARelativePoseEqualsCeres) {
  const Dataset data = rays_of(Views(2, {kRows, 0, 1}));
  Parameters truth(21);
  write_pose({motion.rotation, motion.translation.normalized()}, truth.data());
  expect_same_optimum<6>(
      *essential_model({})(data), truth, vector_of(motion), kSigma,
      [](const double* x, const Row& row, double* out) {
        const auto [r, t] = rigid_of(x);
        const Eigen::Vector3d to(row[3], row[4], 1);
        const Eigen::Vector3d in_b = t.cross(r * Eigen::Vector3d(row[0], row[1], 1));
        const Eigen::Vector3d in_a = r.transpose() * to.cross(t);
        Eigen::Vector3d::Map(out) << to.dot(in_b) /
                                         std::hypot(in_a.head<2>().norm(), in_b.head<2>().norm()),
            0, 0;
      });
}

TEST_F(Refinement, OfAnAbsolutePoseEqualsCeres) {
  const Views views(3, {kRows, 0, 1});
  rays_of(views);
  const Dataset data({views.world.data(), 3, {0, 0, 0}}, side_of_rays(b), kRows);
  Parameters truth(12);
  write_rigid(motion, truth.data());
  expect_same_optimum<6>(*pnp_model({1})(data), truth, vector_of(motion), kSigma,
                         [](const double* x, const Row& row, double* out) {
                           Eigen::Vector3d::Map(out)
                               << (rigid_of(x) * row.head<3>()).hnormalized() - row.segment<2>(3),
                               0;
                         });
}

TEST_F(Refinement, OfARigidMotionEqualsCeres) {
  Generator random(4);
  a = random.box(kRows, 3);
  b = moved(a, motion) + random.blob(kRows, 3, 0.01);
  b.bottomRows(kRows - kInliers).array() += 1;
  const Dataset data({a.data(), 3, {0, 0, 0}}, {b.data(), 3, {0, 0, 0}}, kRows);
  Parameters truth(12);
  write_rigid(motion, truth.data());
  expect_same_optimum<6>(*rigid_model({})(data), truth, vector_of(motion), 0.01,
                         [](const double* x, const Row& row, double* out) {
                           Eigen::Vector3d::Map(out) = rigid_of(x) * row.head<3>() - row.tail<3>();
                         });
}

}  // namespace
}  // namespace tiepoint::testing
