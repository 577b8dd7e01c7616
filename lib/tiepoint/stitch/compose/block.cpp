#include "tiepoint/stitch/compose/block.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/stitch/compose/block.cpp"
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

using Row = float[kPaddedWidth];
/// Four pixels of up to four channels.
constexpr int kWindow = 16;

HWY_INLINE V all(float value) { return hn::Set(d, value); }

/// The fields for each pixel along the top edge of a run, and their change down to its bottom edge.
struct Edges {
  alignas(64) Row top[kFields];
  alignas(64) Row change[kFields];

  explicit Edges(const Run& run) {
    const V steps = hn::Iota(d, 0) * all(1.0F / run.cell);
    for (int field = 0; field < kFields; ++field) {
      const float* above = run.nodes[0][field];
      const float* below = run.nodes[1][field];
      // A vector wider than a cell runs over into the next, which is written after it.
      for (int k = 0; k < run.count; ++k) {
        for (int x = 0; x < run.cell; x += kLanes) {
          const V along = steps + all(static_cast<float>(x) / run.cell);
          const V upper = hn::MulAdd(along, all(above[k + 1] - above[k]), all(above[k]));
          const V lower = hn::MulAdd(along, all(below[k + 1] - below[k]), all(below[k]));
          hn::StoreU(upper, d, top[field] + k * run.cell + x);
          hn::StoreU(lower - upper, d, change[field] + k * run.cell + x);
        }
      }
      hn::StoreU(hn::Zero(d), d, top[field] + run.count * run.cell);
      hn::StoreU(hn::Zero(d), d, change[field] + run.count * run.cell);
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

HWY_INLINE void locate(const Run& run, const Edges& edges, V down, int count, Taps& taps) {
  const V half_width = all(0.5F * run.width);
  const V half_height = all(0.5F * run.height);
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
HWY_NOINLINE void copy_window(const Run& run, int left, int top, T (&window)[4][kWindow]) {
  const int channels = run.colours + (run.masked ? 1 : 0);
  for (int y = 0; y < 4; ++y) {
    const auto* row = reinterpret_cast<const T*>(
        run.pixels + std::clamp(top + y, 0, run.height - 1) * run.row_bytes);
    for (int x = 0; x < 4; ++x) {
      const T* pixel = row + std::ptrdiff_t{std::clamp(left + x, 0, run.width - 1)} * channels;
      for (int k = 0; k < channels; ++k) window[y][x * channels + k] = pixel[k];
    }
  }
}

/// Interpolates down the columns first, where the samples lie side by side in memory as they are
/// needed, and then along the row. Gives four values for each pixel, whatever the channels.
template <class T>
HWY_INLINE void resample(const Run& run, const Taps& taps, int count, float* HWY_RESTRICT values) {
  const int channels = run.colours + (run.masked ? 1 : 0);
  const auto lefts = static_cast<unsigned>(std::max(0, run.width - kWindow / channels));
  const auto tops = static_cast<unsigned>(std::max(0, run.height - 3));
  const std::uint8_t* const pixels = run.pixels;
  const std::ptrdiff_t row_bytes = run.row_bytes;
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
      copy_window(run, left, top, window);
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
HWY_INLINE void accumulate(const Run& run, const Edges& edges, V down, const Taps& taps,
                           const float* values, int count, float white, Row* sums) {
  const Tone tone = run.tone;
  const int first = run.first * run.cell;
  for (int x = 0; x < count; x += kLanes) {
    V channels[4];
    hn::LoadInterleaved4(d, values + 4 * x, channels[0], channels[1], channels[2], channels[3]);
    V weight = hn::Load(d, taps.weight + x);
    V unit = all(1 / white);
    if (run.masked) {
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

template <class T>
void add_samples(const Run& run, Block& block) {
  constexpr float kWhite = std::numeric_limits<T>::max();
  const Edges edges(run);
  const int count = run.count * run.cell;
  Taps taps;
  alignas(64) float values[4 * kPaddedWidth];
  std::fill_n(values + 4 * count, 4 * kLanes, 0.0F);
  for (int row = 0; row < run.cell; ++row) {
    const V down = all(static_cast<float>(row) / run.cell);
    locate(run, edges, down, count, taps);
    resample<T>(run, taps, count, values);
    if (run.colours == 3) {
      accumulate<3>(run, edges, down, taps, values, count, kWhite, block.sums[row]);
    } else {
      accumulate<1>(run, edges, down, taps, values, count, kWhite, block.sums[row]);
    }
  }
}

template <class T>
void finish_samples(const Row* sums, int colours, bool alpha, T* out) {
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

void add(const Run& run, Block& block) {
  run.sixteen_bits ? add_samples<std::uint16_t>(run, block) : add_samples<std::uint8_t>(run, block);
}

void finish(const Block& block, int row, int colours, bool alpha, bool sixteen_bits, void* out) {
  sixteen_bits ? finish_samples(block.sums[row], colours, alpha, static_cast<std::uint16_t*>(out))
               : finish_samples(block.sums[row], colours, alpha, static_cast<std::uint8_t*>(out));
}

}  // namespace
}  // namespace tiepoint::stitching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint::stitching {

HWY_EXPORT(add);
HWY_EXPORT(finish);

void add_run(const Run& run, Block& block) { HWY_DYNAMIC_DISPATCH(add)(run, block); }

void finish_row(const Block& block, int row, int colours, bool alpha, bool sixteen_bits,
                void* out) {
  HWY_DYNAMIC_DISPATCH(finish)(block, row, colours, alpha, sixteen_bits, out);
}

}  // namespace tiepoint::stitching
#endif
