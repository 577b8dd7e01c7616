#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <optional>

#include "tiepoint/core/huge_pages.h"
#include "tiepoint/features/sift.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/features/scale_space.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Shorts = hn::ScalableTag<std::int16_t>;
constexpr int kLanes = hn::MaxLanes(Shorts());

// The scales, the base sigma, the camera's blur and the edge ratio are Lowe's (2004).
constexpr int kScalesPerOctave = 3;
constexpr int kLayersPerOctave = kScalesPerOctave + 3;
constexpr float kBaseSigma = 1.6F;
/// The value of one grey level. The sum of two pixels must fit in 16 bits.
constexpr int kUnit = 64;
constexpr int kMargin = 3;
constexpr int kSmallestSide = 16;
constexpr int kMostRadius = 10;
/// Rows are padded to whole vectors, this many at a time, which hides the latency of a sum.
constexpr int kUnroll = 4;

float sigma_of(float scale) { return kBaseSigma * std::exp2(scale / kScalesPerOctave); }

std::int16_t* allocate(std::size_t count) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t bytes = hwy::RoundUpTo(sizeof(std::int16_t) * (count + 1), kHugePage);
  void* memory = std::aligned_alloc(kHugePage, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  prefer_huge_pages(memory, bytes);
  return static_cast<std::int16_t*>(memory);
}

/// The centre and one side of a Gaussian, in units of 2⁻¹⁵ that sum to exactly one.
std::vector<std::int16_t> gaussian(float sigma) {
  std::vector<float> shape(std::min<int>(kMostRadius, std::ceil(3 * sigma)) + 1);
  float total = -1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = std::exp(-0.5F * i * i / (sigma * sigma));
    total += 2 * shape[i];
  }
  std::vector<std::int16_t> taps(shape.size());
  int rest = 1 << 15;
  for (std::size_t i = 1; i < shape.size(); ++i) {
    taps[i] = static_cast<std::int16_t>(std::lround(shape[i] / total * (1 << 15)));
    rest -= 2 * taps[i];
  }
  taps[0] = static_cast<std::int16_t>(rest);
  return taps;
}

/// out[x] = Σ taps[|i|] * lines[i][x], for i from −radius to radius.
void convolve(const std::int16_t* const* lines, const std::vector<std::int16_t>& taps, int length,
              std::int16_t* out) {
  const Shorts d;
  const int radius = static_cast<int>(taps.size()) - 1;
  for (int x = 0; x < length; x += kUnroll * kLanes) {
    hn::Vec<Shorts> sums[kUnroll];
    for (int k = 0; k < kUnroll; ++k) {
      sums[k] = hn::MulFixedPoint15(hn::LoadU(d, lines[0] + x + k * kLanes), hn::Set(d, taps[0]));
    }
    for (int i = 1; i <= radius; ++i) {
      const auto tap = hn::Set(d, taps[i]);
      for (int k = 0; k < kUnroll; ++k) {
        const int at = x + k * kLanes;
        sums[k] +=
            hn::MulFixedPoint15(hn::LoadU(d, lines[-i] + at) + hn::LoadU(d, lines[i] + at), tap);
      }
    }
    for (int k = 0; k < kUnroll; ++k) hn::StoreU(sums[k], d, out + x + k * kLanes);
  }
}

/// Blurs `from` into `to`, two layers of one size, until a blur of `had` has become `wanted`.
void blur(std::int16_t* values, const Layer& from, const Layer& to, float had, float wanted) {
  const std::vector<std::int16_t> taps = gaussian(std::sqrt(wanted * wanted - had * had));
  std::vector<std::int16_t> padded(from.stride + 2 * kMostRadius);
  std::int16_t* row = padded.data() + kMostRadius;
  const std::int16_t* rows[2 * kMostRadius + 1];
  const std::int16_t* shifts[2 * kMostRadius + 1];
  for (int i = 0; i <= 2 * kMostRadius; ++i) shifts[i] = padded.data() + i;
  for (int y = 0; y < from.height; ++y) {
    for (int i = 0; i <= 2 * kMostRadius; ++i) {
      rows[i] =
          values + from.start + std::clamp(y + i - kMostRadius, 0, from.height - 1) * from.stride;
    }
    convolve(rows + kMostRadius, taps, from.stride, row);
    std::fill_n(row - kMostRadius, kMostRadius, row[0]);
    std::fill_n(row + from.width, kMostRadius, row[from.width - 1]);
    convolve(shifts + kMostRadius, taps, from.stride, values + to.start + y * to.stride);
  }
}

/// Fills `layer` with every `kStep`-th pixel of a source, times `kGain`.
template <int kStep, int kGain, class Pixel>
void fill(std::int16_t* values, const Layer& layer, const Pixel* source, std::ptrdiff_t stride) {
  for (int y = 0; y < layer.height; ++y) {
    const Pixel* HWY_RESTRICT in = source + y * kStep * stride;
    std::int16_t* HWY_RESTRICT out = values + layer.start + y * layer.stride;
    for (int x = 0; x < layer.width; ++x) out[x] = static_cast<std::int16_t>(in[x * kStep] * kGain);
    std::fill(out + layer.width, out + layer.stride, 0);
  }
}

/// Fits a parabola to the differences around an extremum in `layer`, moving to the pixel that holds
/// its peak (Brown and Lowe 2002).
std::optional<Blob> locate(const ScaleSpace& space, int layer, int x, int y) {
  constexpr float kEdgeRatio = 10;
  const Layer& shape = space.layers[layer];
  const int row = shape.stride;
  const int next = row * shape.height;
  for (int move = 0; move < 3; ++move) {
    const std::int16_t* centre = &space.values[shape.start + y * row + x];
    const auto at = [&](int offset) -> float { return centre[offset + next] - centre[offset]; };
    const auto slope = [&](int u) { return (at(u) - at(-u)) / 2; };
    const auto bend = [&](int u) { return at(u) + at(-u) - 2 * at(0); };
    const auto twist = [&](int u, int v) { return (bend(u + v) - bend(u - v)) / 4; };
    const float xx = bend(1);
    const float yy = bend(row);
    const float xy = twist(1, row);
    if ((xx + yy) * (xx + yy) * kEdgeRatio >=
        (kEdgeRatio + 1) * (kEdgeRatio + 1) * (xx * yy - xy * xy)) {
      return std::nullopt;
    }
    const float xs = twist(1, next);
    const float ys = twist(row, next);
    Eigen::Matrix3f curvature;
    curvature << xx, xy, xs, xy, yy, ys, xs, ys, bend(next);
    const Eigen::Vector3f gradient(slope(1), slope(row), slope(next));
    const Eigen::Vector3f shift = -(curvature.inverse() * gradient);
    if (!(shift.array().abs() < 1.5F).all()) return std::nullopt;
    if (std::abs(shift.x()) < 0.7F && std::abs(shift.y()) < 0.7F) {
      return Blob{layer, x + shift.x(), y + shift.y(),
                  sigma_of(layer % kLayersPerOctave + shift.z()),
                  std::abs(at(0) + gradient.dot(shift) / 2) / kUnit};
    }
    x = std::clamp<int>(x + std::lround(shift.x()), 1, shape.width - 2);
    y = std::clamp<int>(y + std::lround(shift.y()), 1, shape.height - 2);
  }
  return std::nullopt;
}

/// The last three rows of each difference of Gaussians in an octave.
class Differences {
 public:
  Differences(const ScaleSpace& space, int first)
      : space_(space),
        first_(first),
        stride_(space.layers[first].stride),
        rows_(3 * (kLayersPerOctave - 1) * stride_ + 2 * kLanes) {}

  std::int16_t* row(int scale, int y) { return &rows_[(scale * 3 + y % 3) * stride_]; }

  void load(int y) {
    const Shorts d;
    for (int scale = 0; scale + 1 < kLayersPerOctave; ++scale) {
      const std::int16_t* sharp = &space_.values[space_.layers[first_ + scale].start + y * stride_];
      const std::int16_t* soft =
          &space_.values[space_.layers[first_ + scale + 1].start + y * stride_];
      std::int16_t* out = row(scale, y);
      for (int x = 0; x < stride_; x += kLanes) {
        hn::StoreU(hn::LoadU(d, soft + x) - hn::LoadU(d, sharp + x), d, out + x);
      }
    }
  }

 private:
  const ScaleSpace& space_;
  int first_;
  int stride_;
  std::vector<std::int16_t> rows_;
};

/// Appends to `columns` where the middle of nine rows is above or below all its 26 neighbours. Of
/// equal neighbours the first counts, so that a symmetric blob is found exactly once.
void find_extrema(const std::int16_t* const (&rows)[9], int end, std::int16_t least,
                  std::vector<int>& columns) {
  const Shorts d;
  for (int x = kMargin; x < end; x += kLanes) {
    const auto value = hn::LoadU(d, rows[4] + x);
    auto high = hn::Set(d, least);
    auto low = hn::Neg(high);
    const auto include = [&](int from, int to) HWY_ATTR {
#pragma GCC unroll 13
      for (int i = from; i < to; ++i) {
        const auto other = hn::LoadU(d, rows[i / 3] + x + i % 3 - 1);
        high = hn::Max(high, other);
        low = hn::Min(low, other);
      }
    };
    include(0, 13);
    high += hn::Set(d, 1);
    low -= hn::Set(d, 1);
    include(14, 27);
    const auto extreme = hn::Not(hn::And(value<high, value> low));
    if (hn::AllFalse(d, extreme)) continue;
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(d, extreme, bits);
    for (std::uint32_t lanes =
             bits[0] | bits[1] << 8 | bits[2] << 16 | std::uint32_t{bits[3]} << 24;
         lanes != 0; lanes &= lanes - 1) {
      const int column = x + static_cast<int>(hwy::Num0BitsBelowLS1Bit_Nonzero32(lanes));
      if (column < end) columns.push_back(column);
    }
  }
}

}  // namespace

void build_layers(const GreyView& picture, ScaleSpace& space) {
  constexpr float kCameraBlur = 0.5F;
  int total = 0;
  for (int step = 1; std::min(picture.width, picture.height) / step >= kSmallestSide; step *= 2) {
    const int width = (picture.width + step - 1) / step;
    const int height = (picture.height + step - 1) / step;
    const int stride = static_cast<int>(hwy::RoundUpTo(width, kUnroll * kLanes));
    for (int scale = 0; scale < kLayersPerOctave; ++scale, total += stride * height) {
      space.layers.push_back({total, width, height, stride, step});
    }
  }
  space.values.reset(allocate(total));
  std::int16_t* values = space.values.get();
  for (std::size_t i = 0; i < space.layers.size(); ++i) {
    const Layer* layer = &space.layers[i];
    const int scale = i % kLayersPerOctave;
    if (i == 0) {
      fill<1, kUnit>(values, layer[1], picture.pixels, picture.stride);
      blur(values, layer[1], layer[0], kCameraBlur, kBaseSigma);
    } else if (scale == 0) {
      const Layer& twice = layer[kScalesPerOctave - kLayersPerOctave];
      fill<2, 1>(values, *layer, values + twice.start, twice.stride);
    } else {
      blur(values, layer[-1], layer[0], sigma_of(scale - 1), sigma_of(scale));
    }
  }
}

std::vector<Blob> scan_layers(const ScaleSpace& space, float contrast) {
  const auto least = static_cast<std::int16_t>(std::clamp(contrast, 0.F, 255.F) * kUnit);
  std::vector<Blob> blobs;
  std::vector<int> columns;
  for (int first = 0; first < std::ssize(space.layers); first += kLayersPerOctave) {
    const Layer& shape = space.layers[first];
    Differences differences(space, first);
    differences.load(kMargin - 1);
    differences.load(kMargin);
    for (int y = kMargin; y < shape.height - kMargin; ++y) {
      differences.load(y + 1);
      for (int scale = 1; scale <= kScalesPerOctave; ++scale) {
        const std::int16_t* rows[9];
        for (int i = 0; i < 9; ++i) rows[i] = differences.row(scale + i / 3 - 1, y + i % 3 - 1);
        columns.clear();
        find_extrema(rows, shape.width - kMargin, least, columns);
        for (const int x : columns) {
          if (const auto blob = locate(space, first + scale, x, y)) blobs.push_back(*blob);
        }
      }
    }
  }
  return blobs;
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(build_layers);
HWY_EXPORT(scan_layers);

ScaleSpace::ScaleSpace(const GreyView& picture) {
  HWY_DYNAMIC_DISPATCH(build_layers)(picture, *this);
}

std::vector<Blob> ScaleSpace::find_blobs(float contrast) const {
  return HWY_DYNAMIC_DISPATCH(scan_layers)(*this, contrast);
}

}  // namespace tiepoint
#endif
