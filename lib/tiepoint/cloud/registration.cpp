#include "tiepoint/cloud/registration.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "tiepoint/cloud/fpfh.h"
#include "tiepoint/cloud/icp.h"
#include "tiepoint/core/median.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/estimate/rigid.h"
#include "tiepoint/features/nearest.h"
#include "tiepoint/ransac/statistics.h"
#include "tiepoint/robust/sequential.h"

// All distances below are in voxels, about the origin of each scan's own grid. The constants were
// set by trial on generated and real scans, and none is derived.

namespace tiepoint {
namespace {

/// How far from each other the two points of a true match may lie.
constexpr double kMatchDistance = 1.5;
constexpr int kMostCubes = 200'000;

struct Scan {
  Scan(const PointsView<3>& points, const Grid& grid) : voxels(points, grid) {
    if (voxels.size() > kMostCubes) return;
    coarse.emplace(voxels.find_surface());
    descriptors = fpfh(coarse->surface, coarse->tree);
  }

  Voxels voxels;
  /// None if there are too many cubes.
  std::optional<Target> coarse;
  std::vector<std::uint8_t> descriptors;
};

struct Pairs {
  Points<3> a;
  Points<3> b;
};

/// Each point of `a` with the point of `b` that looks most like it. Where many points look like
/// one, as on a bare wall, only the two closest likenesses are kept.
Pairs match(const Scan& a, const Scan& b, int threads) {
  const auto nearest =
      nearest_two(a.descriptors, b.descriptors, kFpfhBytes, Metric::euclidean, threads);
  std::vector<int> order(nearest.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return nearest[i].best; });
  std::vector<int> uses(b.coarse->surface.size());
  std::erase_if(order, [&](int i) { return ++uses[nearest[i].index] > 2; });
  Pairs pairs{Points<3>(order.size(), 3), Points<3>(order.size(), 3)};
  for (int k = 0; k < std::ssize(order); ++k) {
    pairs.a.row(k) = a.coarse->surface.points[order[k]].cast<double>();
    pairs.b.row(k) = b.coarse->surface.points[nearest[order[k]].index].cast<double>();
  }
  return pairs;
}

/// A way to put a on b, settled on the coarse surfaces, and what speaks for it.
struct Proposal {
  Proposal(const Scan& a, const Scan& b, const Pairs& pairs, const Rigid& start) {
    constexpr float kTouching = 0.3, kNear = 2;
    constexpr IcpPlan kCoarse{.reach = kMatchDistance, .steps = 20, .settled = 0.02};
    const Surface& source = a.coarse->surface;
    std::vector<Correspondence> found;
    b_from_a = icp(source, *b.coarse, start, kCoarse, found);
    for (const Correspondence& pair : found) {
      touching += std::max(0.0, 1 - std::pow(pair.gap / kTouching, 2));
    }
    const auto near = std::ranges::count_if(source.points, [&](const Point& point) {
      return b.coarse->tree.nearest((b_from_a * point.cast<double>()).cast<float>(), kNear) >= 0;
    });
    coverage = touching / source.size();
    consistency = touching / std::max<double>(1, near);
    for (int i = 0; i < pairs.a.rows(); ++i) {
      votes += (b_from_a * pairs.a.row(i) - pairs.b.row(i).transpose()).norm() < kMatchDistance;
    }
  }

  double score() const { return touching * consistency * std::sqrt(votes); }

  /// Floors and walls touch in many wrong ways, but then few pairs agree, and other things cross.
  /// A scan that lies on the other nearly everywhere needs no more proof.
  bool corroborated() const {
    constexpr double kNearlyAll = 0.88, kLeastVoteShare = 0.035;
    return coverage > kNearlyAll || votes * consistency * consistency > kLeastVoteShare * touching;
  }

  Rigid b_from_a;
  /// The cubes of a that lie on b, each counted by how closely.
  double touching = 0;
  /// Their share of all cubes of a, and of those that come near b.
  double coverage = 0;
  double consistency = 0;
  /// The pairs that agree.
  int votes = 0;
};

/// Whether two motions put the surface in clearly different places.
bool differ(const Rigid& first, const Rigid& second, const Surface& surface) {
  double squares = 0;
  for (const Point& point : surface.points) {
    squares += (first * point.cast<double>() - second * point.cast<double>()).squaredNorm();
  }
  return squares > 4 * kMatchDistance * kMatchDistance * surface.size();
}

/// The distinct motions that the pairs support, each settled on the coarse surfaces, the best
/// first. Rooms and machine parts repeat themselves, so the largest consensus need not be the right
/// one.
std::vector<Proposal> propose(const Scan& a, const Scan& b, const Pairs& pairs,
                              std::uint64_t seed) {
  // A rival has at least this share of the most votes, and takes the pairs within so
  // many thresholds with it.
  constexpr int kMost = 8;
  constexpr double kRivalShare = 0.25;
  constexpr double kFringe = 2;
  RigidOptions options{{.threshold = kMatchDistance, .max_trials = 300'000, .seed = seed}};
  const auto count = static_cast<int>(pairs.a.rows());
  std::vector<Proposal> proposals;
  int most_votes = 0;
  detail::peel(count, kMost, [&](const std::vector<int>& rows) -> detail::Taken {
    const auto found = find_rigid(Points<3>(pairs.a(rows, Eigen::all)),
                                  Points<3>(pairs.b(rows, Eigen::all)), options);
    if (!found.ok() || found.inlier_count < kRivalShare * most_votes) return {};
    most_votes = std::max(most_votes, found.inlier_count);
    options.ransac.max_trials = static_cast<int>(std::min<double>(
        options.ransac.max_trials,
        required_trials(kRivalShare * most_votes / count, 3, options.ransac.confidence)));
    proposals.emplace_back(a, b, pairs, Rigid{found.model->rotation, found.model->translation});
    detail::Taken taken;
    for (const double residual : found.residuals) {
      taken.push_back(residual < kFringe * kMatchDistance);
    }
    return taken;
  });
  std::ranges::stable_sort(proposals, std::greater(), &Proposal::score);
  return proposals;
}

/// The median gap between neighbouring points of one scan: what a perfect alignment would leave.
float roughness(const Target& scan) {
  constexpr int kProbes = 300;
  const Surface& surface = scan.surface;
  std::vector<float> gaps;
  for (int i = 0; i < surface.size(); i += surface.size() / kProbes + 1) {
    const int other = scan.tree.nearest(surface.points[i], 1, true);
    if (other < 0) continue;
    gaps.push_back(std::abs(surface.normals[i].dot(surface.points[other] - surface.points[i])));
  }
  return median(gaps);
}

/// Aligns the original points, and judges the result. `a` is the smaller scan.
Registration finish(const Scan& a, const Scan& b, const std::vector<Proposal>& proposals,
                    int threads) {
  constexpr double kLeastOverlap = 0.15, kLeastStability = 0.001, kAsGood = 0.97;
  constexpr float kReach = 1, kLeastReach = 0.2, kReachInMedians = 3;
  constexpr float kLeastTolerance = 0.05, kMostTolerance = 0.5, kToleranceInMedians = 6;
  constexpr float kAlwaysTight = 0.1, kSettled = 0.005, kSettledInMedians = 0.02;
  constexpr std::array kPointsPerCube = {40, 128};
  const std::array<const Scan*, 2> scans = {&a, &b};
  std::array<std::optional<Target>, 2> fine;
  std::array<float, 2> rough;
  parallel_for(2, threads, [&](int i) {
    fine[i].emplace(scans[i]->voxels.sample(kPointsPerCube[i]));
    rough[i] = roughness(*fine[i]);
  });

  std::vector<Correspondence> found;
  const Surface few = a.voxels.sample(2);
  Rigid motion = icp(few, *fine[1], proposals[0].b_from_a, {kReach, 30, kSettled, threads}, found);
  const float gap = median(found, &Correspondence::gap);
  const float tolerance = std::clamp(kToleranceInMedians * gap, kLeastTolerance, kMostTolerance);
  const auto touching = std::ranges::count_if(
      found, [&](const Correspondence& c) { return std::abs(c.gap) <= tolerance; });
  Registration result{.overlap = static_cast<double>(touching) / few.size()};
  // Surfaces that only resemble each other leave gaps far wider than their own noise.
  const bool tight = gap < std::max(kAlwaysTight, 2 * std::max(rough[0], rough[1]));
  if (result.overlap < kLeastOverlap || !tight) return {};

  const auto rivals = [&](const Proposal& other) {
    return other.touching > kAsGood * proposals[0].touching &&
           other.consistency > kAsGood * proposals[0].consistency &&
           differ(other.b_from_a, proposals[0].b_from_a, a.coarse->surface);
  };
  if (stability(found, tolerance) < kLeastStability || std::ranges::any_of(proposals, rivals)) {
    return {Status::degenerate};
  }
  if (!proposals[0].corroborated()) return {};

  // Points just past the edge of b would touch it from afar, and pull all one way.
  const float close =
      std::clamp(kReachInMedians * median(found, &Correspondence::distance), kLeastReach, kReach);
  result.model = icp(fine[0]->surface, *fine[1], motion,
                     {close, 10, kSettledInMedians * gap + 1e-6F, threads}, found);
  std::erase_if(found, [&](const Correspondence& c) { return std::abs(c.gap) > tolerance; });
  for (const Correspondence& pair : found) result.rms += pair.gap * pair.gap;
  result.rms = std::sqrt(result.rms / std::max<double>(1, found.size()));
  result.status = Status::ok;
  return result;
}

/// Whether a scan could slide along itself.
bool slides(const Scan& scan) {
  constexpr double kLeastStability = 0.003;  // Higher than for two scans: noise passes for shape.
  std::vector<Correspondence> found;
  const Surface& surface = scan.coarse->surface;
  for (int i = 0; i < surface.size(); ++i) {
    found.push_back({surface.points[i], surface.normals[i], surface.normals[i], 0, 0});
  }
  return stability(found, 1) < kLeastStability;
}

Registration register_on_grids(const std::array<const PointsView<3>*, 2>& clouds,
                               const std::array<Grid, 2>& grids,
                               const RegistrationOptions& options) {
  std::array<std::optional<Scan>, 2> scans;
  parallel_for(2, options.threads, [&](int i) { scans[i].emplace(*clouds[i], grids[i]); });
  for (const auto& scan : scans) {
    if (!scan->coarse && options.voxel) {
      throw std::invalid_argument(
          fmt::format("voxel is {}, which gives over {} cubes; give a larger one, or leave it out",
                      *options.voxel, kMostCubes));
    }
    if (!scan->coarse) return {};
    if (scan->coarse->surface.size() < 10) return {Status::too_few_points};
  }
  const int small = scans[1]->coarse->surface.size() < scans[0]->coarse->surface.size();
  const Scan& source = *scans[small];
  const Scan& target = *scans[1 - small];
  const auto proposals =
      propose(source, target, match(source, target, options.threads), options.seed);
  Registration result;
  if (!proposals.empty()) result = finish(source, target, proposals, options.threads);
  if (!result.ok()) return {slides(source) || slides(target) ? Status::degenerate : result.status};

  if (small == 1) result.model = result.model->inverse();
  auto& [rotation, translation] = *result.model;
  result.voxel = grids[0].size;
  result.rms *= result.voxel;
  translation = result.voxel * translation + grids[1].origin - rotation * grids[0].origin;
  return result;
}

}  // namespace

void RegistrationOptions::validate() const {
  if (voxel && !(*voxel > 0 && std::isnormal(*voxel))) {
    throw std::invalid_argument(
        fmt::format("voxel is {}; give a positive size, or leave it out to have it found", *voxel));
  }
  thread_count(threads);
}

Settings settings(RegistrationOptions& options) {
  return {{"voxel", &options.voxel,
           "Size of the cubes in which scans are compared; found from them by default"},
          {"seed", &options.seed, "Seed of the random samples"}};
}

Registration register_clouds(const PointsView<3>& a, const PointsView<3>& b,
                             const RegistrationOptions& options) {
  options.validate();
  const std::array clouds = {&a, &b};
  Registration result;
  double last_size = std::numeric_limits<double>::infinity();
  // Most scans align on a coarse grid. A small overlap or fine detail needs a finer one.
  constexpr std::array kCubes = {1500, 6000};
  constexpr double kFiner = 0.7;
  for (const int cubes : kCubes) {
    std::array<std::optional<Grid>, 2> grids;
    parallel_for(2, options.threads, [&](int i) { grids[i] = choose_grid(*clouds[i], cubes); });
    if (!grids[0] || !grids[1]) return {Status::too_few_points};
    // Between the two: a small scan needs enough cubes, and a sparse one enough points in each.
    const double size = options.voxel.value_or(
        std::min(kFiner * last_size, std::sqrt(grids[0]->size) * std::sqrt(grids[1]->size)));
    last_size = grids[0]->size = grids[1]->size = size;
    const Status before = result.status;
    result = register_on_grids(clouds, {*grids[0], *grids[1]}, options);
    if (result.ok() || options.voxel) break;
    if (before == Status::degenerate || result.status == Status::too_few_points) {
      result.status = before;
    }
  }
  return result;
}

}  // namespace tiepoint
