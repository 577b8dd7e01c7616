#include <opencv2/core.hpp>

#include "tiepoint/stitch/compose/collage.h"

namespace tiepoint::stitching {
namespace {

/// The largest rectangle of nodes that have an owner, by the largest one under each row's skyline.
cv::Rect largest_owned(const cv::Mat1s& owner, bool full_width) {
  std::vector<int> heights(owner.cols + 1);
  cv::Rect best;
  for (int y = 0; y < owner.rows; ++y) {
    std::vector<int> rising;
    for (int x = 0; x <= owner.cols; ++x) {
      if (x < owner.cols) heights[x] = owner(y, x) == kNobody ? 0 : heights[x] + 1;
      while (!rising.empty() && heights[rising.back()] >= heights[x]) {
        const int height = heights[rising.back()];
        rising.pop_back();
        const int left = rising.empty() ? 0 : rising.back() + 1;
        const cv::Rect found(left, y + 1 - height, x - left, height);
        if (found.area() > best.area() && (!full_width || found.width == owner.cols)) best = found;
      }
      rising.push_back(x);
    }
  }
  return best;
}

/// How many whole lines of `alpha` are opaque, counting from one side.
int opaque_lines(const cv::Mat& alpha, bool columns, bool backwards) {
  const int count = columns ? alpha.cols : alpha.rows;
  for (int k = 0; k < count; ++k) {
    const int index = backwards ? count - 1 - k : k;
    const cv::Mat line = columns ? alpha.col(index) : alpha.row(index);
    if (cv::countNonZero(line) < static_cast<int>(line.total())) return k;
  }
  return count;
}

}  // namespace

cv::Rect largest_covered(const Composite& composite, int threads) {
  const cv::Rect canvas(0, 0, composite.canvas.size.width, composite.canvas.size.height);
  const int cell = composite.cell;
  cv::Rect nodes = largest_owned(composite.owner, composite.canvas.wraps);
  const bool ring = composite.canvas.wraps && nodes.height > 3;
  if (!ring) nodes = largest_owned(composite.owner, false);
  if (std::min(nodes.width, nodes.height) <= 3) return canvas;

  // Between the outermost nodes there may be notches. So start a cell inside them, and move each
  // side out as far as the pixels themselves allow.
  cv::Rect kept((nodes.tl() + cv::Point(1, 1)) * cell, (nodes.size() - cv::Size(3, 3)) * cell);
  if (ring) kept = {0, kept.y, canvas.width, kept.height};
  const int reach = 3 * cell;
  const auto grow = [&](cv::Rect beyond, bool columns, bool backwards) {
    beyond &= canvas;
    if (beyond.empty()) return;
    const cv::Mat pixels = render(composite, beyond, true, threads);
    cv::Mat alpha;
    cv::extractChannel(pixels, alpha, pixels.channels() - 1);
    const int lines = opaque_lines(alpha, columns, backwards);
    (columns ? kept.width : kept.height) += lines;
    if (backwards) (columns ? kept.x : kept.y) -= lines;
  };
  grow({kept.x, kept.y - reach, kept.width, reach}, false, true);
  grow({kept.x, kept.br().y, kept.width, reach}, false, false);
  grow({kept.x - reach, kept.y, reach, kept.height}, true, true);
  grow({kept.br().x, kept.y, reach, kept.height}, true, false);
  return kept;
}

}  // namespace tiepoint::stitching
