// Each lane works on a blob of its own. The histograms are built from products alone, with no
// arctangent and no scattered writes, so every step runs on whole vectors. Bins, cells and caps are
// Lowe's (2004); the sampling grids were set by trial.
#include "tiepoint/features/sift.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/features/sift.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
constexpr int kLanes = hn::MaxLanes(Floats());
constexpr float kSecondPeak = 0.8F;
constexpr float kTurn = 2 * std::numbers::pi_v<float>;

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }

/// The gradients on a square grid around each of a vector of blobs, along the blob's own axes.
template <int kSide>
struct Gradients {
  Vector x[kSide][kSide];
  Vector y[kSide][kSide];

  /// `spacing` is in units of each blob's sigma. Spare lanes repeat the last blob.
  void sample(const ScaleSpace& space, std::span<const Blob> blobs, float spacing) {
    const Floats d;
    const Ints ints;
    float lanes[6][kLanes];
    std::int32_t bytes[2][kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const Blob& blob = blobs[std::min<std::size_t>(lane, blobs.size() - 1)];
      const Layer& layer = space.layers[blob.layer];
      lanes[0][lane] = blob.x;
      lanes[1][lane] = blob.y;
      lanes[2][lane] = spacing * blob.sigma * std::cos(blob.angle);
      lanes[3][lane] = spacing * blob.sigma * std::sin(blob.angle);
      lanes[4][lane] = layer.width - 1.25F;
      lanes[5][lane] = layer.height - 1.25F;
      bytes[0][lane] = 2 * layer.start;
      bytes[1][lane] = 2 * layer.stride;
    }
    const Vector cosine = hn::LoadU(d, lanes[2]);
    const Vector sine = hn::LoadU(d, lanes[3]);
    const auto start = hn::LoadU(ints, bytes[0]);
    const auto stride = hn::LoadU(ints, bytes[1]);

    // One 32-bit read fetches a pixel and its right neighbour.
    const auto* pairs = reinterpret_cast<const std::int32_t*>(space.values.get());
    const auto between = [&](auto offset, Vector share) HWY_ATTR {
      const auto pair = hn::GatherOffset(ints, pairs, offset);
      const Vector left = hn::ConvertTo(d, pair & hn::Set(ints, 0xffff));
      return hn::MulAdd(hn::ConvertTo(d, hn::ShiftRight<16>(pair)) - left, share, left);
    };
    Vector values[kSide + 1][kSide + 1];
    for (int row = 0; row <= kSide; ++row) {
      const Vector v = all(row - kSide / 2.F);
      const Vector row_x = hn::NegMulAdd(v, sine, hn::LoadU(d, lanes[0]));
      const Vector row_y = hn::MulAdd(v, cosine, hn::LoadU(d, lanes[1]));
      for (int column = 0; column <= kSide; ++column) {
        const Vector u = all(column - kSide / 2.F);
        const Vector px = hn::Clamp(hn::MulAdd(u, cosine, row_x), all(0), hn::LoadU(d, lanes[4]));
        const Vector py = hn::Clamp(hn::MulAdd(u, sine, row_y), all(0), hn::LoadU(d, lanes[5]));
        const auto ix = hn::ConvertTo(ints, px);
        const auto iy = hn::ConvertTo(ints, py);
        const auto offset = start + iy * stride + ix + ix;
        const Vector across = px - hn::ConvertTo(d, ix);
        const Vector upper = between(offset, across);
        const Vector lower = between(offset + stride, across);
        values[row][column] = hn::MulAdd(lower - upper, py - hn::ConvertTo(d, iy), upper);
      }
    }
    for (int row = 0; row < kSide; ++row) {
      for (int column = 0; column < kSide; ++column) {
        const Vector falling = values[row + 1][column + 1] - values[row][column];
        const Vector rising = values[row][column + 1] - values[row + 1][column];
        x[row][column] = falling + rising;
        y[row][column] = falling - rising;
      }
    }
  }
};

/// The smoothed histogram of gradient directions, found as a short Fourier series.
class Compass {
 public:
  static constexpr int kBins = 36;
  using Histograms = float[kBins][kLanes];

  Compass() {
    constexpr float kWindow = 1.7F;      // In sigmas.
    constexpr float kSmoothing = 0.27F;  // In radians.
    for (int i = 0; i < kSide; ++i) {
      window_[i] = std::exp(-0.5F * std::pow((i - (kSide - 1) / 2.F) * kSpacing / kWindow, 2.F));
    }
    for (int m = 1; m <= kHarmonics; ++m) {
      const float taper = std::exp(-0.5F * m * m * kSmoothing * kSmoothing);
      for (int bin = 0; bin < kBins; ++bin) {
        waves_[bin][m - 1] = {taper * std::cos(m * bin * kTurn / kBins),
                              taper * std::sin(m * bin * kTurn / kBins)};
      }
    }
  }

  void measure(const ScaleSpace& space, std::span<const Blob> blobs, Histograms& out) const {
    Gradients<kSide> gradients;
    gradients.sample(space, blobs, kSpacing);
    Vector total = all(0);
    Vector sums[kHarmonics][2];
    for (auto& sum : sums) sum[0] = sum[1] = all(0);
    for (int row = 0; row < kSide; ++row) {
      for (int column = 0; column < kSide; ++column) {
        const float weight = window_[row] * window_[column];
        if (weight < 0.05F) continue;
        const Vector x = gradients.x[row][column];
        const Vector y = gradients.y[row][column];
        const Vector length = hn::Sqrt(hn::MulAdd(x, x, hn::MulAdd(y, y, all(1e-6F))));
        const Vector twice_cosine = (x + x) / length;
        // Chebyshev's recurrence gives the cosine and sine of each multiple of the direction.
        Vector before[2] = {length * all(weight), all(0)};
        Vector now[2] = {x * all(weight), y * all(weight)};
        total += before[0];
        for (auto& sum : sums) {
          for (int part = 0; part < 2; ++part) {
            sum[part] += now[part];
            const Vector next = hn::MulSub(twice_cosine, now[part], before[part]);
            before[part] = now[part];
            now[part] = next;
          }
        }
      }
    }
    for (int bin = 0; bin < kBins; ++bin) {
      Vector height = total * all(0.5F);
      for (int m = 0; m < kHarmonics; ++m) {
        height +=
            hn::MulAdd(sums[m][0], all(waves_[bin][m][0]), sums[m][1] * all(waves_[bin][m][1]));
      }
      hn::StoreU(height, Floats(), out[bin]);
    }
  }

 private:
  static constexpr int kSide = 10;
  static constexpr float kSpacing = 0.85F;
  static constexpr int kHarmonics = 8;

  std::array<float, kSide> window_;
  std::array<float, 2> waves_[kBins][kHarmonics];
};

/// Appends `blob` turned to the highest peak of its histogram, and to the next if that is close.
void turn_to_peaks(Blob blob, const Compass::Histograms& histograms, int lane,
                   std::vector<Blob>& turned) {
  constexpr int kBins = Compass::kBins;
  struct Peak {
    float height = 0;
    float bin = 0;
  } first, second;
  for (int bin = 0; bin < kBins; ++bin) {
    const float left = histograms[bin == 0 ? kBins - 1 : bin - 1][lane];
    const float height = histograms[bin][lane];
    const float right = histograms[bin == kBins - 1 ? 0 : bin + 1][lane];
    if (height <= std::max({left, right, second.height, kSecondPeak * first.height})) continue;
    second = {height, bin + (right - left) / (2 * ((height - left) + (height - right)))};
    if (second.height > first.height) std::swap(first, second);
  }
  for (const Peak& peak : {first, second}) {
    blob.angle = peak.bin * kTurn / kBins;
    if (peak.height > kSecondPeak * first.height) turned.push_back(blob);
  }
}

constexpr int kCells = 4;
constexpr int kDirections = 8;
constexpr int kValues = kCells * kCells * kDirections;
constexpr int kSamples = 16;
/// The samples span this many cells, each three sigmas wide.
constexpr float kSpan = 4.5F;

/// How much each sample along one axis gives to each cell: a tent times the Gaussian window.
using CellWeights = std::array<std::array<float, kSamples>, kCells>;

CellWeights cell_weights() {
  CellWeights weights;
  for (int cell = 0; cell < kCells; ++cell) {
    for (int i = 0; i < kSamples; ++i) {
      const float place = (i - (kSamples - 1) / 2.F) * kSpan / kSamples;
      weights[cell][i] = std::max(0.F, 1 - std::abs(place - (cell - (kCells - 1) / 2.F))) *
                         std::exp(-place * place / 8);
    }
  }
  return weights;
}

/// Writes a gradient as a sum of the two nearest of eight directions.
HWY_INLINE void split(Vector x, Vector y, Vector (&parts)[kDirections]) {
  const Vector axes[5] = {x, y, hn::Neg(x), hn::Neg(y), x};
  for (int k = 0; k < 4; ++k) {
    parts[2 * k] = hn::Max(all(0), axes[k] - hn::Abs(axes[k + 1]));
    parts[2 * k + 1] =
        hn::Max(all(0), hn::Min(axes[k], axes[k + 1])) * all(std::numbers::sqrt2_v<float>);
  }
}

void pool(const Gradients<kSamples>& gradients, const CellWeights& weights,
          Vector (&values)[kValues]) {
  for (Vector& value : values) value = all(0);
  for (int row = 0; row < kSamples; ++row) {
    Vector parts[kSamples][kDirections];
    for (int i = 0; i < kSamples; ++i) split(gradients.x[row][i], gradients.y[row][i], parts[i]);
    for (int across = 0; across < kCells; ++across) {
      Vector sums[kDirections];
      for (Vector& sum : sums) sum = all(0);
      for (int i = 0; i < kSamples; ++i) {
        if (weights[across][i] == 0) continue;
        const Vector weight = all(weights[across][i]);
        for (int k = 0; k < kDirections; ++k) sums[k] = hn::MulAdd(parts[i][k], weight, sums[k]);
      }
      for (int down = 0; down < kCells; ++down) {
        if (weights[down][row] == 0) continue;
        const Vector weight = all(weights[down][row]);
        Vector* cell = values + (down * kCells + across) * kDirections;
        for (int k = 0; k < kDirections; ++k) cell[k] = hn::MulAdd(sums[k], weight, cell[k]);
      }
    }
  }
}

/// Caps the values at a fifth of their length, then takes the roots of their shares.
void quantise(Vector (&values)[kValues], int count, std::uint8_t* descriptors) {
  Vector squares = all(0);
  for (const Vector& value : values) squares = hn::MulAdd(value, value, squares);
  const Vector cap = hn::Sqrt(squares) * all(0.2F);
  Vector sum = all(1e-6F);
  for (Vector& value : values) {
    value = hn::Min(value, cap);
    sum += value;
  }
  const Vector gain = all(512 * 512) / sum;
  std::int32_t levels[kValues][kLanes];
  for (int i = 0; i < kValues; ++i) {
    hn::StoreU(hn::NearestInt(hn::Min(hn::Sqrt(values[i] * gain), all(255))), Ints(), levels[i]);
  }
  for (int lane = 0; lane < count; ++lane) {
    for (const auto& level : levels) *descriptors++ = static_cast<std::uint8_t>(level[lane]);
  }
}

std::span<const Blob> batch_at(std::span<const Blob> blobs, std::size_t first) {
  return blobs.subspan(first, std::min<std::size_t>(kLanes, blobs.size() - first));
}

}  // namespace

std::vector<Blob> orient_blobs(const ScaleSpace& space, std::span<const Blob> blobs) {
  const Compass compass;
  std::vector<Blob> turned;
  for (std::size_t first = 0; first < blobs.size(); first += kLanes) {
    const std::span<const Blob> batch = batch_at(blobs, first);
    Compass::Histograms histograms;
    compass.measure(space, batch, histograms);
    for (int lane = 0; lane < std::ssize(batch); ++lane) {
      turn_to_peaks(batch[lane], histograms, lane, turned);
    }
  }
  return turned;
}

std::vector<std::uint8_t> describe_blobs(const ScaleSpace& space, std::span<const Blob> blobs) {
  const CellWeights weights = cell_weights();
  std::vector<std::uint8_t> descriptors(blobs.size() * kValues);
  for (std::size_t first = 0; first < blobs.size(); first += kLanes) {
    const std::span<const Blob> batch = batch_at(blobs, first);
    Gradients<kSamples> gradients;
    gradients.sample(space, batch, 3 * kSpan / kSamples);
    Vector values[kValues];
    pool(gradients, weights, values);
    quantise(values, static_cast<int>(batch.size()), &descriptors[first * kValues]);
  }
  return descriptors;
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(orient_blobs);
HWY_EXPORT(describe_blobs);

std::vector<Blob> orient(const ScaleSpace& space, std::span<const Blob> blobs) {
  return HWY_DYNAMIC_DISPATCH(orient_blobs)(space, blobs);
}

std::vector<std::uint8_t> describe(const ScaleSpace& space, std::span<const Blob> blobs) {
  return HWY_DYNAMIC_DISPATCH(describe_blobs)(space, blobs);
}

}  // namespace tiepoint
#endif
