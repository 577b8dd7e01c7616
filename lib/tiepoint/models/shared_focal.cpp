// Two views through one lens of unknown focal length. The principal point is the origin, so the ray
// of a point (x, y) is (x, y, focal).

#define HWY_TARGET_INCLUDE "tiepoint/models/shared_focal.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/epipolar-inl.h"
#include "tiepoint/models/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

using Doubles = Lanes<double>;

/// A 3x3 matrix with its last row and its last column scaled.
template <class T>
HWY_INLINE std::array<T, 9> stretched(const T* m, T row, T column) {
  return {m[0],       m[1],       m[2] * column,      m[3], m[4], m[5] * column,
          m[6] * row, m[7] * row, m[8] * row * column};
}

/// The six-point problem (Stewénius, Nistér, Kahl and Schaffalitzky 2005), with the focal length as
/// a hidden variable (Li 2006). Six matches leave a plane of matrices. On it, the ten constraints
/// on an essential matrix are cubics, each known by its values at ten points. They have a common
/// root where the 10x10 matrix of those values is singular. Its determinant is followed over the
/// focal lengths that lenses have, which costs less than all 15 roots.
class SixPoint {
 public:
  explicit HWY_INLINE SixPoint(const std::array<RayPair<Doubles>, 6>& sample) {
    const auto basis = epipolar_null_space(sample);
    for (int i = 0, point = 0; i <= 3; ++i) {
      for (int j = 0; i + j <= 3; ++j, ++point) {
        points_[point] =
            add_scaled(add_scaled(basis[2], Doubles(i - 1), basis[0]), Doubles(j - 1), basis[1]);
      }
    }
    for (int i = 0; i < kStations; ++i) determinants_[i] = determinant(station(i), nullptr);
  }

  /// Finds the next essential matrix in the lanes that have one, and returns those lanes.
  HWY_INLINE Mask<double> next(std::array<Doubles, 9>& essential, Doubles& focal) {
    constexpr int kMostSteps = 12;
    constexpr double kConverged = 1e-6;
    std::array<Doubles, 2> ends = {1, 1};
    std::array<Doubles, 2> values = {1, -1};
    Doubles first = kStations;
    for (int i = kStations - 2; i >= 0; --i) {
      const auto crosses = ((determinants_[i] < 0) ^ (determinants_[i + 1] < 0)) & (done_ < i);
      first = select(crosses, i, first);
      for (int k = 0; k < 2; ++k) {
        ends[k] = select(crosses, station(i + k), ends[k]);
        values[k] = select(crosses, determinants_[i + k], values[k]);
      }
    }
    done_ = first;
    const Mask<double> found = first < kStations;
    // The Illinois variant of regula falsi.
    Mask<double> open = found;
    for (int step = 0; step < kMostSteps && open.any(); ++step) {
      const Doubles move = only(open, values[1] * (ends[0] - ends[1]) / (values[1] - values[0]));
      focal = ends[1] + move;
      const Doubles value = determinant(focal, &essential);
      const Mask<double> crossed = (value < 0) ^ (values[1] < 0);
      ends = {select(crossed, ends[1], ends[0]), focal};
      values = {select(crossed, values[1], 0.5 * values[0]), value};
      open = open & (abs(move) > kConverged * focal);
    }
    return found;
  }

 private:
  static constexpr int kStations = 24;

  /// From 0.15 to 13 diagonals: 6 to 560 mm on a full-frame camera.
  static double station(int index) { return 0.15 * std::pow(1.215, index); }

  /// Also gives, if asked, the essential matrix of the nearest common root.
  HWY_NOINLINE Doubles determinant(Doubles focal, std::array<Doubles, 9>* essential) const {
    std::array<std::array<Doubles, 9>, 10> matrices;
    std::array<std::array<Doubles, 10>, 10> values;  // A column to a point.
#pragma GCC unroll 1
    for (int point = 0; point < 10; ++point) {
      const auto& e = matrices[point] = stretched(points_[point].data(), 1 / focal, 1 / focal);
      const auto columns = columns_of(e);
      const Doubles half_trace = 0.5 * dot(e, e);
      for (int j = 0; j < 3; ++j) {  // E EᵀE − ½ tr(EᵀE) E, and det E.
        const Vector3<Doubles> column =
            product(e.data(), {dot(columns[0], columns[j]), dot(columns[1], columns[j]),
                               dot(columns[2], columns[j])});
        for (int i = 0; i < 3; ++i)
          values[point][3 * j + i] = column[i] - half_trace * columns[j][i];
      }
      values[point][9] = dot(columns[0], cross(columns[1], columns[2]));
    }
    const auto diagonal = triangularize<9>(values);
    // The null vector holds the weights that interpolate the points to the root. Scaled to unit
    // length, it also makes the last pivot a measure that varies gently with the focal length.
    std::array<Doubles, 10> weights;
    weights[9] = 1;
    Doubles sign = 1;
    for (int i = 8; i >= 0; --i) {
      Doubles sum = 0;
      for (int j = i + 1; j < 10; ++j) sum += values[j][i] * weights[j];
      weights[i] = -sum / diagonal[i];
      sign = select(diagonal[i] < 0, -sign, sign);
    }
    if (essential != nullptr) {
      *essential = matrices[9];
      for (int i = 0; i < 9; ++i) *essential = add_scaled(*essential, weights[i], matrices[i]);
    }
    return sign * values[9][9] / sqrt(dot(weights, weights));
  }

  std::array<std::array<Doubles, 9>, 10> points_;
  std::array<Doubles, kStations> determinants_;
  /// The last interval that has been searched.
  Doubles done_ = -1;
};

struct SharedFocal : Epipolar<> {
  static constexpr int kParameters = 22;
  static constexpr int kSampleSize = 6;
  static constexpr int kFreedoms = 6;
  using Solver = double;

  template <class T>
  static HWY_INLINE RayPair<T> rays(const Row<T>& row, T focal) {
    return {{row[0], row[1], focal}, {row[2], row[3], focal}};
  }

  template <class T>
  HWY_INLINE auto ruled_out(const T* pose, const Row<T>& row) const {
    return Depths<T>(pose + 9, {pose[18], pose[19], pose[20]}, rays(row, pose[21]), setup.slack)
        .behind();
  }

  HWY_INLINE void solve(const std::array<Row<Doubles>, 6>& sample, Solutions<double>& out) const {
    SixPoint solver(rays_of(sample));
    std::array<Doubles, 9> e;
    Doubles focal = 1;
    for (Mask<double> found = solver.next(e, focal); found.any(); found = solver.next(e, focal)) {
      std::array<RayPair<Doubles>, 6> calibrated;
      for (int i = 0; i < 6; ++i) calibrated[i] = rays(sample[i], focal);
      for_each_pose(e, calibrated, setup.slack, found,
                    [&](Mask<double> valid, const auto& pose) HWY_ATTR {
                      std::array<Doubles, kParameters> model;
                      std::ranges::copy(pose, model.begin());
                      std::ranges::copy(stretched(pose.data(), focal, focal), model.begin());
                      model.back() = focal;
                      out.add(valid, model);
                    });
    }
  }

  Manifold manifold(ParametersView origin) const {
    return
        [pose = essential_manifold(origin), start = origin.back()](const Step& step, double* out) {
          pose(step, out);
          const double focal = out[21] = start * std::exp(step[5]);
          std::ranges::copy(stretched(out, focal, focal), out);
        };
  }
};

/// Two rays make the same angle in both views, which is a cubic in the squared focal length (Brown,
/// Hartley and Nistér 2007).
struct FocalRotation : Transfer<9> {
  static constexpr int kParameters = 19;
  static constexpr int kSampleSize = 2;
  static constexpr int kFreedoms = 4;
  using Solver = double;

  HWY_INLINE void solve(const std::array<Row<Doubles>, 2>& sample, Solutions<double>& out) const {
    const auto& [p, q] = sample;
    // The product of two rays of a side, as a polynomial.
    const auto times = [](const Row<Doubles>& u, const Row<Doubles>& v, int x) HWY_ATTR {
      return std::array<Doubles, 2>{u[x] * v[x] + u[x + 1] * v[x + 1], 1};
    };
    std::array<std::array<Doubles, 5>, 2> sides;
    for (const int x : {0, 2}) {
      sides[x / 2] = multiply(multiply(times(p, q, x), times(p, q, x)),
                              multiply(times(p, p, 2 - x), times(q, q, 2 - x)));
    }
    const auto gap = add_scaled(sides[0], Doubles(-1), sides[1]);
    RealRoots<double, 3> roots({gap[0], gap[1], gap[2], gap[3]});
    Doubles squared = 0;
    for (Mask<double> found = roots.next(squared); found.any(); found = roots.next(squared)) {
      const Doubles f = sqrt(squared);  // NaN for a negative root, which drops it.
      const auto r = rotation_between<Doubles>({p[0], p[1], f}, {q[0], q[1], f}, {p[2], p[3], f},
                                               {q[2], q[3], f});
      std::array<Doubles, kParameters> model;
      std::ranges::copy(stretched(r.data(), 1 / f, f), model.begin());
      std::ranges::copy(r, model.begin() + 9);
      model.back() = f;
      out.add(found, model);
    }
  }

  Manifold manifold(ParametersView origin) const {
    return [turn = rotation_manifold(origin.subspan(9)), start = origin.back()](const Step& step,
                                                                                double* out) {
      turn(step, out + 9);
      const double focal = out[18] = start * std::exp(step[3]);
      std::ranges::copy(stretched(out + 9, 1 / focal, focal), out);
    };
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(shared_focal_model, EssentialSetup, make_problem<SharedFocal>)
TIEPOINT_EXPORT_MODEL(focal_rotation_model, TransferSetup, make_problem<FocalRotation>)
