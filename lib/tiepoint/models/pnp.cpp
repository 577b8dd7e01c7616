// Perspective-n-point (PnP): the pose of a camera from known points.

#define HWY_TARGET_INCLUDE "tiepoint/models/pnp.cpp"
#include "tiepoint/models/model-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

template <class Sight>
struct Reprojection {
  static constexpr int kColumnsA = 3;
  static constexpr int kColumnsB = Sight::kColumns;
  static constexpr int kParameters = 12;
  static constexpr int kVariables = 12;
  static constexpr int kSampleSize = 3;
  static constexpr int kFreedoms = 6;
  using Solver = double;
  using Doubles = Lanes<double>;
  template <class T>
  using Row = std::array<T, kColumnsA + kColumnsB>;

  PnpSetup setup;

  template <class T>
  static HWY_INLINE Vector3<T> in_camera(const T* pose, const Row<T>& row) {
    Vector3<T> point;
    for (int i = 0; i < 3; ++i) {
      point[i] = pose[3 * i] * row[0] +
                 (pose[3 * i + 1] * row[1] + (pose[3 * i + 2] * row[2] + pose[9 + i]));
    }
    return point;
  }

  template <class T>
  HWY_INLINE std::array<T, 2> residual(const T* pose, const Row<T>& row) const {
    const Vector3<T> point = in_camera(pose, row);
    const T inverse = 1.0 / if_positive(Sight::depth(point, &row[3]));  // Cheirality.
    return {point[0] * inverse - row[3], (point[1] * inverse - row[4]) * setup.aspect};
  }

  template <class T>
  requires std::same_as<Sight, Pinhole> HWY_INLINE auto jacobian(const T* pose,
                                                                 const Row<T>& row) const {
    const Vector3<T> point = in_camera(pose, row);
    const T inverse = 1.0 / point[2];
    std::array<std::array<T, 12>, 2> result;
#pragma GCC unroll 2
    for (int c = 0; c < 2; ++c) {
      Vector3<T> slope = {T(0.0), T(0.0), T(0.0)};
      slope[c] = c == 0 ? inverse : inverse * setup.aspect;
      slope[2] = -(point[c] * inverse) * slope[c];
#pragma GCC unroll 12
      for (int i = 0; i < 12; ++i) result[c][i] = i < 9 ? slope[i / 3] * row[i % 3] : slope[i - 9];
    }
    return result;
  }

  static constexpr bool depends(int component, int entry) {
    return !std::same_as<Sight, Pinhole> || (entry < 9 ? entry / 3 : entry - 9) != 1 - component;
  }

  /// Grunert's P3P. With depths s, us and vs along the three rays, the law of cosines gives u as a
  /// ratio of polynomials in v, and a quartic in v.
  HWY_INLINE void solve(const std::array<Row<Doubles>, 3>& sample, Solutions<double>& out) const {
    using T = Doubles;
    constexpr double kLeastSquaredSine = 1e-6;
    std::array<Vector3<T>, 3> rays;
    std::array<Vector3<T>, 3> points;
    for (int i = 0; i < 3; ++i) {
      points[i] = {sample[i][0], sample[i][1], sample[i][2]};
      rays[i] = normalized(Sight::ray(&sample[i][3]));
    }
    const Vector3<T> to_1 = add_scaled(points[1], T(-1), points[0]);
    const Vector3<T> to_2 = add_scaled(points[2], T(-1), points[0]);
    const Vector3<T> normal = cross(to_1, to_2);
    const Mask<double> spread =
        dot(normal, normal) > kLeastSquaredSine * dot(to_1, to_1) * dot(to_2, to_2);
    const T side_01 = dot(to_1, to_1) / dot(to_2, to_2);
    const T side_12 = side_01 + 1 - 2 * dot(to_1, to_2) / dot(to_2, to_2);
    const T cos_01 = dot(rays[0], rays[1]);
    const T cos_12 = dot(rays[1], rays[2]);

    // In w = v − 1, since for a long lens every root crowds around v = 1.
    const T gap = 2 * (1 - dot(rays[0], rays[2]));
    const Vector3<T> chord = {gap, gap, 1};
    const Vector3<T> above = add_scaled(Vector3<T>{0, -2, -1}, side_12 - side_01, chord);
    const std::array<T, 2> below = {2 * (cos_01 - cos_12), -2 * cos_12};
    auto quartic = add_scaled(multiply(above, above), -2 * cos_01,
                              multiply(above, Vector3<T>{below[0], below[1], 0}));
    quartic = add_scaled(
        quartic, T(1),
        multiply(add_scaled(Vector3<T>{1, 0, 0}, -side_01, chord), multiply(below, below)));

    RealRoots<double, 4> roots(quartic);
    T w = 0;
    for (Mask<double> found = roots.next(w); found.any(); found = roots.next(w)) {
      const T u = evaluate(above, w) / evaluate(below, w);
      const Mask<double> valid = found & spread & (u > 0) & (w > -1);
      if (!valid.any()) continue;
      const auto r = rotation_between(to_1, to_2, add_scaled(scaled(rays[1], u), T(-1), rays[0]),
                                      add_scaled(scaled(rays[2], w + 1), T(-1), rays[0]));
      const T depth = sqrt(dot(to_2, to_2) / evaluate(chord, w));
      std::array<T, 12> pose = {r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8], 0, 0, 0};
      const Vector3<T> turned = in_camera(pose.data(), sample[0]);
      for (int i = 0; i < 3; ++i) pose[9 + i] = depth * rays[0][i] - turned[i];
      out.add(valid, pose);
    }
  }

  Manifold manifold(ParametersView origin) const { return rigid_manifold(origin); }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(pnp_model, PnpSetup, make_problem_on_rays<Reprojection>)
