// The rigid motion or similarity through three pairs of 3D points.

#define HWY_TARGET_INCLUDE "tiepoint/models/rigid.cpp"
#include "tiepoint/models/model-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

struct RigidMotion {
  static constexpr int kColumnsA = 3;
  static constexpr int kColumnsB = 3;
  static constexpr int kParameters = 12;
  static constexpr int kVariables = 12;
  static constexpr int kSampleSize = 3;
  static constexpr int kFreedoms = 7;
  using Solver = float;
  using Floats = Lanes<float>;
  template <class T>
  using Row = std::array<T, 6>;

  RigidSetup setup;

  int freedoms() const { return setup.scaled ? 7 : 6; }

  template <class T>
  HWY_INLINE Vector3<T> residual(const T* m, const Row<T>& row) const {
    Vector3<T> gap;
    for (int c = 0; c < 3; ++c) {
      gap[c] =
          m[9 + c] - row[3 + c] + m[3 * c] * row[0] + m[3 * c + 1] * row[1] + m[3 * c + 2] * row[2];
    }
    return gap;
  }

  template <class T>
  HWY_INLINE std::array<std::array<T, 12>, 3> jacobian(const T* /*m*/, const Row<T>& row) const {
    std::array<std::array<T, 12>, 3> result;
#pragma GCC unroll 36
    for (int i = 0; i < 36; ++i) {
      result[i / 12][i % 12] = !depends(i / 12, i % 12) ? T(0.0) : i % 12 < 9 ? row[i % 3] : T(1.0);
    }
    return result;
  }

  static constexpr bool depends(int component, int parameter) {
    return (parameter < 9 ? parameter / 3 : parameter - 9) == component;
  }

  /// A motion keeps the lengths of a triangle's edges, which rules out most samples at once.
  HWY_INLINE void solve(const std::array<Row<Floats>, 3>& sample, Solutions<float>& out) const {
    constexpr double kLeastSquaredSine = 1e-8;
    std::array<Vector3<Floats>, 3> a;
    std::array<Vector3<Floats>, 3> b;
    Vector3<Floats> length_a;
    Vector3<Floats> length_b;
    for (int edge = 0; edge < 3; ++edge) {
      for (int c = 0; c < 3; ++c) {
        a[edge][c] = sample[(edge + 1) % 3][c] - sample[edge][c];
        b[edge][c] = sample[(edge + 1) % 3][3 + c] - sample[edge][3 + c];
      }
      length_a[edge] = sqrt(dot(a[edge], a[edge]));
      length_b[edge] = sqrt(dot(b[edge], b[edge]));
    }
    const Floats scale =
        setup.scaled ? dot(length_a, length_b) / dot(length_a, length_a) : Floats(1);
    const Vector3<Floats> normal = cross(a[0], a[1]);
    Mask<float> valid = dot(normal, normal) > kLeastSquaredSine * dot(a[0], a[0]) * dot(a[1], a[1]);
    for (int edge = 0; edge < 3; ++edge) {
      valid = valid & (abs(scale * length_a[edge] - length_b[edge]) <
                       setup.slack + setup.relative_slack * length_b[edge]);
    }
    if (!valid.any()) return;

    const auto rotation = rotation_between<Floats>(a[0], a[1], b[0], b[1]);
    std::array<Floats, 12> model = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    for (int i = 0; i < 9; ++i) model[i] = scale * rotation[i];
    Row<Floats> centre;
    for (int c = 0; c < 6; ++c) {
      centre[c] = (sample[0][c] + sample[1][c] + sample[2][c]) * (1.0 / 3);
    }
    const Vector3<Floats> gap = residual(model.data(), centre);
    for (int c = 0; c < 3; ++c) model[9 + c] = -gap[c];
    out.add(valid, model);
  }

  Manifold manifold(ParametersView origin) const {
    const double scale = setup.scaled ? std::hypot(origin[0], origin[1], origin[2]) : 1;
    Parameters rigid(origin.begin(), origin.end());
    for (int i = 0; i < 9; ++i) rigid[i] /= scale;
    return [scale, scaled = setup.scaled, turn = rigid_manifold(rigid)](const Step& step,
                                                                        double* out) {
      turn(step, out);
      for (int i = 0; i < 9 && scaled; ++i) out[i] *= scale * std::exp(step[6]);
    };
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(rigid_model, RigidSetup, make_problem<RigidMotion>)
