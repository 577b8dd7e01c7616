// The relative pose of calibrated cameras, by the five-point algorithm (Nistér 2004).

#define HWY_TARGET_INCLUDE "tiepoint/models/essential.cpp"
#include "tiepoint/models/model-inl.h"

#include "tiepoint/models/epipolar-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// E = xX + yY + zZ + W must meet ten cubic constraints. Eliminating x and y from them leaves a
/// polynomial of degree ten in z.
class FivePoint {
 public:
  using T = Lanes<double>;

  explicit HWY_INLINE FivePoint(const std::array<RayPair<T>, 5>& sample)
      : basis_(epipolar_null_space(sample)), roots_(eliminate()) {}

  /// Finds the next matrix, row-major, in the lanes that have one, and returns those lanes.
  HWY_INLINE Mask<double> next(std::array<T, 9>& essential) {
    T z = 0;
    const Mask<double> found = roots_.next(z);
    std::array<Vector3<T>, 3> rows;
    for (int i = 0; i < 3; ++i) {
      rows[i] = {evaluate(of_x_[i], z), evaluate(of_y_[i], z), evaluate(of_one_[i], z)};
    }
    const Vector3<T> xy1 = null_vector(rows);
    for (int i = 0; i < 9; ++i) {
      essential[i] = xy1[0] * basis_[0][i] + xy1[1] * basis_[1][i] +
                     xy1[2] * (z * basis_[2][i] + basis_[3][i]);
    }
    return found;
  }

 private:
  // Monomials are x, y, z, 1; then x², xy, xz, x, y², yz, y, z², z, 1; then, in Nistér's order,
  // x³, y³, x²y, xy², x²z, x², y²z, y², xyz, xy, xz², xz, x, yz², yz, y, z³, z², z, 1.
  using Linear = std::array<T, 4>;
  using Quadratic = std::array<T, 10>;
  using Cubic = std::array<T, 20>;
  static constexpr int kQuadraticTerm[4][4] = {
      {0, 1, 2, 3}, {1, 4, 5, 6}, {2, 5, 7, 8}, {3, 6, 8, 9}};
  static constexpr int kCubicTerm[10][4] = {
      {0, 2, 4, 5},   {2, 3, 8, 9},   {4, 8, 10, 11},   {5, 9, 11, 12},   {3, 1, 6, 7},
      {8, 6, 13, 14}, {9, 7, 14, 15}, {10, 13, 16, 17}, {11, 14, 17, 18}, {12, 15, 18, 19}};

  template <std::size_t Terms, std::size_t N>
  static HWY_INLINE std::array<T, Terms> dot_product(const std::array<std::array<T, N>, 3>& p,
                                                     const std::array<Linear, 3>& q,
                                                     const int (&term)[N][4]) {
    std::array<T, Terms> sum;
#pragma GCC unroll 20
    for (std::size_t i = 0; i < Terms; ++i) sum[i] = 0;
#pragma GCC unroll 3
    for (int k = 0; k < 3; ++k) {
#pragma GCC unroll 10
      for (std::size_t i = 0; i < N; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) sum[term[i][j]] += p[k][i] * q[k][j];
      }
    }
    return sum;
  }

  /// The coefficients of 2EEᵀE − tr(EEᵀ)E = 0 and det E = 0, a column to a monomial.
  HWY_INLINE std::array<std::array<T, 10>, 20> constraints() const {
    std::array<std::array<Linear, 3>, 3> rows;
    std::array<std::array<Linear, 3>, 3> columns;
    for (int i = 0; i < 9; ++i) {
      rows[i / 3][i % 3] = {basis_[0][i], basis_[1][i], basis_[2][i], basis_[3][i]};
      columns[i % 3][i / 3] = rows[i / 3][i % 3];
    }
    std::array<std::array<Quadratic, 3>, 4> factors;  // EEᵀ − ½ tr(EEᵀ) I, then three cofactors.
#pragma GCC unroll 1
    for (int i = 0; i < 3; ++i) {
#pragma GCC unroll 1
      for (int j = 0; j <= i; ++j) {
        factors[i][j] = factors[j][i] = dot_product<10>(rows[i], rows[j], kQuadraticTerm);
      }
      const int next = (i + 1) % 3;
      const int last = (i + 2) % 3;
      factors[3][i] = dot_product<10, 4>(
          {columns[1][next], columns[1][last], {0, 0, 0, 0}},
          {columns[2][last], scaled(columns[2][next], T(-1)), {0, 0, 0, 0}}, kQuadraticTerm);
    }
    for (int term = 0; term < 10; ++term) {
      const T half_trace = 0.5 * (factors[0][0][term] + factors[1][1][term] + factors[2][2][term]);
      for (int i = 0; i < 3; ++i) factors[i][i][term] -= half_trace;
    }
    std::array<std::array<T, 10>, 20> matrix;
#pragma GCC unroll 1
    for (int i = 0; i < 10; ++i) {
      const Cubic equation = dot_product<20>(factors[i / 3], columns[i % 3], kCubicTerm);
      for (int term = 0; term < 20; ++term) matrix[term][i] = equation[term];
    }
    return matrix;
  }

  HWY_INLINE std::array<T, 11> eliminate() {
    auto matrix = constraints();
    const auto diagonal = triangularize<10>(matrix);
#pragma GCC unroll 6
    for (int row = 9; row >= 4; --row) {
      const T inverse = 1 / diagonal[row];
#pragma GCC unroll 1
      for (int term = 10; term < 20; ++term) {
        for (int k = row + 1; k < 10; ++k) matrix[term][row] -= matrix[k][row] * matrix[term][k];
        matrix[term][row] = matrix[term][row] * inverse;
      }
    }
    // The rows for x²z, y²z and xyz, less z times those for x², y² and xy, are linear in x and y.
    const auto& m = matrix;
    for (int i = 0; i < 3; ++i) {
      const int e = 4 + 2 * i;
      const int f = e + 1;
      of_x_[i] = {m[12][e], m[11][e] - m[12][f], m[10][e] - m[11][f], -m[10][f]};
      of_y_[i] = {m[15][e], m[14][e] - m[15][f], m[13][e] - m[14][f], -m[13][f]};
      of_one_[i] = {m[19][e], m[18][e] - m[19][f], m[17][e] - m[18][f], m[16][e] - m[17][f],
                    -m[16][f]};
    }
    std::array<T, 11> determinant;
    for (T& coefficient : determinant) coefficient = 0;
#pragma GCC unroll 1
    for (int i = 0; i < 3; ++i) {
      const int next = (i + 1) % 3;
      const int last = (i + 2) % 3;
      const auto minor =
          add_scaled(multiply(of_x_[next], of_y_[last]), T(-1), multiply(of_x_[last], of_y_[next]));
      determinant = add_scaled(determinant, T(1), multiply(minor, of_one_[i]));
    }
    return determinant;
  }

  std::array<std::array<T, 9>, 4> basis_;
  std::array<std::array<T, 4>, 3> of_x_;
  std::array<std::array<T, 4>, 3> of_y_;
  std::array<std::array<T, 5>, 3> of_one_;
  RealRoots<double, 10> roots_;
};

/// One copy serves both kinds of lens.
HWY_NOINLINE void solve_five_point(const std::array<RayPair<Lanes<double>>, 5>& sample,
                                   double slack, Solutions<double>& out) {
  FivePoint solver(sample);
  std::array<Lanes<double>, 9> e;
  for (Mask<double> found = solver.next(e); found.any(); found = solver.next(e)) {
    for_each_pose(e, sample, slack, found,
                  [&](Mask<double> valid, const auto& pose) HWY_ATTR { out.add(valid, pose); });
  }
}

template <class Sight>
struct Essential : Epipolar<Sight> {
  static constexpr int kParameters = 21;
  static constexpr int kSampleSize = 5;
  static constexpr int kFreedoms = 5;
  using Solver = double;
  template <class T>
  using Row = std::array<T, 2 * Sight::kColumns>;

  template <class T>
  HWY_INLINE auto ruled_out(const T* pose, const Row<T>& row) const {
    return Depths<T>(pose + 9, {pose[18], pose[19], pose[20]}, {this->ray_a(row), this->ray_b(row)},
                     this->setup.slack)
        .behind();
  }

  HWY_INLINE void solve(const std::array<Row<Lanes<double>>, 5>& sample,
                        Solutions<double>& out) const {
    solve_five_point(this->rays_of(sample), this->setup.slack, out);
  }

  Manifold manifold(ParametersView origin) const { return essential_manifold(origin); }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TIEPOINT_EXPORT_MODEL(essential_model, EssentialSetup, make_problem_on_rays<Essential>)
