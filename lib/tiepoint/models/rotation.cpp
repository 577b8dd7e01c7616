// The rotation of a camera that only turned, through two matches.

#define HWY_TARGET_INCLUDE "tiepoint/models/rotation.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

template <class Sight>
struct Rotation : Transfer<9, Sight> {
  static constexpr int kSampleSize = 2;
  static constexpr int kFreedoms = 3;
  using Match = typename Transfer<9, Sight>::Match;

  HWY_INLINE void solve(const std::array<Match, 2>& sample, Solutions<float>& out) const {
    const auto& [p, q] = sample;
    out.add(this->apart(p, q),
            rotation_between(this->ray_a(p), this->ray_a(q), this->ray_b(p), this->ray_b(q)));
  }

  Manifold manifold(ParametersView origin) const { return rotation_manifold(origin); }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(rotation_model, TransferSetup, make_problem_on_rays<Rotation>)
