#include "tiepoint/cloud/icp.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "tiepoint/core/median.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/geometry/moments.h"

namespace tiepoint {
namespace {

using Vector6 = Eigen::Matrix<double, 6, 1>;
using Matrix6 = Eigen::Matrix<double, 6, 6>;

/// Turns are taken about the middle of the pairs, and measured at their typical distance from
/// it, so that they compare with slides.
struct Pivot {
  explicit Pivot(const std::vector<Correspondence>& pairs) {
    for (const Correspondence& pair : pairs) centre += pair.place.cast<double>();
    centre /= static_cast<double>(pairs.size());
    for (const Correspondence& pair : pairs) {
      radius += (pair.place.cast<double>() - centre).squaredNorm();
    }
    radius = std::max(1.0, std::sqrt(radius / static_cast<double>(pairs.size())));
  }

  /// How a turn and a slide change the gap along `normal`.
  Vector6 slope(const Point& place, const Point& normal) const {
    Vector6 result;
    result << (place.cast<double>() - centre).cross(normal.cast<double>()) * (1 / radius),
        normal.cast<double>();
    return result;
  }

  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  double radius = 0;
};

}  // namespace

std::vector<Correspondence> find_correspondences(const Surface& source, const Target& target,
                                                 const Rigid& target_from_source, float reach,
                                                 int threads) {
  constexpr int kPointsPerTask = 1024;
  constexpr float kLeastAgreement = 0.7;  // Normals within 45°, a usual rule for rejecting pairs.
  const Eigen::Matrix3f rotation = target_from_source.rotation.cast<float>();
  const Point translation = target_from_source.translation.cast<float>();
  std::vector<Correspondence> pairs(source.size());
  parallel_for(source.size() / kPointsPerTask + 1, threads, [&](int task) {
    const int end = std::min(source.size(), (task + 1) * kPointsPerTask);
    for (int i = task * kPointsPerTask; i < end; ++i) {
      Correspondence& pair = pairs[i];
      pair.place = rotation * source.points[i] + translation;
      pair.gap = NAN;
      const int nearest = target.tree.nearest(pair.place, reach);
      if (nearest < 0) continue;
      pair.target_normal = target.surface.normals[nearest];
      pair.source_normal = rotation * source.normals[i];
      const float agreement = pair.source_normal.dot(pair.target_normal);
      if (std::abs(agreement) < kLeastAgreement) continue;
      if (agreement < 0) pair.source_normal *= -1;
      const Point offset = pair.place - target.surface.points[nearest];
      pair.gap = pair.normal().dot(offset);
      pair.distance = offset.norm();
    }
  });
  std::erase_if(pairs, [](const Correspondence& pair) { return std::isnan(pair.gap); });
  return pairs;
}

float median(const std::vector<Correspondence>& pairs, float Correspondence::*measure) {
  std::vector<float> sizes(std::min<std::size_t>(pairs.size(), 2000));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = std::abs(pairs[i * pairs.size() / sizes.size()].*measure);
  }
  return median(std::move(sizes));
}

Rigid icp(const Surface& source, const Target& target, Rigid target_from_source,
          const IcpPlan& plan, std::vector<Correspondence>& pairs) {
  // Tukey's 4.685 sigmas, in medians; and the first cutoff in units of `settled`, set by trial.
  constexpr double kCutoff = 7, kFirstCutoff = 40;
  for (int step = 0; step < plan.steps; ++step) {
    pairs = find_correspondences(source, target, target_from_source, plan.reach, plan.threads);
    if (pairs.size() < 6) break;
    // Where most pairs lie on a floor that fits at once, the walls must not be cut off before
    // they have pulled the scan into place. So the cutoff comes down by halves.
    const double cutoff = std::max({kCutoff * median(pairs, &Correspondence::gap), 1e-5,
                                    std::ldexp(kFirstCutoff * plan.settled, -step)});
    const Pivot pivot(pairs);
    Matrix6 products = Matrix6::Zero();
    Vector6 gradient = Vector6::Zero();
    for (const Correspondence& pair : pairs) {
      const double root = 1 - std::pow(pair.gap / cutoff, 2);
      if (root <= 0) continue;
      const Vector6 slope = pivot.slope(pair.place, pair.normal());
      products.noalias() += root * root * slope * slope.transpose();
      gradient += root * root * pair.gap * slope;
    }
    // A little damping leaves alone what the pairs do not determine.
    products.diagonal().array() += 1e-6 * products.trace();
    const Vector6 move = -products.ldlt().solve(gradient);
    const Eigen::Vector3d half_turn = move.head<3>() / (2 * pivot.radius);
    const Eigen::Matrix3d turn =
        Eigen::Quaterniond(1, half_turn.x(), half_turn.y(), half_turn.z()).normalized().matrix();
    target_from_source = {
        turn * target_from_source.rotation,
        turn * (target_from_source.translation - pivot.centre) + pivot.centre + move.tail<3>()};
    if (move.norm() < plan.settled) break;
  }
  return target_from_source;
}

double stability(const std::vector<Correspondence>& pairs, float gap) {
  if (pairs.size() < 6) return 0;
  const Pivot pivot(pairs);
  Matrix6 products = Matrix6::Zero();
  double count = 0;
  for (const Correspondence& pair : pairs) {
    if (std::abs(pair.gap) > gap) continue;
    // One normal from each scan: their noise is independent, so it does not pass for shape.
    products.noalias() += pivot.slope(pair.place, pair.source_normal) *
                          pivot.slope(pair.place, pair.target_normal).transpose();
    ++count;
  }
  return count < 6 ? 0 : Axes((products + products.transpose()) / (2 * count)).variances[0];
}

}  // namespace tiepoint
