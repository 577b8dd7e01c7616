// The fundamental matrix, by the seven-point algorithm or by plane and parallax.

#define HWY_TARGET_INCLUDE "tiepoint/models/fundamental.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/epipolar-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

struct Fundamental : Epipolar<> {
  static constexpr int kParameters = 9;
  static constexpr int kSampleSize = 7;
  static constexpr int kFreedoms = 7;
  using Solver = float;
  using Floats = Lanes<float>;

  HWY_INLINE void solve(const std::array<Row<Floats>, 7>& sample, Solutions<float>& out) const {
    const auto [p, q] = epipolar_null_space(rays_of(sample));
    const auto of_p = cofactors(p);
    const auto of_q = cofactors(q);
    RealRoots<float, 3> roots(
        {dot(of_p, p) * (1.0 / 3), dot(of_p, q), dot(of_q, p), dot(of_q, q) * (1.0 / 3)});
    Floats root = 0;
    for (Mask<float> found = roots.next(root); found.any(); found = roots.next(root)) {
      const auto f = normalized(add_scaled(p, root, q));
      out.add(found & oriented(f, sample), f);
    }
  }

  /// The oriented epipolar constraint (Chum, Werner and Matas 2004): real points all have their
  /// epipolar lines the same way round.
  static HWY_INLINE Mask<float> oriented(const std::array<Floats, 9>& f,
                                         const std::array<Row<Floats>, 7>& sample) {
    const Vector3<Floats> epipole = null_vector(columns_of(f));
    Floats positive = 0;
    for (const auto& [x, y, u, v] : sample) {
      positive += only(dot(cross(epipole, {u, v, 1}), product(f.data(), {x, y, 1})) > 0, 1);
    }
    return (positive < 1) | (positive > 6);
  }

  Manifold manifold(ParametersView origin) const { return rank_two_manifold(origin); }
};

/// Two matches off a known plane fix the epipole, as in DEGENSAC.
struct PlaneAndParallax : Epipolar<> {
  static constexpr int kParameters = 9;
  static constexpr int kSampleSize = 2;
  static constexpr int kFreedoms = 7;
  using Solver = float;
  using Floats = Lanes<float>;

  std::array<double, 9> plane;

  /// Each match and its image under the plane span a line through the epipole.
  HWY_INLINE void solve(const std::array<Row<Floats>, 2>& sample, Solutions<float>& out) const {
    std::array<Floats, 9> h;
    for (int i = 0; i < 9; ++i) h[i] = plane[i];
    std::array<Vector3<Floats>, 2> lines;
    for (int i = 0; i < 2; ++i) {
      const auto& [x, y, u, v] = sample[i];
      lines[i] = cross(product(h.data(), {x, y, 1}), {u, v, 1});
    }
    out.add(Floats(0) < 1, normalized(crossed(cross(lines[0], lines[1]), h)));
  }

  Manifold manifold(ParametersView origin) const { return rank_two_manifold(origin); }
};

std::unique_ptr<Problem> make_either(const Dataset& data, const Parameters& plane) {
  if (plane.empty()) return make_problem<Fundamental>(data, {});
  PlaneAndParallax model{};
  std::ranges::copy(plane, model.plane.begin());
  return std::make_unique<VectorProblem<PlaneAndParallax>>(data, model);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(fundamental_model, Parameters, make_either)
