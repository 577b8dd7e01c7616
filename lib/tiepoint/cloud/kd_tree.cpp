#include "tiepoint/cloud/kd_tree.h"

#include <nanoflann.hpp>

namespace tiepoint {
namespace {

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

struct KdTree::Tree {
  static constexpr int kLeafSize = 24;

  std::size_t kdtree_get_point_count() const { return points.size(); }
  float kdtree_get_pt(std::size_t row, std::size_t axis) const { return points[row].data()[axis]; }
  bool kdtree_get_bbox(auto& /*box*/) const { return false; }

  void search(const Point& place, float radius, auto visit) const {
    Visitor<decltype(visit)> visitor{radius * radius, visit};
    index.findNeighbors(visitor, place.data(), {});
  }

  std::span<const Point> points;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, Tree>, Tree, 3> index{
      3, *this, {kLeafSize}};
};

KdTree::KdTree(std::span<const Point> points) : tree_(new Tree{points}) {}

int KdTree::nearest(const Point& place, float radius, bool apart) const {
  int found = -1;
  tree_->search(place, radius, [&](float squared, int index, float& limit) {
    if (squared >= limit || (apart && squared == 0)) return;
    limit = squared;
    found = index;
  });
  return found;
}

void KdTree::within(const Point& place, float radius, std::vector<int>& found) const {
  found.clear();
  tree_->search(place, radius,
                [&](float /*squared*/, int index, float& /*limit*/) { found.push_back(index); });
}

}  // namespace tiepoint
