#include "tiepoint/features/patch_fit.h"

#include <Eigen/LU>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/features/patch_fit.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr int kLanes = hn::MaxLanes(Floats());

constexpr int kSide = 2 * kPatchRadius + 1;
constexpr int kCount = kSide * kSide;
/// The outermost samples serve only the gradients, so sums skip the first and last row.
constexpr int kFirst = kSide;
constexpr int kLast = kCount - kSide;
static_assert(kSide % kLanes == 0);
using Samples = std::array<float, kCount>;

struct Grid {
  Samples u;
  Samples v;
  /// The root of each sample's weight; the weights sum to one.
  Samples root;
};

const Grid& grid() {
  static const Grid grid = [] {
    Grid made;
    float total = 0;
    for (int i = 0; i < kCount; ++i) {
      const int row = i / kSide;
      const float u = made.u[i] = i % kSide - kPatchRadius;
      const float v = made.v[i] = row - kPatchRadius;
      const bool inner = std::max(std::abs(u), std::abs(v)) < kPatchRadius;
      made.root[i] = inner ? std::exp(-0.5F * (u * u + v * v) / (kPatchRadius * kPatchRadius)) : 0;
      total += made.root[i] * made.root[i];
    }
    for (float& root : made.root) root /= std::sqrt(total);
    return made;
  }();
  return grid;
}

HWY_INLINE Vector all(double value) { return hn::Set(Floats(), static_cast<float>(value)); }
HWY_INLINE Vector at(const Samples& samples, int i) { return hn::LoadU(Floats(), &samples[i]); }
HWY_INLINE void put(Samples& samples, int i, Vector value) {
  hn::StoreU(value, Floats(), &samples[i]);
}

float dot(const Samples& a, const Samples& b) {
  Vector even = all(0);
  Vector odd = all(0);
  for (int i = kFirst; i < kLast; i += 2 * kLanes) {
    even = hn::MulAdd(at(a, i), at(b, i), even);
    odd = hn::MulAdd(at(a, i + kLanes), at(b, i + kLanes), odd);
  }
  return hn::GetLane(hn::SumOfLanes(Floats(), even + odd));
}

/// Takes from `samples` their part along `unit`.
void remove(Samples& samples, const Samples& unit) {
  const Vector part = all(dot(samples, unit));
  for (int i = kFirst; i < kLast; i += kLanes) {
    put(samples, i, hn::NegMulAdd(part, at(unit, i), at(samples, i)));
  }
}

/// Weights the samples and takes away their mean.
void centre(Samples& samples) {
  const Samples& root = grid().root;
  for (int i = kFirst; i < kLast; i += kLanes) put(samples, i, at(samples, i) * at(root, i));
  remove(samples, root);
}

/// Bilinear samples `first` to `last`. The last row of pixels is left alone, since each read takes
/// four bytes.
void sample(const GreyView& picture, const Patch& patch, int first, int last, Samples& out) {
  const Floats d;
  const hn::RebindToSigned<Floats> ints;
  const Grid& places = grid();
  const auto* quads = reinterpret_cast<const std::int32_t*>(picture.pixels);
  const auto between = [&](auto offset, Vector share) HWY_ATTR {
    const auto quad = hn::GatherOffset(ints, quads, offset);
    const auto byte = hn::Set(ints, 0xff);
    const Vector left = hn::ConvertTo(d, quad & byte);
    return hn::MulAdd(hn::ConvertTo(d, hn::ShiftRight<8>(quad) & byte) - left, share, left);
  };
  const auto stride = hn::Set(ints, static_cast<int>(picture.stride));
  const Vector map[2][3] = {{all(patch.axes(0, 0)), all(patch.axes(0, 1)), all(patch.centre.x())},
                            {all(patch.axes(1, 0)), all(patch.axes(1, 1)), all(patch.centre.y())}};
  const Vector ends[2] = {all(picture.width - 1.25), all(picture.height - 2.25)};
  for (int i = first; i < last; i += kLanes) {
    const auto along = [&](int axis) HWY_ATTR {
      const Vector* row = map[axis];
      const Vector place =
          hn::MulAdd(row[0], at(places.u, i), hn::MulAdd(row[1], at(places.v, i), row[2]));
      return hn::Clamp(place, all(0), ends[axis]);
    };
    const Vector x = along(0);
    const Vector y = along(1);
    const auto ix = hn::ConvertTo(ints, x);
    const auto iy = hn::ConvertTo(ints, y);
    const auto offset = iy * stride + ix;
    const Vector across = x - hn::ConvertTo(d, ix);
    const Vector upper = between(offset, across);
    const Vector lower = between(offset + stride, across);
    put(out, i, hn::MulAdd(lower - upper, y - hn::ConvertTo(d, iy), upper));
  }
}

/// The reference patch with unit length, and how it changes with a shift (the first two) and with
/// each entry of the axes, apart from what brightness and contrast could explain.
template <int kUnknowns>
struct Reference {
  Samples values;
  Samples slopes[kUnknowns];

  bool take(const GreyView& picture, const Patch& patch) {
    const Grid& places = grid();
    sample(picture, patch, 0, kCount, values);
    for (int i = kFirst; i < kLast; i += kLanes) {
      const Vector x = at(values, i + 1) - at(values, i - 1);
      const Vector y = at(values, i + kSide) - at(values, i - kSide);
      const Vector u = at(places.u, i);
      const Vector v = at(places.v, i);
      const Vector changes[] = {x, y, x * u, y * u, x * v, y * v};
      for (int k = 0; k < kUnknowns; ++k) put(slopes[k], i, changes[k]);
    }
    centre(values);
    const float length = std::sqrt(dot(values, values));
    if (!(length > 0.25F)) return false;
    for (int i = kFirst; i < kLast; i += kLanes) put(values, i, at(values, i) * all(1 / length));
    for (Samples& slope : slopes) {
      for (int i = kFirst; i < kLast; i += kLanes) put(slope, i, at(slope, i) * all(0.5 / length));
      centre(slope);
      remove(slope, values);
    }
    return true;
  }
};

template <int kUnknowns>
std::optional<PatchFit> align(const GreyView& reference_picture, const Patch& wanted,
                              const GreyView& picture, const Patch& start, double tolerance) {
  // Set by trial: limits on the travel in samples and on one step's stretch, and a ridge that holds
  // a shape which the texture leaves open.
  constexpr int kMostSteps = 10;
  constexpr double kReach = 4;
  constexpr double kLargestStretch = 0.7;
  constexpr double kShapeRidge = 0.02;
  using Square = Eigen::Matrix<double, kUnknowns, kUnknowns>;
  Reference<kUnknowns> reference;
  if (!reference.take(reference_picture, wanted)) return std::nullopt;
  Square normal;
  for (int j = 0; j < kUnknowns; ++j) {
    for (int k = 0; k <= j; ++k) {
      normal(j, k) = normal(k, j) = dot(reference.slopes[j], reference.slopes[k]);
    }
    normal(j, j) += j < 2 ? 1e-6 : kShapeRidge;
  }
  const Square covariance = normal.inverse();

  Patch patch = start;
  Eigen::Vector2d travel = Eigen::Vector2d::Zero();
  Samples seen;
  for (int step = 0; step < kMostSteps; ++step) {
    sample(picture, patch, kFirst, kLast, seen);
    centre(seen);
    const double length = std::sqrt(dot(seen, seen));
    const double correlation = dot(seen, reference.values) / length;
    if (!(correlation > 0.1 + 0.1 * std::min(step, 5))) return std::nullopt;
    Eigen::Matrix<double, kUnknowns, 1> pull;
    for (int k = 0; k < kUnknowns; ++k) pull[k] = dot(reference.slopes[k], seen) / length;
    const Eigen::Matrix<double, kUnknowns, 1> change = covariance * pull;
    const Eigen::Vector2d shift = change.template head<2>();

    if constexpr (kUnknowns > 2) {
      const Eigen::Matrix2d stretch = Eigen::Matrix2d::Map(change.data() + 2);
      if (!(stretch.norm() < kLargestStretch)) return std::nullopt;
      patch.axes *= (Eigen::Matrix2d::Identity() + stretch).inverse();
    }
    patch.centre -= patch.axes * shift;
    travel += shift;
    if (!(travel.norm() < kReach)) return std::nullopt;
    if (shift.norm() < tolerance && change.tail(kUnknowns - 2).norm() < tolerance) {
      const double mean = (covariance(0, 0) + covariance(1, 1)) / 2;
      const double widest = mean + std::hypot(covariance(0, 0) - mean, covariance(0, 1));
      // Neighbouring samples share their noise, so only about a quarter of them count.
      const double misfit = std::max(1e-3, 1 - correlation * correlation) / (kCount / 4.0);
      return PatchFit{patch, correlation, std::sqrt(widest * misfit)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<PatchFit> align_patch(const GreyView& reference, const Patch& wanted,
                                    const GreyView& picture, const Patch& start, bool reshape,
                                    double tolerance) {
  return reshape ? align<6>(reference, wanted, picture, start, tolerance)
                 : align<2>(reference, wanted, picture, start, tolerance);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(align_patch);

std::optional<PatchFit> fit_patch(const GreyView& reference, const Patch& wanted,
                                  const GreyView& picture, const Patch& start, bool reshape,
                                  double tolerance) {
  const auto usable = [](const GreyView& view, const Patch& patch) {
    return std::min(view.width, view.height) >= 4 && patch.centre.norm() + patch.axes.norm() < 1e9;
  };
  if (!usable(reference, wanted) || !usable(picture, start)) return std::nullopt;
  return HWY_DYNAMIC_DISPATCH(align_patch)(reference, wanted, picture, start, reshape, tolerance);
}

}  // namespace tiepoint
#endif
