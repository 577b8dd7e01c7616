#include <cstring>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/compose/block.h"
#include "tiepoint/stitch/compose/collage.h"

namespace tiepoint::stitching {
namespace {

/// The blocks of one row of cells that are drawn by one thread at a time.
constexpr int kBlocksPerJob = 16;

Run run_of(const Layer& layer, int cell) {
  const cv::Mat& pixels = layer.pixels.mat();
  return {pixels.data,
          static_cast<std::ptrdiff_t>(pixels.step),
          pixels.cols,
          pixels.rows,
          layer.pixels.colours(),
          layer.pixels.masked(),
          pixels.depth() == CV_16U,
          layer.tone,
          cell,
          0,
          0,
          {}};
}

/// Adds the cells of a layer that have any weight. `corner` is the block's first node in the layer.
/// With no `blend`, the layer is drawn alone. Returns whether there were any.
bool add_layer(const Layer& layer, const Blend* blend, cv::Point corner, int cell, Block& block,
               bool clear) {
  const auto has_weight = [&](int k) {
    const int x = corner.x + k;
    return !blend || blend->weight(corner.y, x) + blend->weight(corner.y, x + 1) +
                             blend->weight(corner.y + 1, x) + blend->weight(corner.y + 1, x + 1) >
                         0;
  };
  int first = std::max(0, -corner.x);
  int end = std::min(kBlockWidth / cell, layer.nodes.width - 1 - corner.x);
  while (first < end && !has_weight(first)) ++first;
  while (first < end && !has_weight(end - 1)) --end;
  if (first >= end) return false;

  Run run = run_of(layer, cell);
  run.first = first;
  run.count = end - first;
  for (int edge = 0; edge < 2; ++edge) {
    for (int k = 0; k <= run.count; ++k) {
      const cv::Point node = corner + cv::Point(first + k, edge);
      run.nodes[edge][kX][k] = layer.where(node)[0];
      run.nodes[edge][kY][k] = layer.where(node)[1];
      run.nodes[edge][kGain][k] = layer.gain(node);
      run.nodes[edge][kWeight][k] = blend ? blend->weight(node) : 1;
      for (int c = 0; c < 3 && blend; ++c) {
        run.nodes[edge][kCorrection + c][k] = blend->correction(node)[c];
      }
    }
  }
  if (clear) std::memset(block.sums, 0, cell * sizeof block.sums[0]);
  add_run(run, block);
  return true;
}

/// Draws the block that starts at `node` into `out`, which shows `window` of the canvas.
void draw_block(const Composite& composite, std::span<const int> layers, bool alone, cv::Point node,
                cv::Rect window, cv::Mat& out) {
  const int cell = composite.cell;
  Block block;
  bool drawn = false;
  for (const int i : layers) {
    const Layer& layer = composite.layers[i];
    const Blend* blend = alone ? nullptr : &composite.blends[i];
    const cv::Point corner = composite.within(layer, node);
    drawn |= add_layer(layer, blend, corner, cell, block, !drawn);
    if (!composite.canvas.wraps) continue;
    drawn |=
        add_layer(layer, blend, corner - cv::Point(composite.grid.width, 0), cell, block, !drawn);
  }
  const cv::Rect area = cv::Rect(node * cell, cv::Size(kBlockWidth, cell)) & window;
  const int colours = composite.layers[0].pixels.colours();
  std::uint16_t line[4 * kBlockWidth] = {};
  const auto* start =
      reinterpret_cast<std::uint8_t*>(line) + (area.x - node.x * cell) * out.elemSize();
  for (int y = area.y; y < area.br().y; ++y) {
    if (drawn) {
      finish_row(block, y - node.y * cell, colours, out.channels() > colours, out.depth() == CV_16U,
                 line);
    }
    std::memcpy(out.ptr(y - window.y, area.x - window.x), start, area.width * out.elemSize());
  }
}

}  // namespace

cv::Mat render(const Composite& composite, cv::Rect window, bool alpha, int threads,
               std::optional<int> only) {
  const Layer& any = composite.layers[0];
  cv::Mat out(window.size(),
              CV_MAKETYPE(any.pixels.mat().depth(), any.pixels.colours() + (alpha ? 1 : 0)));
  const int cell = composite.cell;
  const cv::Point first(window.x / cell, window.y / cell);
  const cv::Point last((window.br().x - 1) / cell, (window.br().y - 1) / cell);
  const int block_cells = kBlockWidth / cell;
  const int job_cells = kBlocksPerJob * block_cells;
  const int rows = last.y - first.y + 1;
  parallel_for(rows * ((last.x - first.x) / job_cells + 1), threads, [&](int job) {
    const cv::Point start = first + cv::Point(job / rows * job_cells, job % rows);
    std::vector<int> layers;
    for (int i = 0; i < std::ssize(composite.layers); ++i) {
      const cv::Rect nodes = composite.layers[i].nodes;
      if (only.value_or(i) == i && start.y >= nodes.y && start.y + 1 < nodes.br().y) {
        layers.push_back(i);
      }
    }
    for (int x = start.x; x <= last.x && x < start.x + job_cells; x += block_cells) {
      draw_block(composite, layers, only.has_value(), {x, start.y}, window, out);
    }
  });
  composite.release_pixels();
  return out;
}

}  // namespace tiepoint::stitching
