// Models under which a match lies on a line.

#if defined(TIEPOINT_MODELS_EPIPOLAR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIEPOINT_MODELS_EPIPOLAR_INL_H
#undef TIEPOINT_MODELS_EPIPOLAR_INL_H
#else
#define TIEPOINT_MODELS_EPIPOLAR_INL_H
#endif

#include "tiepoint/models/charts.h"
#include "tiepoint/models/epipolar.h"
#include "tiepoint/models/five_point-inl.h"
#include "tiepoint/models/problem-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

template <class T>
HWY_INLINE std::array<Vector3<T>, 3> columns_of(const std::array<T, 9>& m) {
  return {{{m[0], m[3], m[6]}, {m[1], m[4], m[7]}, {m[2], m[5], m[8]}}};
}

/// The cofactors of a matrix: the gradient of its determinant.
template <class T>
HWY_INLINE std::array<T, 9> cofactors(const std::array<T, 9>& m) {
  const auto c = columns_of(m);
  const std::array r = {cross(c[1], c[2]), cross(c[2], c[0]), cross(c[0], c[1])};
  return {r[0][0], r[1][0], r[2][0], r[0][1], r[1][1], r[2][1], r[0][2], r[1][2], r[2][2]};
}

/// [t]× m.
template <class T>
HWY_INLINE std::array<T, 9> crossed(const Vector3<T>& t, const std::array<T, 9>& m) {
  const auto c = columns_of(m);
  const std::array r = {cross(t, c[0]), cross(t, c[1]), cross(t, c[2])};
  return {r[0][0], r[1][0], r[2][0], r[0][1], r[1][1], r[2][1], r[0][2], r[1][2], r[2][2]};
}

/// The signed Sampson distance under the leading 3x3 matrix.
struct Epipolar {
  static constexpr int kColumnsA = 2;
  static constexpr int kColumnsB = 2;

  template <class T>
  using Row = std::array<T, 4>;

  /// The squares of `EssentialSetup::pixel`.
  std::array<double, 4> metric = {1, 1, 1, 1};

  template <class T>
  struct Terms {
    T distance;
    /// The gradient of bᵀ F a with respect to the row, times the metric, and its inverse length.
    Row<T> slope;
    T inverse_length;
  };

  template <class T>
  HWY_INLINE Terms<T> terms(const T* f, const Row<T>& row) const {
    const auto& [x, y, u, v] = row;
    const Vector3<T> line = apply(f, x, y);
    const Row<T> gradient = {f[0] * u + (f[3] * v + f[6]), f[1] * u + (f[4] * v + f[7]), line[0],
                             line[1]};
    Row<T> slope;
    for (int i = 0; i < 4; ++i) slope[i] = gradient[i] * metric[i];
    const T inverse_length = 1.0 / sqrt(dot(gradient, slope));
    return {(u * line[0] + (v * line[1] + line[2])) * inverse_length, slope, inverse_length};
  }

  template <class T>
  HWY_INLINE std::array<T, 1> residual(const T* f, const Row<T>& row) const {
    return {terms(f, row).distance};
  }

  template <class T>
  HWY_INLINE std::array<std::array<T, 9>, 1> jacobian(const T* f, const Row<T>& row) const {
    const auto [distance, slope, inverse] = terms(f, row);
    const Row<T> shift = scaled(slope, distance * inverse);
    const Vector3<T> a = {row[0] * inverse, row[1] * inverse, inverse};
    const Vector3<T> moved = {a[0] - shift[0] * inverse, a[1] - shift[1] * inverse, inverse};
    std::array<std::array<T, 9>, 1> result;
#pragma GCC unroll 3
    for (int j = 0; j < 3; ++j) {
      result[0][j] = row[2] * moved[j] - shift[2] * a[j];
      result[0][3 + j] = row[3] * moved[j] - shift[3] * a[j];
      result[0][6 + j] = moved[j];
    }
    return result;
  }
};

struct Fundamental : Epipolar {
  static constexpr int kParameters = 9;
  static constexpr int kSampleSize = 7;
  static constexpr int kFreedoms = 7;
  using Solver = float;
  using Floats = Lanes<float>;

  HWY_INLINE void solve(const std::array<Row<Floats>, 7>& sample, Solutions<float>& out) const {
    const auto [p, q] = epipolar_null_space(sample);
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

  /// Real points all have their epipolar lines the same way round (Chum, Werner and Matas 2004).
  static HWY_INLINE Mask<float> oriented(const std::array<Floats, 9>& f,
                                         const std::array<Row<Floats>, 7>& sample) {
    const Vector3<Floats> epipole = null_vector(columns_of(f));
    Floats positive = 0;
    for (const auto& [x, y, u, v] : sample) {
      positive += only(dot(cross(epipole, {u, v, 1}), apply(f.data(), x, y)) > 0, 1);
    }
    return (positive < 1) | (positive > 6);
  }

  Chart chart(ParametersView origin) const { return rank_two_chart(origin); }
};

struct PlaneAndParallax : Epipolar {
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
      lines[i] = cross(apply(h.data(), x, y), {u, v, 1});
    }
    out.add(Floats(0) < 1, normalized(crossed(cross(lines[0], lines[1]), h)));
  }

  Chart chart(ParametersView origin) const { return rank_two_chart(origin); }
};

struct Essential : Epipolar {
  static constexpr int kParameters = 21;
  static constexpr int kSampleSize = 5;
  static constexpr int kFreedoms = 5;
  using Solver = double;
  using Doubles = Lanes<double>;

  double slack = 0;

  /// Positive multiples of a match's depths in a and in b, and whether the angle between its rays
  /// is wide enough for their signs to mean anything. Far points are never ruled out.
  template <class T>
  HWY_INLINE auto depths(const T* rotation, const Vector3<T>& t, const Row<T>& row) const {
    const Vector3<T> a = apply(rotation, row[0], row[1]);
    const Vector3<T> b = {row[2], row[3], T(1.0)};
    const Vector3<T> normal = cross(a, b);
    const Vector3<T> lever = cross(t, normal);
    struct Depths {
      T a;
      T b;
      decltype(std::declval<T>() < 0.0) clear;
    };
    return Depths{dot(b, lever), dot(a, lever),
                  dot(normal, normal) > slack * slack * dot(a, b) * dot(a, b)};
  }

  template <class T>
  HWY_INLINE auto ruled_out(const T* pose, const Row<T>& row) const {
    const auto depth = depths<T>(pose + 9, {pose[18], pose[19], pose[20]}, row);
    return depth.clear & ((depth.a < 0.0) | (depth.b < 0.0));
  }

  /// With |E|² = 2, the two rotations are cof(E) ∓ [t]×E (Horn 1990). Only a pose that has the
  /// whole sample in front of both cameras is kept.
  HWY_INLINE void solve(const std::array<Row<Doubles>, 5>& sample, Solutions<double>& out) const {
    FivePoint solver(sample);
    std::array<Doubles, 9> e;
    for (Mask<double> found = solver.next(e); found.any(); found = solver.next(e)) {
      e = scaled(e, sqrt(2 / dot(e, e)));
      const Vector3<Doubles> t = normalized(null_vector(columns_of(e)));
      const auto symmetric = cofactors(e);
      const auto skew = crossed(t, e);
#pragma GCC unroll 1
      for (const double twist : {-1.0, 1.0}) {
        const auto r = add_scaled(symmetric, Doubles(twist), skew);
        Doubles lowest = 0;
        Doubles highest = 0;
        Doubles sum = 0;
#pragma GCC unroll 1
        for (const Row<Doubles>& row : sample) {
          const auto depth = depths(r.data(), t, row);
          lowest = min(lowest, only(depth.clear, min(depth.a, depth.b)));
          highest = max(highest, only(depth.clear, max(depth.a, depth.b)));
          sum += depth.a;
        }
        const Mask<double> valid = found & !((lowest < 0) & (highest > 0));
        if (!valid.any()) continue;
        const Doubles sign = select(sum < 0, -1, 1);
        std::array<Doubles, kParameters> pose;
        for (int i = 0; i < 9; ++i) pose[i] = e[i] * (sign * -twist);
        for (int i = 0; i < 9; ++i) pose[9 + i] = r[i];
        for (int i = 0; i < 3; ++i) pose[18 + i] = t[i] * sign;
        out.add(valid, pose);
      }
    }
  }

  Chart chart(ParametersView origin) const { return essential_chart(origin); }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
