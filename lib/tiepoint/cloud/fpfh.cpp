#include "tiepoint/cloud/fpfh.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/cloud/fpfh.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {
namespace {

using Floats = Lanes<float>;

/// Five voxels, as is usual for FPFH. Its second pass averages over half of that, set by trial.
constexpr float kRadius = 5, kBlurRadius = 2.5;
constexpr int kFeatures = 4;
constexpr int kPadding = 16;

/// The neighbours of one point as columns: offsets, normals, and the bin of each feature.
class Patch {
 public:
  void gather(const Surface& surface, int centre, std::span<const int> near) {
    count_ = static_cast<int>(near.size());
    stride_ = (near.size() + kPadding - 1) / kPadding * kPadding;
    values_.assign(stride_ * (6 + kFeatures), 1);
    Point lean = Point::Zero();
    for (int i = 0; i < count_; ++i) {
      const Point offset = surface.points[near[i]] - surface.points[centre];
      lean += offset;
      for (int axis = 0; axis < 3; ++axis) {
        column(axis)[i] = offset[axis];
        column(3 + axis)[i] = surface.normals[near[i]][axis];
      }
    }
    // The normal points to the convex side, which both scans agree on wherever it matters.
    normal_ = surface.normals[centre] * (lean.dot(surface.normals[centre]) > 0 ? -1.0F : 1.0F);
  }

  /// Each half of the histogram has 11 bins for the height above the tangent plane, and 7 each for
  /// the neighbour's tilt: in all, towards the centre, and sideways.
  void count_features(float* histogram) {
    const Vector3<Floats> normal = {normal_[0], normal_[1], normal_[2]};
    for (int i = 0; i < count_; i += Floats::kCount) {
      const auto load = [&](int index) HWY_ATTR { return Floats::load(column(index) + i); };
      const Vector3<Floats> offset = {load(0), load(1), load(2)};
      const Vector3<Floats> other = {load(3), load(4), load(5)};
      const Floats squared = dot(offset, offset);
      const Vector3<Floats> ray = scaled(offset, 1 / sqrt(squared + 1e-12));
      const Floats half = only(squared > kRadius * kRadius / 2, kFpfhBytes / 2.0);
      const auto store = [&](int feature, Floats share, int first, int bins) HWY_ATTR {
        (half + first + max(min(share, 0.999), 0) * bins).store(column(6 + feature) + i);
      };
      const Floats agreement = dot(normal, other);
      store(0, 0.5 + 0.5 * dot(normal, ray), 0, 11);
      store(1, sqrt(abs(1 - agreement * agreement)), 11, 7);
      store(2, abs(dot(other, ray)), 18, 7);
      store(3, abs(dot(other, cross(ray, normal))), 25, 7);
    }
    const float vote = 1.0F / static_cast<float>(count_);
    for (int i = 0; i < count_; ++i) {
      for (int feature = 0; feature < kFeatures; ++feature) {
        histogram[static_cast<int>(column(6 + feature)[i])] += vote;
      }
    }
  }

 private:
  float* column(int index) { return &values_[stride_ * index]; }

  std::vector<float> values_;
  std::size_t stride_ = 0;
  int count_ = 0;
  Point normal_;
};

}  // namespace

std::vector<std::uint8_t> fpfh_rows(const Surface& surface, const KdTree& tree) {
  constexpr std::size_t kBins = kFpfhBytes;
  std::vector<float> histograms(kBins * surface.size());
  std::vector<int> close;
  std::vector<std::size_t> starts = {0};
  std::vector<int> near;
  Patch patch;
  for (int i = 0; i < surface.size(); ++i) {
    tree.within(surface.points[i], kRadius, near);
    patch.gather(surface, i, near);
    patch.count_features(&histograms[kBins * i]);
    for (const int other : near) {
      const float squared = (surface.points[other] - surface.points[i]).squaredNorm();
      if (squared < kBlurRadius * kBlurRadius) close.push_back(other);
    }
    starts.push_back(close.size());
  }

  // The mean over close neighbours is steadier. Square roots make distances Hellinger's.
  std::vector<std::uint8_t> descriptors(histograms.size());
  for (int i = 0; i < surface.size(); ++i) {
    const double share = 1 / static_cast<double>(starts[i + 1] - starts[i]);
    std::array<float, kBins> roots;
    for (std::size_t bin = 0; bin < kBins; bin += Floats::kCount) {
      Floats sum = 0;
      for (std::size_t k = starts[i]; k < starts[i + 1]; ++k) {
        sum += Floats::load(&histograms[kBins * close[k] + bin]);
      }
      (254 * sqrt(sum * share) + 0.5).store(&roots[bin]);
    }
    std::ranges::copy(roots, &descriptors[kBins * i]);
  }
  return descriptors;
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(fpfh_rows);

std::vector<std::uint8_t> fpfh(const Surface& surface, const KdTree& tree) {
  return HWY_DYNAMIC_DISPATCH(fpfh_rows)(surface, tree);
}

}  // namespace tiepoint
#endif
