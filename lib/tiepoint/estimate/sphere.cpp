#include "tiepoint/estimate/sphere.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "tiepoint/geometry/moments.h"
#include "tiepoint/ransac/nfa.h"
#include "tiepoint/robust/pipeline.h"
#include "tiepoint/robust/rows.h"
#include "tiepoint/robust/sequential.h"

#define HWY_TARGET_INCLUDE "tiepoint/estimate/sphere.cpp"
#include "tiepoint/models/model-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// Parameters are the centre and the radius.
template <int Axes>
struct SphereModel {
  static constexpr int kColumnsA = Axes;
  static constexpr int kColumnsB = 0;
  static constexpr int kSampleSize = Axes + 1;
  static constexpr int kParameters = Axes + 1;
  static constexpr int kVariables = Axes + 1;
  static constexpr int kFreedoms = Axes + 1;
  using Solver = float;
  using Floats = Lanes<float>;

  /// The largest radius.
  double setup;

  template <class T>
  HWY_INLINE std::array<T, 1> residual(const T* sphere, std::array<T, Axes> point) const {
    for (int i = 0; i < Axes; ++i) point[i] = point[i] - sphere[i];
    return {sqrt(dot(point, point)) - sphere[Axes]};
  }

  /// From the first point, the centre c has 2 c·e = e·e for each edge e. Cramer's rule solves that.
  HWY_INLINE void solve(const std::array<std::array<Floats, Axes>, kSampleSize>& sample,
                        Solutions<float>& out) const {
    std::array<Vector3<Floats>, 3> edges = {{{0, 0, 0}, {0, 0, 0}, {0, 0, 1}}};
    for (int e = 0; e < Axes; ++e) {
      for (int i = 0; i < Axes; ++i) edges[e][i] = sample[e + 1][i] - sample[0][i];
    }
    const Floats per_volume = 0.5 / dot(edges[0], cross(edges[1], edges[2]));
    Vector3<Floats> centre = {0, 0, 0};
    for (int e = 0; e < Axes; ++e) {
      centre = add_scaled(centre, dot(edges[e], edges[e]) * per_volume,
                          cross(edges[(e + 1) % 3], edges[(e + 2) % 3]));
    }
    std::array<Floats, kParameters> sphere;
    for (int i = 0; i < Axes; ++i) sphere[i] = sample[0][i] + centre[i];
    sphere[Axes] = sqrt(dot(centre, centre));
    out.add(sphere[Axes] < setup, sphere);
  }
};

std::unique_ptr<Problem> make_round(const Dataset& data, double largest_radius) {
  return (data.a().columns == 2 ? make_problem<SphereModel<2>>
                                : make_problem<SphereModel<3>>)(data, largest_radius);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(sphere_model, double, make_round)

#if HWY_ONCE
namespace tiepoint {
namespace {

/// In normalised units. Beyond it, floats lose the finest threshold in the radius.
constexpr double kLargestRadius = 100;

/// Whether most of the noise is really another shape, such as the waist of a pipe: a quadratic in
/// the direction from the centre explains three quarters of its variance.
bool misses_the_shape(const Dataset& inliers, ParametersView sphere) {
  constexpr int kFewestRows = 40;  // A few times the terms of the quadratic.
  const int axes = inliers.a().columns;
  if (inliers.size() < kFewestRows) return false;
  Matrix terms(inliers.size(), axes * axes + axes + 1);
  Eigen::VectorXd ray(axes);
  for (int row = 0; row < inliers.size(); ++row) {
    for (int i = 0; i < axes; ++i) ray[i] = inliers.exact(row, i) - sphere[i];
    const double distance = ray.norm();
    ray /= distance;
    terms.row(row) << ray.lazyProduct(ray.transpose()).reshaped().transpose(), ray.transpose(),
        distance;
  }
  const Eigen::Index last = terms.cols() - 1;
  const Moments all = moments({terms}, {terms.row(0), Eigen::VectorXd::Unit(last + 1, last)}, {});
  return 2 * all.spread(least_squares(all, Distance::vertical).normal) <
         std::sqrt(all.covariance(last, last));
}

/// Whether most rows are one point, such as a scanner's missing readings. Any sphere through it
/// would seem to have no noise.
bool is_a_pile(const Dataset& rows) {
  std::vector<std::array<float, 2>> points(rows.size());
  for (int i = 0; i < rows.size(); ++i) points[i] = {rows.column(0)[i], rows.column(1)[i]};
  std::ranges::sort(points);
  return 2 * std::ranges::count(points, points[points.size() / 2]) > rows.size();
}

/// `whole` has the points that earlier rounds took away, too.
Status test_sphere(const Pipeline& pipeline, const Finding& fit, const Problem& whole) {
  // A sphere that only cuts through other things has as many points in a shell three times as thick
  // beside it. A true one has at most half.
  constexpr double kShell = 4;
  constexpr double kMostBeside = 0.5;
  // A handful of points cannot prove much. If all agree, an NFA of 0.04 has to do, as for a line.
  constexpr double kSignificantIfAllAgree = 3.2;
  // With noise under this share of its depth, a shape is round enough, whatever is left over. One
  // that surrounds its centre, as a worn coin does, may have more. All by trial.
  constexpr double kRound = 0.02;
  constexpr double kRoundIfWhole = 0.1;
  constexpr double kWhole = 0.8;  // Of the depth of a whole one.
  // Real floors and ceilings sag. A cap that spreads over less than this share of its radius must
  // be deeper by this many sigmas, and any other by two.
  constexpr double kShallow = 0.1;
  constexpr double kShallowDepth = 10;
  constexpr int kEnoughRows = 512;
  const double radius = fit.model.back();
  if (!(radius < kLargestRadius)) return Status::degenerate;
  const double sigma = fit.noise.sigma;
  const double width = std::max(Dataset::kFinest, std::min(fit.threshold, 3 * sigma));
  const int rows = pipeline.data().size();
  const Chance chance{rows, whole.shape().fitted_rows(), pipeline.background().chance(width, 1)};
  const bool all_agree =
      fit.noise.inliers == rows && chance.significance(rows) > kSignificantIfAllAgree;
  if (!all_agree && pipeline.test_against_chance(fit) != Status::ok) return Status::no_consensus;

  const Dataset inliers = pipeline.inliers(fit, kEnoughRows);
  if (inliers.size() < whole.shape().sample_size || is_a_pile(inliers)) return Status::no_consensus;
  const Eigen::VectorXd spreads = spreads_of(inliers, inliers.a());
  const double depth = spreads[0];
  const bool shallow = spreads.maxCoeff() < kShallow * radius;
  if (!(depth > (shallow ? kShallowDepth : 2) * sigma)) return Status::degenerate;
  const bool whole_shape = depth > kWhole * radius / std::sqrt(spreads.size());
  const bool round = sigma < (whole_shape ? kRoundIfWhole : kRound) * depth;
  const Residuals residuals(whole, fit.model);
  const bool stands_out =
      residuals.count(kShell * width) <= (1 + kMostBeside) * residuals.count(width);
  return stands_out && (round || !misses_the_shape(inliers, fit.model)) ? Status::ok
                                                                        : Status::no_consensus;
}

}  // namespace

Estimate<Sphere> fit_sphere(const PointsView<Eigen::Dynamic>& points,
                            const RansacOptions& options) {
  // The trials are those that the least share of a sphere needs.
  Plan plan{.max_trials = 150'000, .least_share = 0.075};
  // A thick shell round a whole room ends a search early. So after a refusal, there are enough
  // trials to hit one wall in six, and only what is thinner than this share of the extent is
  // peeled.
  constexpr int kTrialsForAWall = 6000;
  constexpr double kThin = 0.05;
  constexpr int kSearchedRows = 4096;
  constexpr int kMostRounds = 8;  // The six sides of a room, a table, and then the ball.
  constexpr double kFringe = 2;   // The thresholds within which a surface is taken away.
  // Of the extent. Only exact repeats count as one, since a small ball may be densely scanned.
  constexpr double kSpot = 1e-4;
  const int rows = checked_rows("points", points.rows(), "points", points.rows(), {}, options);
  const auto axes = static_cast<int>(points.cols());
  if (axes != 2 && axes != 3) {
    throw std::invalid_argument(
        fmt::format("points has {} columns; give 2 for a circle, or 3 for a sphere", axes));
  }
  const bool packed = points.outerStride() == axes;
  const Points<Eigen::Dynamic> copy =
      packed ? Points<Eigen::Dynamic>() : Points<Eigen::Dynamic>(points);
  const Dataset all({packed ? points.data() : copy.data(), axes}, {}, rows, {}, false,
                    kSearchedRows);
  const auto in_input_units = [&side = all.a(), axes](ParametersView sphere) {
    return Sphere{Eigen::VectorXd::Map(sphere.data(), axes) / side.scale +
                      Eigen::VectorXd::Map(side.centre.data(), axes),
                  sphere.back() / side.scale};
  };

  const ProblemFactory model = sphere_model(kLargestRadius);
  const auto whole = model(all);
  plan.test = [&](const Pipeline& pipeline, const Finding& fit) {
    return test_sphere(pipeline, fit, *whole);
  };
  TrialBudget budget(options);
  std::optional<Estimate<Sphere>> result;
  detail::peel(all.size(), kMostRounds, [&](const std::vector<int>& left) -> detail::Taken {
    const Dataset data = all.subset(left);
    Background background = cloud_background(data);
    background.spots.a = kSpot * background.extent;
    Pipeline pipeline(data, model, background, plan, budget);
    const std::vector<Parameters> exact = pipeline.exact_solutions();
    const Finding fit =
        exact.empty() || result ? pipeline.find() : pipeline.refit(exact[0], Dataset::kFinest);
    // A refusal is that of the first round, which saw all the points.
    if (fit.ok() || !result) result = pipeline.conclude(fit, in_input_units);
    if (fit.ok() || fit.model.empty() || budget.empty()) return {};
    const bool hasty =
        std::exchange(plan.min_trials, kTrialsForAWall) == 0 && budget.spent() < kTrialsForAWall;
    if (fit.threshold > kThin * background.extent) return detail::Taken(hasty ? left.size() : 0);

    const std::vector<double> residuals = whole->measure(fit.model, Extent::input, 1);
    detail::Taken taken;
    for (const int row : data.source()) taken.push_back(residuals[row] <= kFringe * fit.threshold);
    const auto count = std::ranges::count(taken, 1);
    const bool some =
        count > plan.least_share * data.size() && data.size() - count > 2 * (axes + 1);
    return some ? taken : detail::Taken();
  });
  result->trials = budget.spent();
  return *std::move(result);
}

}  // namespace tiepoint
#endif
