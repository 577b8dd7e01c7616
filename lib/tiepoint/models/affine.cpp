// The affine map through three matches.

#define HWY_TARGET_INCLUDE "tiepoint/models/affine.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

struct Affine : Transfer<6> {
  static constexpr int kSampleSize = 3;
  static constexpr int kFreedoms = 6;

  HWY_INLINE void solve(const std::array<Match, 3>& sample, Solutions<float>& out) const {
    Mask<float> valid = Floats(0) < 1;
    const Floats weight = 1 / area(sample[0], sample[1], sample[2], 0, valid);
    area(sample[0], sample[1], sample[2], 1, valid);
    const auto h = through(sample.data(), {weight, weight, weight});
    out.add(valid, std::array<Floats, 9>{h[0], h[1], h[2], h[3], h[4], h[5], 0, 0, 1});
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(affine_model, TransferSetup, make_problem<Affine>)
