#include <numeric>
#include <opencv2/imgproc.hpp>

#include "tiepoint/stitch/compose/collage.h"
#include "tiepoint/stitch/compose/cut.h"

namespace tiepoint::stitching {
namespace {

// Set by trial. Costs are in units of the difference between two colours.
constexpr float kLengthCost = 0.01F;
/// For straying from the middle of the overlap, to where one photo is softer and darker.
constexpr float kOffCentreCost = 0.02F;
/// For running within `kMargin` nodes of a photo's edge, which leaves no room to blend.
constexpr float kEdgeCost = 0.3F;
constexpr float kMargin = 4;

/// The cost of a seam between the layer and what the collage shows under it.
cv::Mat1f seam_cost(const cv::Mat3f& difference, const cv::Mat1b& sides) {
  // Blending hides a smooth difference, but not one in the detail.
  cv::Mat3f smooth;
  cv::blur(difference, smooth, {7, 7});
  cv::Mat1f to_old;
  cv::Mat1f to_new;
  cv::distanceTransform(sides != kOld, to_old, cv::DIST_L2, 3);
  cv::distanceTransform(sides != kNew, to_new, cv::DIST_L2, 3);
  cv::Mat1f cost(sides.size());
  const auto length = [](const cv::Vec3f& colour) { return std::sqrt(colour.dot(colour)); };
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      cost(y, x) = length(difference(y, x)) / 2 + length(difference(y, x) - smooth(y, x));
    }
  }
  // The seam is feathered over a node to each side, so it must keep that far from any mismatch.
  cv::dilate(cost, cost, {});
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      const auto [nearer, farther] = std::minmax(to_old(y, x), to_new(y, x));
      cost(y, x) += kLengthCost + kOffCentreCost * (farther - nearer) / (farther + nearer) +
                    kEdgeCost * std::max(0.0F, 1 - nearer / kMargin);
    }
  }
  return cost;
}

/// Gives a layer the nodes that it wins from those before it.
void claim_nodes(const Collage& collage, int index, cv::Mat1s& owner) {
  const Layer& layer = collage.layers[index];
  const cv::Mat1s owners = collage.under(layer, owner);
  cv::Mat1b sides = (layer.covers & kNew) | ((owners != kNobody) & kOld);
  if (const cv::Rect overlap = cv::boundingRect(sides == kOpen); !overlap.empty()) {
    const cv::Rect area = (overlap + cv::Size(2, 2) - cv::Point(1, 1)) & cv::Rect({}, sides.size());
    cv::Mat1b part = sides(area);
    cv::Mat3f difference(area.size(), cv::Vec3f());
    for (int y = 0; y < area.height; ++y) {
      for (int x = 0; x < area.width; ++x) {
        if (part(y, x) != kOpen) continue;
        const cv::Point at = area.tl() + cv::Point(x, y);
        const Layer& old = collage.layers[owners(at)];
        difference(y, x) =
            layer.colour(at) - old.colour(collage.within(old, at + layer.nodes.tl()));
      }
    }
    cut(part, seam_cost(difference, part));
  }
  collage.for_each_node(layer, [&](cv::Point at, cv::Point node) {
    if (sides(at) == kNew) owner(node) = static_cast<short>(index);
  });
}

}  // namespace

cv::Mat1s find_seams(const Collage& collage, const Progress& progress) {
  // Working outwards from the middle, each photo meets its nearest neighbours.
  std::vector<int> order(collage.layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) {
    const cv::Rect nodes = collage.layers[i].nodes;
    return cv::norm(nodes.tl() + nodes.br() - cv::Point(collage.grid));
  });
  cv::Mat1s owner(collage.grid, kNobody);
  for (std::size_t done = 0; done < order.size(); ++done) {
    if (progress) progress("finding seams", static_cast<double>(done) / order.size());
    claim_nodes(collage, order[done], owner);
  }
  return owner;
}

}  // namespace tiepoint::stitching
