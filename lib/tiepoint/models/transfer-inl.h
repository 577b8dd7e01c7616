// What the models share that map a point of one image to a point of the other.
// It is included after model-inl.h.

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// The transfer error under a 3x3 matrix whose first `Variables` entries may change.
template <int Variables, class Sight = Pinhole>
struct Transfer : TwoViews<Sight> {
  static constexpr int kParameters = 9;
  static constexpr int kVariables = Variables;
  using Solver = float;
  using Floats = Lanes<float>;
  using Views = TwoViews<Sight>;
  template <class T>
  using Row = std::array<T, 2 * Sight::kColumns>;
  using Match = Row<Floats>;

  TransferSetup setup;

  template <class T>
  HWY_INLINE std::array<T, 2> residual(const T* h, const Row<T>& row) const {
    const T* const seen = &row[Sight::kColumns];
    const Vector3<T> mapped = product(h, Views::ray_a(row));
    const T inverse = 1.0 / Sight::depth(mapped, seen);
    return {mapped[0] * inverse - seen[0], (mapped[1] * inverse - seen[1]) * setup.aspect};
  }

  template <class T>
  requires std::same_as<Sight, Pinhole> HWY_INLINE auto jacobian(const T* h,
                                                                 const Row<T>& row) const {
    const Vector3<T> mapped = product(h, Views::ray_a(row));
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
    return !std::same_as<Sight, Pinhole> || entry >= 6 || entry / 3 == component;
  }

  /// The determinant of three rays of side 0 (a) or 1 (b): twice the signed area of their triangle.
  /// Clears `valid` where the triangle is thinner than the clearance.
  HWY_INLINE Floats area(const Match& p, const Match& q, const Match& r, int side,
                         Mask<float>& valid) const {
    const int x = side * Sight::kColumns;
    const std::array u = {q[x] - p[x], q[x + 1] - p[x + 1]};
    const std::array v = {r[x] - p[x], r[x + 1] - p[x + 1]};
    Floats twice = u[0] * v[1] - u[1] * v[0];
    if constexpr (!std::same_as<Sight, Pinhole>) {
      twice = dot(Sight::ray(&p[x]), cross(Sight::ray(&q[x]), Sight::ray(&r[x])));
    }
    const Floats longest = max(max(dot(u, u), dot(v, v)), dot(u, u) + dot(v, v) - 2 * dot(u, v));
    const double clearance = side == 0 ? setup.clearance.a : setup.clearance.b;
    valid = valid & (twice * twice > clearance * clearance * longest);
    return twice;
  }

  /// Whether two matches are distinct in both sides.
  HWY_INLINE Mask<float> apart(const Match& p, const Match& q) const {
    constexpr int kB = Sight::kColumns;
    const std::array a = {q[0] - p[0], q[1] - p[1]};
    const std::array b = {q[kB] - p[kB], q[kB + 1] - p[kB + 1]};
    return (dot(a, a) > setup.clearance.a * setup.clearance.a) &
           (dot(b, b) > setup.clearance.b * setup.clearance.b);
  }

  /// The matrix that sends each of three rays of a to `weights[i]` times its match, up to scale.
  static HWY_INLINE std::array<Floats, 9> through(const Match* sample,
                                                  const Vector3<Floats>& weights) {
    std::array<Floats, 9> h = {0, 0, 0, 0, 0, 0, 0, 0, 0};
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const Vector3<Floats> opposite = scaled(
          cross(Views::ray_a(sample[(i + 1) % 3]), Views::ray_a(sample[(i + 2) % 3])), weights[i]);
      const Vector3<Floats> target = Views::ray_b(sample[i]);
#pragma GCC unroll 9
      for (int j = 0; j < 9; ++j) h[j] += target[j / 3] * opposite[j % 3];
    }
    return h;
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
