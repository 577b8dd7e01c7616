// Resamples, tones and blends the photos in vectors, one small block of the panorama at a time.
#include <cstring>
#include <limits>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/compose/collage.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/stitch/compose/render.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::stitching::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using V = hn::Vec<Floats>;
constexpr Floats d;
constexpr int kLanes = hn::MaxLanes(d);

constexpr int kBlockWidth = 128;
constexpr int kLargestCell = 16;
/// A row with room for the widest vector to run over its end.
constexpr int kPaddedWidth = kBlockWidth + 16;
using Row = float[kPaddedWidth];
/// Four pixels of up to four channels.
constexpr int kWindow = 16;

HWY_INLINE V all(float value) { return hn::Set(d, value); }

/// What is interpolated between the nodes.
enum Field { kX, kY, kWeight, kGain, kCorrection, kFields = kCorrection + 3 };

/// The fields for each pixel along the top edge of a run of cells, and their change down to its
/// bottom edge. With no `blend`, the layer is drawn alone.
struct Edges {
  alignas(64) Row top[kFields];
  alignas(64) Row change[kFields];

  Edges(const Layer& layer, const Blend* blend, cv::Point first, int cells, int cell) {
    const auto fields = [&](int right, int down) -> std::array<float, kFields> {
      const cv::Point node = first + cv::Point(right, down);
      const cv::Vec3f added = blend ? blend->correction(node) : cv::Vec3f();
      return {layer.where(node)[0],
              layer.where(node)[1],
              blend ? blend->weight(node) : 1,
              layer.gain(node),
              added[0],
              added[1],
              added[2]};
    };
    const V steps = hn::Iota(d, 0) * all(1.0F / cell);
    // A vector wider than a cell runs over into the next, which is written after it.
    for (int k = 0; k < cells; ++k) {
      const std::array corners = {fields(k, 0), fields(k + 1, 0), fields(k, 1), fields(k + 1, 1)};
      for (int x = 0; x < cell; x += kLanes) {
        const V along = steps + all(static_cast<float>(x) / cell);
        for (int f = 0; f < kFields; ++f) {
          const V upper = hn::MulAdd(along, all(corners[1][f] - corners[0][f]), all(corners[0][f]));
          const V lower = hn::MulAdd(along, all(corners[3][f] - corners[2][f]), all(corners[2][f]));
          hn::StoreU(upper, d, top[f] + k * cell + x);
          hn::StoreU(lower - upper, d, change[f] + k * cell + x);
        }
      }
    }
    for (int f = 0; f < kFields; ++f) {
      for (Row* rows : {top, change}) hn::StoreU(hn::Zero(d), d, rows[f] + cells * cell);
    }
  }

  HWY_INLINE V at(int field, int x, V down) const {
    return hn::MulAdd(down, hn::Load(d, change[field] + x), hn::Load(d, top[field] + x));
  }
};

/// For each pixel of a row, the 4 x 4 pixels of the photo that it is made of.
struct Taps {
  alignas(64) std::int32_t first[2][kPaddedWidth];
  alignas(64) Row factors[2][4];
  alignas(64) Row weight;
};

/// Catmull-Rom's spline, which passes through the pixels.
HWY_INLINE void place_taps(V position, int axis, int x, Taps& taps) {
  const V whole = hn::Floor(position);
  const V t = position - whole;
  const V s = all(1) - t;
  const V bow = all(-0.5F) * t * s;
  hn::Store(hn::ConvertTo(Ints(), whole - all(1)), Ints(), taps.first[axis] + x);
  hn::Store(bow * s, d, taps.factors[axis][0] + x);
  hn::Store(hn::MulAdd(bow, hn::MulSub(all(3), t, all(2)), s), d, taps.factors[axis][1] + x);
  hn::Store(hn::MulAdd(bow, hn::MulSub(all(3), s, all(2)), t), d, taps.factors[axis][2] + x);
  hn::Store(bow * t, d, taps.factors[axis][3] + x);
}

HWY_INLINE void locate(const cv::Mat& photo, const Edges& edges, V down, int count, Taps& taps) {
  const V half_width = all(0.5F * photo.cols);
  const V half_height = all(0.5F * photo.rows);
  for (int x = 0; x < count; x += kLanes) {
    const V u = edges.at(kX, x, down);
    const V v = edges.at(kY, x, down);
    const V right = u + all(0.5F) - half_width;
    const V below = v + all(0.5F) - half_height;
    const auto inside = hn::And(hn::Abs(right) <= half_width, hn::Abs(below) <= half_height);
    // Squaring narrows the feather.
    const V weight = edges.at(kWeight, x, down);
    hn::Store(hn::IfThenElseZero(inside, weight * weight), d, taps.weight + x);
    place_taps(hn::IfThenElseZero(inside, u), 0, x, taps);
    place_taps(hn::IfThenElseZero(inside, v), 1, x, taps);
  }
}

/// Copies a window that reaches beyond the photo, repeating its edge.
template <class T>
HWY_NOINLINE void copy_window(const cv::Mat& photo, int left, int top, T (&window)[4][kWindow]) {
  const int channels = photo.channels();
  for (int y = 0; y < 4; ++y) {
    const T* row = photo.ptr<T>(std::clamp(top + y, 0, photo.rows - 1));
    for (int x = 0; x < 4; ++x) {
      const T* pixel = row + std::ptrdiff_t{std::clamp(left + x, 0, photo.cols - 1)} * channels;
      for (int k = 0; k < channels; ++k) window[y][x * channels + k] = pixel[k];
    }
  }
}

/// Interpolates down the columns first, where the samples lie side by side in memory as they are
/// needed, and then along the row. Gives four values for each pixel, whatever the channels.
template <class T>
HWY_INLINE void resample(const cv::Mat& photo, const Taps& taps, int count,
                         float* HWY_RESTRICT values) {
  const int channels = photo.channels();
  const auto lefts = static_cast<unsigned>(std::max(0, photo.cols - kWindow / channels));
  const auto tops = static_cast<unsigned>(std::max(0, photo.rows - 3));
  const std::uint8_t* const pixels = photo.data;
  const auto row_bytes = static_cast<std::ptrdiff_t>(photo.step);
  alignas(64) float columns[kBlockWidth][kWindow];
  T window[4][kWindow] = {};
  for (int x = 0; x < count; ++x) {
    const int left = taps.first[0][x];
    const int top = taps.first[1][x];
    const T* samples = &window[0][0];
    std::ptrdiff_t stride = kWindow;
    if (HWY_LIKELY(static_cast<unsigned>(left) < lefts && static_cast<unsigned>(top) < tops)) {
      samples =
          reinterpret_cast<const T*>(pixels + top * row_bytes) + std::ptrdiff_t{left} * channels;
      stride = row_bytes / std::ptrdiff_t{sizeof(T)};
    } else if (taps.weight[x] > 0) {
      copy_window(photo, left, top, window);
    }
    const V f0 = all(taps.factors[1][0][x]);
    const V f1 = all(taps.factors[1][1][x]);
    const V f2 = all(taps.factors[1][2][x]);
    const V f3 = all(taps.factors[1][3][x]);
    for (int k = 0; k < kWindow; k += kLanes) {
      const auto row = [&](int y) HWY_ATTR {
        const auto stored = hn::LoadU(hn::Rebind<T, Floats>(), samples + y * stride + k);
        return hn::ConvertTo(d, hn::PromoteTo(Ints(), stored));
      };
      hn::Store(hn::MulAdd(f3, row(3), hn::MulAdd(f2, row(2), hn::MulAdd(f1, row(1), f0 * row(0)))),
                d, columns[x] + k);
    }
  }
  constexpr hn::CappedTag<float, 4> d4;
  for (int x = 0; x < count; ++x) {
    for (int k = 0; k < 4; k += hn::MaxLanes(d4)) {
      const auto tap = [&](int i) HWY_ATTR { return hn::LoadU(d4, columns[x] + i * channels + k); };
      const auto factor = [&](int i) HWY_ATTR { return hn::Set(d4, taps.factors[0][i][x]); };
      auto sum = hn::MulAdd(factor(1), tap(1), factor(0) * tap(0));
      sum = hn::MulAdd(factor(3), tap(3), hn::MulAdd(factor(2), tap(2), sum));
      hn::Store(sum, d4, values + 4 * x + k);
    }
  }
}

/// Applies the tone as `Layer::toned` does, and the correction.
template <int Colours>
HWY_INLINE void accumulate(const Layer& layer, const Edges& edges, V down, const Taps& taps,
                           const float* values, int first, int count, Row* sums) {
  const Tone tone = layer.tone;
  const float white = layer.pixels.white();
  const bool masked = layer.pixels.masked();
  for (int x = 0; x < count; x += kLanes) {
    V channels[4];
    hn::LoadInterleaved4(d, values + 4 * x, channels[0], channels[1], channels[2], channels[3]);
    V weight = hn::Load(d, taps.weight + x);
    V unit = all(1 / white);
    if (masked) {
      weight = hn::IfThenElseZero(channels[Colours] > all(white / 2), weight);
      unit = all(1) / hn::Max(channels[Colours], all(white / 2));
    }
    const V local_gain = edges.at(kGain, x, down);
    for (int k = 0; k < Colours; ++k) {
      const V value = hn::Min(hn::Max(channels[k] * unit, hn::Zero(d)), all(1));
      const V gain = local_gain * all(tone.gain[k]);
      const V toned =
          gain * value / hn::MulAdd((gain - all(1)) * all(tone.shoulder), value, all(1));
      float* sum = sums[k] + first + x;
      hn::StoreU(hn::MulAdd(weight, toned + edges.at(kCorrection + k, x, down), hn::LoadU(d, sum)),
                 d, sum);
    }
    hn::StoreU(weight + hn::LoadU(d, sums[3] + first + x), d, sums[3] + first + x);
  }
}

/// One row of cells: for each row of pixels, the weighted sums of three colours and of the weights.
struct Block {
  alignas(64) Row sums[kLargestCell][4];
  bool blank = true;
};

/// Adds the cells of a layer that have any weight. `corner` is the block's first node in the layer.
template <class T>
void add_layer(const Layer& layer, const Blend* blend, cv::Point corner, int cell, Block& block) {
  const auto has_weight = [&](int k) {
    const auto column = [&](int x) {
      return blend->weight(corner.y, x) + blend->weight(corner.y + 1, x);
    };
    return !blend || column(corner.x + k) + column(corner.x + k + 1) > 0;
  };
  int first = std::max(0, -corner.x);
  int end = std::min(kBlockWidth / cell, layer.nodes.width - 1 - corner.x);
  while (first < end && !has_weight(first)) ++first;
  while (first < end && !has_weight(end - 1)) --end;
  if (first >= end) return;
  if (std::exchange(block.blank, false)) std::memset(block.sums, 0, cell * sizeof block.sums[0]);

  const Edges edges(layer, blend, corner + cv::Point(first, 0), end - first, cell);
  const int count = (end - first) * cell;
  Taps taps;
  alignas(64) float values[4 * kPaddedWidth];
  std::fill_n(values + 4 * count, 4 * kLanes, 0.0F);
  for (int row = 0; row < cell; ++row) {
    const V down = all(static_cast<float>(row) / cell);
    locate(layer.pixels.mat(), edges, down, count, taps);
    resample<T>(layer.pixels.mat(), taps, count, values);
    if (layer.pixels.colours() == 3) {
      accumulate<3>(layer, edges, down, taps, values, first * cell, count, block.sums[row]);
    } else {
      accumulate<1>(layer, edges, down, taps, values, first * cell, count, block.sums[row]);
    }
  }
}

/// Writes the `kBlockWidth` pixels of one row. Those with no photo are zero, in alpha too.
template <class T>
void finish_row(const Row* sums, int colours, bool alpha, T* out) {
  constexpr hn::Rebind<T, Floats> dt;
  const V white = all(std::numeric_limits<T>::max());
  for (int x = 0; x < kBlockWidth; x += kLanes) {
    const V weight = hn::Load(d, sums[3] + x);
    const auto shown = weight > all(1e-20F);
    const V scale = hn::IfThenElseZero(shown, white / hn::Max(weight, all(1e-20F)));
    const auto rounded = [&](V value) HWY_ATTR { return hn::DemoteTo(dt, hn::NearestInt(value)); };
    const auto channel = [&](int k) HWY_ATTR { return rounded(hn::Load(d, sums[k] + x) * scale); };
    const auto opacity = rounded(hn::IfThenElseZero(shown, white));
    if (colours == 3 && alpha) {
      hn::StoreInterleaved4(channel(0), channel(1), channel(2), opacity, dt, out + 4 * x);
    } else if (colours == 3) {
      hn::StoreInterleaved3(channel(0), channel(1), channel(2), dt, out + 3 * x);
    } else if (alpha) {
      hn::StoreInterleaved2(channel(0), opacity, dt, out + 2 * x);
    } else {
      hn::StoreU(channel(0), dt, out + x);
    }
  }
}

/// Draws `cells` cells from `start` to the right into `out`, which shows `window` of the canvas.
template <class T>
void draw(const Composite& composite, std::optional<int> only, cv::Point start, int cells,
          cv::Rect window, cv::Mat& out) {
  std::vector<int> layers;
  for (int i = 0; i < std::ssize(composite.layers); ++i) {
    const cv::Rect nodes = composite.layers[i].nodes;
    if (only.value_or(i) == i && start.y >= nodes.y && start.y + 1 < nodes.br().y) {
      layers.push_back(i);
    }
  }
  const int cell = composite.cell;
  const int colours = composite.layers[0].pixels.colours();
  for (cv::Point node = start; node.x < start.x + cells; node.x += kBlockWidth / cell) {
    Block block;
    for (const int i : layers) {
      const Layer& layer = composite.layers[i];
      const Blend* blend = only ? nullptr : &composite.blends[i];
      const cv::Point corner = composite.within(layer, node);
      add_layer<T>(layer, blend, corner, cell, block);
      if (!composite.canvas.wraps) continue;
      add_layer<T>(layer, blend, corner - cv::Point(composite.grid.width, 0), cell, block);
    }
    const cv::Rect area = cv::Rect(node * cell, cv::Size(kBlockWidth, cell)) & window;
    T line[4 * kBlockWidth] = {};
    for (int y = area.y; y < area.br().y; ++y) {
      if (!block.blank) finish_row(block.sums[y % cell], colours, out.channels() > colours, line);
      std::memcpy(out.ptr(y - window.y, area.x - window.x),
                  line + (area.x - node.x * cell) * out.channels(), area.width * out.elemSize());
    }
  }
}

void draw_window(const Composite& composite, cv::Rect window, int threads, std::optional<int> only,
                 cv::Mat& out) {
  const int cell = composite.cell;
  const cv::Point first(window.x / cell, window.y / cell);
  const cv::Point last((window.br().x - 1) / cell, (window.br().y - 1) / cell);
  const int job_cells = 16 * kBlockWidth / cell;
  const int rows = last.y - first.y + 1;
  const auto draw_cells = out.depth() == CV_16U ? draw<std::uint16_t> : draw<std::uint8_t>;
  parallel_for(rows * ((last.x - first.x) / job_cells + 1), threads, [&](int job) {
    const cv::Point start = first + cv::Point(job / rows * job_cells, job % rows);
    draw_cells(composite, only, start, std::min(job_cells, last.x + 1 - start.x), window, out);
  });
}

}  // namespace
}  // namespace tiepoint::stitching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint::stitching {

HWY_EXPORT(draw_window);

cv::Mat render(const Composite& composite, cv::Rect window, bool alpha, int threads,
               std::optional<int> only) {
  const StoredPixels& any = composite.layers[0].pixels;
  cv::Mat out(window.size(), CV_MAKETYPE(any.mat().depth(), any.colours() + (alpha ? 1 : 0)));
  HWY_DYNAMIC_DISPATCH(draw_window)(composite, window, threads, only, out);
  composite.release_pixels();
  return out;
}

}  // namespace tiepoint::stitching
#endif
