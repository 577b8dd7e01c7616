// The turn, scale and shift of the plane through two matches.

#define HWY_TARGET_INCLUDE "tiepoint/models/similarity.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

struct Similarity : Transfer<6> {
  static constexpr int kSampleSize = 2;
  static constexpr int kFreedoms = 4;

  HWY_INLINE void solve(const std::array<Match, 2>& sample, Solutions<float>& out) const {
    const auto& [p, q] = sample;
    const std::array a = {q[0] - p[0], q[1] - p[1]};
    const std::array b = {q[2] - p[2], q[3] - p[3]};
    const Floats c = dot(a, b) / dot(a, a);
    const Floats s = (a[0] * b[1] - a[1] * b[0]) / dot(a, a);
    out.add(apart(p, q), std::array<Floats, 9>{c, -s, p[2] - c * p[0] + s * p[1],  //
                                               s, c, p[3] - s * p[0] - c * p[1],   //
                                               0, 0, 1});
  }

  Manifold manifold(ParametersView origin) const {
    return
        [c = origin[0], s = origin[3], x = origin[2], y = origin[5]](const Step& step, double* h) {
          h[0] = h[4] = c + step[0];
          h[3] = s + step[1];
          h[1] = -h[3];
          h[2] = x + step[2];
          h[5] = y + step[3];
        };
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(similarity_model, TransferSetup, make_problem<Similarity>)
