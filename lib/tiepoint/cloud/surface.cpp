#include "tiepoint/cloud/surface.h"

#include <Eigen/Eigenvalues>
#include <nanoflann.hpp>
#include <numeric>

namespace tiepoint {
namespace {

/// The points, as nanoflann asks for them.
struct Source {
  std::span<const Point> points;

  std::size_t kdtree_get_point_count() const { return points.size(); }
  float kdtree_get_pt(std::size_t index, std::size_t axis) const {
    return points[index].data()[axis];
  }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

/// A result set that hands each point within a squared distance to `visit`, which may lower it.
template <class Visit>
struct Visitor {
  float limit;
  Visit visit;

  bool full() const { return true; }
  float worstDist() const { return limit; }
  bool addPoint(float squared, std::uint32_t index) {
    visit(squared, static_cast<int>(index), limit);
    return true;
  }
};

}  // namespace

struct Neighbours::Tree {
  static constexpr int kLeafSize = 24;

  explicit Tree(std::span<const Point> points) : source{points}, index(3, source, {kLeafSize}) {}

  template <class Visit>
  void search(const Point& place, float radius, Visit visit) const {
    Visitor<Visit> visitor{radius * radius, visit};
    index.findNeighbors(visitor, place.data(), {});
  }

  Source source;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, Source>, Source, 3> index;
};

Neighbours::Neighbours(std::span<const Point> points) : tree_(std::make_unique<Tree>(points)) {}
Neighbours::Neighbours(Neighbours&&) noexcept = default;
Neighbours::~Neighbours() = default;

int Neighbours::nearest(const Point& place, float radius, bool apart) const {
  int found = -1;
  tree_->search(place, radius, [&](float squared, int index, float& limit) {
    if (squared >= limit || (apart && squared == 0)) return;
    limit = squared;
    found = index;
  });
  return found;
}

void Neighbours::within(const Point& place, float radius, std::vector<int>& found) const {
  tree_->search(place, radius,
                [&](float /*squared*/, int index, float& /*limit*/) { found.push_back(index); });
}

std::vector<Point> estimate_normals(const Voxels& voxels) {
  constexpr float kRadius = 2;
  constexpr std::size_t kFewest = 5;
  const std::vector<Point>& centres = voxels.centres();
  const double mean_count = std::accumulate(voxels.counts().begin(), voxels.counts().end(), 0.0) /
                            static_cast<double>(centres.size());
  const Neighbours neighbours(centres);
  std::vector<Point> normals(centres.size(), Point::Zero());
  std::vector<int> near;
  for (std::size_t i = 0; i < centres.size(); ++i) {
    near.clear();
    neighbours.within(centres[i], kRadius, near);
    if (near.size() < kFewest) continue;
    Point sum = Point::Zero();
    Eigen::Matrix3f products = Eigen::Matrix3f::Zero();
    float total = 0;
    for (const int other : near) {
      const Point offset = centres[other] - centres[i];
      const float weight = 1 - 0.9F * offset.squaredNorm() / (kRadius * kRadius);
      total += weight;
      sum += weight * offset;
      products += weight * offset * offset.transpose();
    }
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> axes;
    axes.computeDirect(products - sum * sum.transpose() / total);
    // Points along a line, such as one sweep of a laser, do not say which way the surface faces.
    // A nearly empty cube is dust, unless it continues a flat surface.
    const Point variances = axes.eigenvalues();
    const bool dust = voxels.counts()[i] <= std::min(3.0, mean_count / 2 - 1) &&
                      variances[0] > 0.1F * variances[1];
    if (!dust && variances[1] > 0.05F * variances[2]) normals[i] = axes.eigenvectors().col(0);
  }
  return normals;
}

Surface surface_of(std::span<const Point> points, std::span<const Point> normals,
                   std::span<const int> cubes) {
  Surface surface;
  surface.points.reserve(points.size());
  surface.normals.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Point& normal = normals[cubes.empty() ? i : cubes[i]];
    if (normal.isZero()) continue;
    surface.points.push_back(points[i]);
    surface.normals.push_back(normal);
  }
  return surface;
}

}  // namespace tiepoint
