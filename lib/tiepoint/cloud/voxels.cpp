#include "tiepoint/cloud/voxels.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "tiepoint/core/median.h"
#include "tiepoint/core/random.h"

namespace tiepoint {
namespace {

/// Numbers the cubes of a unit grid in the order in which they are met.
class CubeNumbers {
 public:
  /// -1 for a position that is not finite, or is a million cubes away.
  int operator()(const Eigen::Vector3d& position) {
    constexpr double kHalf = 1 << 20;
    if (!(position.array().abs() < kHalf).all()) return -1;
    std::uint64_t key = 1;
    for (const double value : position) key = key << 21 | static_cast<int>(value + kHalf);
    if (2 * count_ >= slots_.size()) grow();
    Slot& slot = find(key);
    if (slot.key == 0) slot = {key, static_cast<int>(count_++)};
    return slot.number;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    int number = 0;
  };

  Slot& find(std::uint64_t key) {
    std::size_t at = key * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slots_.size()));
    while (slots_[at].key != 0 && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(4 * slots_.size()));
    for (const Slot& slot : old) {
      if (slot.key != 0) find(slot.key) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1 << 13);
  std::size_t count_ = 0;
};

/// About `wanted` finite points from all over the cloud, without the repeats of a pile.
std::vector<Eigen::Vector3d> spread_sample(const PointsView<3>& points, Eigen::Index wanted) {
  std::vector<Eigen::Vector3d> sample;
  for (Eigen::Index step = std::max<Eigen::Index>(1, points.rows() / wanted);;
       step = step / 4 + 1) {
    sample.clear();
    Random random(0);
    for (Eigen::Index start = 0; start + step <= points.rows(); start += step) {
      const Eigen::Vector3d point = points.row(start + random.below(static_cast<int>(step)));
      const auto recent = sample.end() - std::min<std::ptrdiff_t>(4, std::ssize(sample));
      if (point.allFinite() && std::find(recent, sample.end(), point) == sample.end()) {
        sample.push_back(point);
      }
    }
    if (step == 1 || 2 * std::ssize(sample) >= wanted) return sample;
  }
}

int shared_cubes(const std::vector<Eigen::Vector3d>& sample, const Grid& grid) {
  CubeNumbers numbers;
  std::vector<int> counts(sample.size());
  for (const Eigen::Vector3d& point : sample) {
    if (const int cube = numbers(grid.place(point)); cube >= 0) ++counts[cube];
  }
  return static_cast<int>(std::ranges::count_if(counts, [](int count) { return count > 1; }));
}

}  // namespace

std::optional<Grid> choose_grid(const PointsView<3>& points, int cubes) {
  // Set by trial: the sample's size, and the share of the wanted cubes that will do.
  constexpr int kPointsPerCube = 8, kFewest = 30, kMostRounds = 6;
  constexpr double kEnough = 0.85;
  const auto sample = spread_sample(points, Eigen::Index{kPointsPerCube} * cubes);
  if (sample.size() < kFewest) return {};

  Grid grid;
  std::vector<double> values(std::min<std::size_t>(sample.size(), 500));
  const auto few = [&](std::size_t i) { return sample[i * sample.size() / values.size()]; };
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = few(i)[axis];
    grid.origin[axis] = median(values);
  }
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (few(i) - grid.origin).norm();
  std::ranges::sort(values);
  grid.size = values[(values.size() - 1) * 4 / 5] / 4;  // A coarse start that ignores far points.
  if (!std::isnormal(grid.size)) return {};

  // On a surface the count goes with the inverse square of the size, until the cubes run empty.
  const double wanted = std::min<double>(cubes, static_cast<double>(sample.size()) / 4);
  Grid best = grid;
  for (int round = 0, most = 0; round < kMostRounds; ++round) {
    const int count = shared_cubes(sample, grid);
    if (count <= most) break;
    best = grid;
    most = count;
    if (count > kEnough * wanted) break;
    grid.size *= std::max(0.25, std::sqrt(count / wanted));
  }
  return best;
}

Voxels::Voxels(const PointsView<3>& points, const Grid& grid)
    : points_(points), grid_(grid), cube_of_(points.rows()) {
  CubeNumbers numbers;
  std::vector<Eigen::Vector3d> sums;
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    const Eigen::Vector3d position = grid.place(points.row(i));
    const int cube = cube_of_[i] = numbers(position);
    if (cube < 0) continue;
    if (cube == std::ssize(sums)) {
      sums.emplace_back(0, 0, 0);
      counts_.push_back(0);
    }
    sums[cube] += position;
    ++counts_[cube];
  }
  for (std::size_t cube = 0; cube < sums.size(); ++cube) {
    centres_.emplace_back((sums[cube] / counts_[cube]).cast<float>());
  }
}

Surface Voxels::find_surface() {
  // Two voxels is the usual radius. The rest were set by trial; the last two are variance ratios.
  constexpr float kRadius = 2, kRimWeight = 0.1, kDustThickness = 0.1, kLeastWidth = 0.05;
  constexpr std::size_t kFewest = 5;
  const double dust_count =
      std::min(3.0, std::reduce(counts_.begin(), counts_.end(), 0.0) / size() / 2 - 1);
  const KdTree tree(centres_);
  normals_.assign(size(), Point::Zero());
  Surface surface;
  std::vector<int> near;
  for (int i = 0; i < size(); ++i) {
    tree.within(centres_[i], kRadius, near);
    if (near.size() < kFewest) continue;
    Point sum = Point::Zero();
    Eigen::Matrix3f products = Eigen::Matrix3f::Zero();
    float total = 0;
    for (const int other : near) {
      const Point offset = centres_[other] - centres_[i];
      const float weight = 1 - (1 - kRimWeight) * offset.squaredNorm() / (kRadius * kRadius);
      total += weight;
      sum += weight * offset;
      products += weight * offset * offset.transpose();
    }
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> axes;
    axes.computeDirect(products - sum * sum.transpose() / total);
    // Points along a line, such as one sweep of a laser, do not say which way the surface faces.
    // A nearly empty cube is dust, unless it continues a flat surface.
    const Point variances = axes.eigenvalues();
    const bool dust = counts_[i] <= dust_count && variances[0] > kDustThickness * variances[1];
    if (dust || !(variances[1] > kLeastWidth * variances[2])) continue;
    surface.points.push_back(centres_[i]);
    surface.normals.push_back(normals_[i] = axes.eigenvectors().col(0));
  }
  return surface;
}

Surface Voxels::sample(int most) const {
  Surface sample;
  // Bresenham's way to take `most` of a count evenly.
  std::vector<std::int64_t> credit(counts_.begin(), counts_.end());
  for (std::int64_t& start : credit) start /= 2;
  for (Eigen::Index i = 0; i < points_.rows(); ++i) {
    const int cube = cube_of_[i];
    if (cube < 0 || (credit[cube] += most) < counts_[cube]) continue;
    credit[cube] -= counts_[cube];
    if (normals_[cube].isZero()) continue;
    sample.points.emplace_back(grid_.place(points_.row(i)).cast<float>());
    sample.normals.push_back(normals_[cube]);
  }
  return sample;
}

}  // namespace tiepoint
