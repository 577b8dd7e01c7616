// Algebra for minimal solvers, with one problem to a lane. Nothing here pivots or branches on a
// single lane. A lane that breaks down ends in NaN, and is dropped.

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// Orthonormal axes: the bisector of two directions, their normal, and the third.
template <class T>
HWY_INLINE std::array<Vector3<T>, 3> axes_of(const Vector3<T>& p, const Vector3<T>& q) {
  const Vector3<T> bisector = normalized(add_scaled(normalized(p), T(1.0), normalized(q)));
  const Vector3<T> normal = normalized(cross(p, q));
  return {bisector, normal, cross(bisector, normal)};
}

/// The row-major rotation that best takes two directions of a to two directions of b.
template <class T>
HWY_INLINE std::array<T, 9> rotation_between(const Vector3<T>& a1, const Vector3<T>& a2,
                                             const Vector3<T>& b1, const Vector3<T>& b2) {
  const auto from = axes_of(a1, a2);
  const auto to = axes_of(b1, b2);
  std::array<T, 9> rotation;
  for (int i = 0; i < 9; ++i) {
    rotation[i] = to[0][i / 3] * from[0][i % 3] + to[1][i / 3] * from[1][i % 3] +
                  to[2][i / 3] * from[2][i % 3];
  }
  return rotation;
}

/// A normal of three vectors in a plane: the longest of their cross products.
template <class T>
HWY_INLINE Vector3<T> null_vector(const std::array<Vector3<T>, 3>& vectors) {
  Vector3<T> best = cross(vectors[0], vectors[1]);
  for (int i = 0; i < 2; ++i) {
    const Vector3<T> other = cross(vectors[i], vectors[2]);
    const auto longer = dot(other, other) > dot(best, best);
    for (int j = 0; j < 3; ++j) best[j] = select(longer, other[j], best[j]);
  }
  return best;
}

/// Reflects entries `first` onwards of `x` in the plane whose normal has squared length 2.
template <class T, std::size_t N>
HWY_INLINE void reflect(const std::array<T, N>& normal, int first, std::array<T, N>& x) {
  T along = 0;
  for (std::size_t i = first; i < N; ++i) along += normal[i] * x[i];
  for (std::size_t i = first; i < N; ++i) x[i] -= along * normal[i];
}

/// Householder's QR of the first `Steps` columns, applied to all. Returns the diagonal of R. The
/// rest of R is left above the diagonal, and the normals of the reflections on and below it.
template <int Steps, class T, std::size_t Rows, std::size_t Columns>
HWY_INLINE std::array<T, Steps> triangularize(std::array<std::array<T, Rows>, Columns>& columns) {
  std::array<T, Steps> diagonal;
#pragma GCC unroll 10
  for (int k = 0; k < Steps; ++k) {
    std::array<T, Rows>& normal = columns[k];
    T squared = 0;
    for (std::size_t i = k; i < Rows; ++i) squared += normal[i] * normal[i];
    const T length = sqrt(squared);
    diagonal[k] = select(normal[k] < 0, length, -length);
    const T scale = 1 / sqrt(squared + length * abs(normal[k]));
    normal[k] -= diagonal[k];
    for (std::size_t i = k; i < Rows; ++i) normal[i] = normal[i] * scale;
#pragma GCC unroll 1
    for (std::size_t j = k + 1; j < Columns; ++j) reflect(normal, k, columns[j]);
  }
  return diagonal;
}

/// The product of polynomials, whose coefficients run from the constant term up.
template <class T, std::size_t M, std::size_t N>
HWY_INLINE std::array<T, M + N - 1> multiply(const std::array<T, M>& p, const std::array<T, N>& q) {
  std::array<T, M + N - 1> product;
  for (T& coefficient : product) coefficient = 0;
  for (std::size_t i = 0; i < M; ++i) {
    for (std::size_t j = 0; j < N; ++j) product[i + j] += p[i] * q[j];
  }
  return product;
}

template <class T, std::size_t N>
HWY_INLINE T evaluate(const std::array<T, N>& polynomial, T x) {
  T value = polynomial[N - 1];
  for (int i = static_cast<int>(N) - 2; i >= 0; --i) value = value * x + polynomial[i];
  return value;
}

/// The real roots of a polynomial in rising order, isolated with its Sturm sequence.
template <class Scalar, int Degree>
class RealRoots {
 public:
  using T = Lanes<Scalar>;

  explicit HWY_INLINE RealRoots(const std::array<T, Degree + 1>& polynomial)
      : polynomial_(polynomial) {
    for (int i = 0; i < Degree; ++i) derivative_[i] = polynomial[i + 1] * (i + 1.0);
    // Each member is (slope x + offset) times the next, less `gain` times the one after.
    std::array<T, Degree + 1> upper = scaled(polynomial, 1 / abs(polynomial[Degree]));
    std::array<T, Degree + 1> lower;
    for (int i = 0; i < Degree; ++i) lower[i] = upper[i + 1] * ((i + 1.0) / Degree);
#pragma GCC unroll 10
    for (int n = Degree; n >= 2; --n) {
      slope_[n] = upper[n] * lower[n - 1];  // Both are 1 or −1.
      offset_[n] = (upper[n - 1] - slope_[n] * lower[n - 2]) * lower[n - 1];
      std::array<T, Degree + 1> rest;
      for (int i = 0; i <= n - 2; ++i) {
        rest[i] = offset_[n] * lower[i] - upper[i];
        if (i > 0) rest[i] += slope_[n] * lower[i - 1];
      }
      gain_[n] = abs(rest[n - 2]);
      const T inverse = 1 / gain_[n];
      for (int i = 0; i < n; ++i) upper[i] = lower[i];
      for (int i = 0; i <= n - 2; ++i) lower[i] = rest[i] * inverse;
    }
    slope_[1] = upper[1];
    offset_[1] = upper[0];
    last_ = lower[0];
    start_ = -kEdge;
    changes_at_start_ = sign_changes(position(start_));
    changes_at_end_ = sign_changes(position(kEdge));
  }

  /// Finds the next root in the lanes that have one, and returns those lanes.
  HWY_INLINE Mask<Scalar> next(T& root) {
    const Mask<Scalar> active = changes_at_start_ > changes_at_end_;
    if (!active.any()) return active;
    T low = start_;
    T high = kEdge;
    T changes_at_high = changes_at_end_;
    for (int halving = 0; halving < kMostHalvings; ++halving) {
      const Mask<Scalar> crowded = changes_at_start_ - changes_at_high > 1;
      if (!(active & crowded).any() && halving >= kFewestHalvings) break;
      const T middle = 0.5 * (low + high);
      const T changes = sign_changes(position(middle));
      const Mask<Scalar> left = changes < changes_at_start_;
      low = select(left, low, middle);
      high = select(left, middle, high);
      changes_at_high = select(left, changes, changes_at_high);
    }
    start_ = high;
    changes_at_start_ = min(changes_at_high, changes_at_start_ - 1);
    root = converge(position(low), position(high), active);
    return active;
  }

 private:
  static constexpr bool kSingle = std::is_same_v<Scalar, float>;
  static constexpr double kEdge = 0.9999;
  static constexpr int kFewestHalvings = 6;
  static constexpr int kMostHalvings = kSingle ? 20 : 32;

  /// Bisection runs on (−1, 1), which this spreads over the whole line.
  static HWY_INLINE T position(T u) { return u / (1 - abs(u)); }

  HWY_INLINE T sign_changes(T x) const {
    T before = last_;
    T value = slope_[1] * x + offset_[1];
    T changes = only((value < 0) ^ (before < 0), 1);
#pragma GCC unroll 10
    for (int n = 2; n <= Degree; ++n) {
      const T following = (slope_[n] * x + offset_[n]) * value - gain_[n] * before;
      changes += only((following < 0) ^ (value < 0), 1);
      before = value;
      value = following;
    }
    return changes;
  }

  /// Newton's method, falling back on bisection where it would leave the bracket.
  HWY_INLINE T converge(T low, T high, Mask<Scalar> active) const {
    const Mask<Scalar> negative_at_low = evaluate(polynomial_, low) < 0;
    T x = 0.5 * (low + high);
    for (int iteration = 0; iteration < 24 && active.any(); ++iteration) {
      const T value = evaluate(polynomial_, x);
      const T step = value / evaluate(derivative_, x);
      const Mask<Scalar> past = (value < 0) ^ negative_at_low;
      low = select(past, low, x);
      high = select(past, x, high);
      const T newton = x - step;
      x = select(active, select((low <= newton) & (newton <= high), newton, 0.5 * (low + high)), x);
      active = active & (abs(step) > (kSingle ? 1e-4 : 1e-7) * (1 + abs(x)));
    }
    return x;
  }

  std::array<T, Degree + 1> polynomial_;
  std::array<T, Degree> derivative_;
  std::array<T, Degree + 1> slope_;
  std::array<T, Degree + 1> offset_;
  std::array<T, Degree + 1> gain_;
  T last_;
  T start_;
  T changes_at_start_;
  T changes_at_end_;
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
