// What the models share under which a match lies on a line.
// It is included after model-inl.h.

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

template <class T>
struct RayPair {
  Vector3<T> a;
  Vector3<T> b;
};

/// A basis of the matrices M with bᵀ M a = 0 for every match of the sample.
template <class T, std::size_t N>
HWY_INLINE std::array<std::array<T, 9>, 9 - N> epipolar_null_space(
    const std::array<RayPair<T>, N>& sample) {
  std::array<std::array<T, 9>, N> equations;
  for (std::size_t i = 0; i < N; ++i) {
#pragma GCC unroll 9
    for (int j = 0; j < 9; ++j) equations[i][j] = sample[i].b[j / 3] * sample[i].a[j % 3];
  }
  triangularize<N>(equations);
  // Along the axes, everyday motions would have no share in one basis matrix, which the solvers
  // divide by. These orthogonal rows, and the first two cut short, point nowhere special.
  constexpr double kMix[4][4] = {{0.61, 0.37, -0.53, 0.46},
                                 {-0.37, 0.61, -0.46, -0.53},
                                 {0.53, 0.46, 0.61, -0.37},
                                 {-0.46, 0.53, 0.37, 0.61}};
  std::array<std::array<T, 9>, 9 - N> basis;
#pragma GCC unroll 1
  for (std::size_t k = 0; k < 9 - N; ++k) {
    for (std::size_t i = 0; i < 9; ++i) basis[k][i] = i < N ? 0 : kMix[k][i - N];
#pragma GCC unroll 7
    for (int step = N - 1; step >= 0; --step) reflect(equations[step], step, basis[k]);
  }
  return basis;
}

/// The signed Sampson distance under the leading 3x3 matrix.
template <class Sight = Pinhole>
struct Epipolar : TwoViews<Sight> {
  static constexpr int kVariables = 9;
  using Views = TwoViews<Sight>;
  template <class T>
  using Row = std::array<T, 2 * Sight::kColumns>;

  EssentialSetup setup = {};

  template <class T>
  struct Terms {
    T distance;
    /// The gradient of bᵀ F a over both images, times the metric, and its inverse length.
    std::array<T, 4> slope;
    T inverse_length;
  };

  template <class T>
  HWY_INLINE Terms<T> terms(const T* f, const Row<T>& row) const {
    const Vector3<T> b = Views::ray_b(row);
    const std::array transposed = {f[0], f[3], f[6], f[1], f[4], f[7], f[2], f[5], f[8]};
    const Vector3<T> line = product(f, Views::ray_a(row));
    const auto in_a = Sight::gradient(product(transposed.data(), b), &row[0]);
    const auto in_b = Sight::gradient(line, &row[Sight::kColumns]);
    const std::array gradient = {in_a[0], in_a[1], in_b[0], in_b[1]};
    std::array<T, 4> slope;
    for (int i = 0; i < 4; ++i) slope[i] = gradient[i] * (setup.pixel[i] * setup.pixel[i]);
    const T inverse_length = 1.0 / sqrt(dot(gradient, slope));
    return {(b[0] * line[0] + (b[1] * line[1] + b[2] * line[2])) * inverse_length, slope,
            inverse_length};
  }

  template <class T>
  HWY_INLINE std::array<T, 1> residual(const T* f, const Row<T>& row) const {
    return {terms(f, row).distance};
  }

  template <class T>
  requires std::same_as<Sight, Pinhole> HWY_INLINE auto jacobian(const T* f,
                                                                 const Row<T>& row) const {
    const auto [distance, slope, inverse] = terms(f, row);
    const std::array<T, 4> shift = scaled(slope, distance * inverse);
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

  template <class T, std::size_t N>
  static HWY_INLINE std::array<RayPair<T>, N> rays_of(const std::array<Row<T>, N>& sample) {
    std::array<RayPair<T>, N> rays;
    for (std::size_t i = 0; i < N; ++i)
      rays[i] = {Views::ray_a(sample[i]), Views::ray_b(sample[i])};
    return rays;
  }
};

/// Cheirality: positive multiples of a match's depths in a and in b, and whether the angle between
/// its rays is wide enough for their signs to mean anything. Far points are never ruled out.
template <class T>
struct Depths {
  HWY_INLINE Depths(const T* rotation, const Vector3<T>& t, const RayPair<T>& rays, double slack) {
    const Vector3<T> turned = product(rotation, rays.a);
    const Vector3<T> normal = cross(turned, rays.b);
    const Vector3<T> lever = cross(t, normal);
    a = dot(rays.b, lever);
    b = dot(turned, lever);
    clear = dot(normal, normal) > slack * slack * dot(turned, rays.b) * dot(turned, rays.b);
  }

  HWY_INLINE auto behind() const { return clear & ((a < 0.0) | (b < 0.0)); }

  T a;
  T b;
  decltype(std::declval<T>() < 0.0) clear;
};

/// The two rotations of an essential matrix are cof(E) ∓ [t]×E at |E|² = 2 (Horn 1990). Calls
/// `take(lanes, pose)` with each as the parameters E, R and t, for those of the lanes `found` where
/// all the rays meet in front of both cameras.
template <class T, std::size_t N, class Take>
HWY_INLINE void for_each_pose(std::array<T, 9> e, const std::array<RayPair<T>, N>& sample,
                              double slack, Mask<double> found, const Take& take) {
  e = scaled(e, sqrt(2 / dot(e, e)));
  const Vector3<T> t = normalized(null_vector(columns_of(e)));
  const auto symmetric = cofactors(e);
  const auto skew = crossed(t, e);
#pragma GCC unroll 1
  for (const double twist : {-1.0, 1.0}) {
    const auto r = add_scaled(symmetric, T(twist), skew);
    T lowest = 0;
    T highest = 0;
    T sum = 0;
#pragma GCC unroll 1
    for (const RayPair<T>& rays : sample) {
      const Depths<T> depth(r.data(), t, rays, slack);
      lowest = min(lowest, only(depth.clear, min(depth.a, depth.b)));
      highest = max(highest, only(depth.clear, max(depth.a, depth.b)));
      sum += depth.a;
    }
    const Mask<double> valid = found & !((lowest < 0) & (highest > 0));
    if (!valid.any()) continue;
    const T sign = select(sum < 0, -1, 1);
    std::array<T, 21> pose;
    for (int i = 0; i < 9; ++i) pose[i] = e[i] * (sign * -twist);
    for (int i = 0; i < 9; ++i) pose[9 + i] = r[i];
    for (int i = 0; i < 3; ++i) pose[18 + i] = t[i] * sign;
    take(valid, pose);
  }
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
