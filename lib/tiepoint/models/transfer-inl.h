// Models that map a point of one image to a point of the other.

#if defined(TIEPOINT_MODELS_TRANSFER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIEPOINT_MODELS_TRANSFER_INL_H
#undef TIEPOINT_MODELS_TRANSFER_INL_H
#else
#define TIEPOINT_MODELS_TRANSFER_INL_H
#endif

#include "tiepoint/models/charts.h"
#include "tiepoint/models/problem-inl.h"
#include "tiepoint/models/solvers-inl.h"
#include "tiepoint/models/transfer.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// The transfer error under a 3x3 matrix whose first `Variables` entries may change.
template <int Variables>
struct Transfer {
  static constexpr int kColumnsA = 2;
  static constexpr int kColumnsB = 2;
  static constexpr int kParameters = 9;
  using Solver = float;
  using Floats = Lanes<float>;
  template <class T>
  using Row = std::array<T, 4>;

  TransferSetup setup;

  template <class T>
  HWY_INLINE std::array<T, 2> residual(const T* h, const Row<T>& row) const {
    const auto [x, y, w] = apply(h, row[0], row[1]);
    const T inverse = 1.0 / w;
    return {x * inverse - row[2], (y * inverse - row[3]) * setup.aspect};
  }

  template <class T>
  HWY_INLINE std::array<std::array<T, Variables>, 2> jacobian(const T* h, const Row<T>& row) const {
    const Vector3<T> mapped = apply(h, row[0], row[1]);
    const T inverse = 1.0 / mapped[2];
    std::array<std::array<T, Variables>, 2> result;
#pragma GCC unroll 2
    for (int c = 0; c < 2; ++c) {
      const T gain = c == 0 ? inverse : inverse * setup.aspect;
      const Vector3<T> point = {row[0] * gain, row[1] * gain, gain};
#pragma GCC unroll 9
      for (int i = 0; i < Variables; ++i) {
        result[c][i] =
            i >= 6 ? -(mapped[c] * inverse) * point[i % 3] : (i / 3 == c ? point[i % 3] : T(0.0));
      }
    }
    return result;
  }

  static constexpr bool depends(int component, int entry) {
    return entry >= 6 || entry / 3 == component;
  }

  /// Twice the signed area of a triangle in the side that starts at column `x`. Clears `valid`
  /// where the triangle is thinner than the clearance.
  HWY_INLINE Floats area(const Row<Floats>& p, const Row<Floats>& q, const Row<Floats>& r, int x,
                         Mask<float>& valid) const {
    const std::array u = {q[x] - p[x], q[x + 1] - p[x + 1]};
    const std::array v = {r[x] - p[x], r[x + 1] - p[x + 1]};
    const Floats twice = u[0] * v[1] - u[1] * v[0];
    const Floats longest = max(max(dot(u, u), dot(v, v)), dot(u, u) + dot(v, v) - 2 * dot(u, v));
    const double clearance = x == 0 ? setup.clearance_a : setup.clearance_b;
    valid = valid & (twice * twice > clearance * clearance * longest);
    return twice;
  }

  /// Whether two matches are distinct in both sides.
  HWY_INLINE Mask<float> apart(const Row<Floats>& p, const Row<Floats>& q) const {
    const std::array a = {q[0] - p[0], q[1] - p[1]};
    const std::array b = {q[2] - p[2], q[3] - p[3]};
    return (dot(a, a) > setup.clearance_a * setup.clearance_a) &
           (dot(b, b) > setup.clearance_b * setup.clearance_b);
  }

  /// The matrix that sends each of three points of a to `weights[i]` times its match, up to scale.
  static HWY_INLINE std::array<Floats, 9> through(const Row<Floats>* sample,
                                                  const Vector3<Floats>& weights) {
    std::array<Floats, 9> h = {0, 0, 0, 0, 0, 0, 0, 0, 0};
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const Row<Floats>& p = sample[(i + 1) % 3];
      const Row<Floats>& q = sample[(i + 2) % 3];
      const Vector3<Floats> opposite = {p[1] - q[1], q[0] - p[0], p[0] * q[1] - p[1] * q[0]};
#pragma GCC unroll 3
      for (int j = 0; j < 3; ++j) {
        const Floats weighted = weights[i] * opposite[j];
        h[j] += sample[i][2] * weighted;
        h[3 + j] += sample[i][3] * weighted;
        h[6 + j] += weighted;
      }
    }
    return h;
  }
};

struct Homography : Transfer<8> {
  static constexpr int kSampleSize = 4;
  static constexpr int kFreedoms = 8;

  /// The weights are the ratios of the fourth point's barycentric coordinates in b and in a. They
  /// share a sign unless the map folds the plane between the points; a mirror keeps them so.
  HWY_INLINE void solve(const std::array<Row<Floats>, 4>& sample, Solutions<float>& out) const {
    Mask<float> valid = Floats(0) < 1;
    const Floats flip = area(sample[0], sample[1], sample[2], 0, valid) *
                        area(sample[0], sample[1], sample[2], 2, valid);
    Vector3<Floats> weights;
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const Row<Floats>& p = sample[(i + 1) % 3];
      const Row<Floats>& q = sample[(i + 2) % 3];
      weights[i] = area(sample[3], p, q, 2, valid) / area(sample[3], p, q, 0, valid);
      valid = valid & (weights[i] * flip > 0);
    }
    if (valid.any()) out.add(valid, normalized(through(sample.data(), weights)));
  }
};

struct Affine : Transfer<6> {
  static constexpr int kSampleSize = 3;
  static constexpr int kFreedoms = 6;

  HWY_INLINE void solve(const std::array<Row<Floats>, 3>& sample, Solutions<float>& out) const {
    Mask<float> valid = Floats(0) < 1;
    const Floats weight = 1 / area(sample[0], sample[1], sample[2], 0, valid);
    area(sample[0], sample[1], sample[2], 2, valid);
    const auto h = through(sample.data(), {weight, weight, weight});
    out.add(valid, std::array<Floats, 9>{h[0], h[1], h[2], h[3], h[4], h[5], 0, 0, 1});
  }
};

struct Similarity : Transfer<6> {
  static constexpr int kSampleSize = 2;
  static constexpr int kFreedoms = 4;

  HWY_INLINE void solve(const std::array<Row<Floats>, 2>& sample, Solutions<float>& out) const {
    const auto& [p, q] = sample;
    const std::array a = {q[0] - p[0], q[1] - p[1]};
    const std::array b = {q[2] - p[2], q[3] - p[3]};
    const Floats c = dot(a, b) / dot(a, a);
    const Floats s = (a[0] * b[1] - a[1] * b[0]) / dot(a, a);
    out.add(apart(p, q), std::array<Floats, 9>{c, -s, p[2] - c * p[0] + s * p[1],  //
                                               s, c, p[3] - s * p[0] - c * p[1],   //
                                               0, 0, 1});
  }

  Chart chart(ParametersView origin) const { return similarity_chart(origin); }
};

struct Rotation : Transfer<9> {
  static constexpr int kSampleSize = 2;
  static constexpr int kFreedoms = 3;

  HWY_INLINE void solve(const std::array<Row<Floats>, 2>& sample, Solutions<float>& out) const {
    const auto& [p, q] = sample;
    out.add(apart(p, q), rotation_between<Floats>({p[0], p[1], 1}, {q[0], q[1], 1},  //
                                                  {p[2], p[3], 1}, {q[2], q[3], 1}));
  }

  Chart chart(ParametersView origin) const { return rotation_chart(origin); }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
