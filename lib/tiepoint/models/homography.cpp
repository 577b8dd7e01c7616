// The homography through four matches.

#define HWY_TARGET_INCLUDE "tiepoint/models/homography.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

template <class Sight>
struct Homography : Transfer<8, Sight> {
  static constexpr int kSampleSize = 4;
  static constexpr int kFreedoms = 8;
  using Floats = Lanes<float>;
  using Match = typename Transfer<8, Sight>::Match;

  /// The weights are the ratios of the fourth point's barycentric coordinates in b and in a. They
  /// share a sign unless the map folds the plane between the points; a mirror keeps them so.
  HWY_INLINE void solve(const std::array<Match, 4>& sample, Solutions<float>& out) const {
    Mask<float> valid = Floats(0) < 1;
    const Floats flip = this->area(sample[0], sample[1], sample[2], 0, valid) *
                        this->area(sample[0], sample[1], sample[2], 1, valid);
    Vector3<Floats> weights;
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const Match& p = sample[(i + 1) % 3];
      const Match& q = sample[(i + 2) % 3];
      weights[i] = this->area(sample[3], p, q, 1, valid) / this->area(sample[3], p, q, 0, valid);
      valid = valid & (weights[i] * flip > 0);
    }
    if (valid.any()) out.add(valid, normalized(this->through(sample.data(), weights)));
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(homography_model, TransferSetup, make_problem_on_rays<Homography>)
