// Turns a small struct that describes a model into a `Problem` whose loops run in vectors.

#if defined(TIEPOINT_MODELS_PROBLEM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIEPOINT_MODELS_PROBLEM_INL_H
#undef TIEPOINT_MODELS_PROBLEM_INL_H
#else
#define TIEPOINT_MODELS_PROBLEM_INL_H
#endif

#include <algorithm>
#include <concepts>
#include <limits>
#include <memory>

#include "tiepoint/core/lanes-inl.h"
#include "tiepoint/ransac/problem.h"
#include "tiepoint/refine/least_squares.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// Where a solver puts its models, one to a lane.
template <class Scalar>
class Solutions {
 public:
  explicit Solutions(std::vector<double>& models) : models_(models) {}

  template <std::size_t N>
  HWY_INLINE void add(Mask<Scalar> valid, const std::array<Lanes<Scalar>, N>& model) {
    constexpr int kLanes = Lanes<Scalar>::kCount;
    valid = valid & (dot(model, model) < std::numeric_limits<Scalar>::infinity());
    if (!valid.any()) return;
    Scalar keep[kLanes];
    Scalar values[N][kLanes];
    only(valid, 1).store(keep);
    for (std::size_t i = 0; i < N; ++i) model[i].store(values[i]);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (keep[lane] == 0) continue;
      double one[N];
      for (std::size_t i = 0; i < N; ++i) one[i] = values[i][lane];
      models_.insert(models_.end(), one, one + N);
    }
  }

 private:
  std::vector<double>& models_;
};

template <class M, class T>
using RowOf = std::array<T, M::kColumnsA + M::kColumnsB>;

template <class M>
using SampleOf = std::array<RowOf<M, Lanes<typename M::Solver>>, M::kSampleSize>;

/// What a model must offer. Its formulas are templates, for a double, a vector of rows or a jet.
///
/// - `residual(parameters, row)`: its components. NaN or infinity rules the row out.
/// - `jacobian(parameters, row)`: of each component, with respect to the leading parameters.
/// - `solve(sample, solutions)`: adds the models through a sample, one sample to a lane, in lanes
///   of `Solver` (float or double).
/// - `chart(parameters)`, only where a step is not simply added to the parameters: see `Chart`.
/// - `ruled_out(parameters, row)`, optional: rows that are no inliers whatever their residual.
///   Screening and refits skip this test.
/// - `depends(component, parameter)`, optional: false where the Jacobian is always zero.
template <class M>
concept Model = requires(const M model, const double* parameters, RowOf<M, double> row,
                         SampleOf<M> sample, Solutions<typename M::Solver> solutions) {
  requires M::kFreedoms <= std::min(M::kParameters, kMostFreedoms);
  { model.residual(parameters, row)[0] } -> std::convertible_to<double>;
  { model.jacobian(parameters, row)[0][0] } -> std::convertible_to<double>;
  model.solve(sample, solutions);
};

template <Model M>
class VectorProblem final : public Problem {
 public:
  VectorProblem(const Dataset& data, M model)
      : Problem(data, {M::kParameters, M::kSampleSize, kDimensions, M::kFreedoms}), model_(model) {}

  void solve(std::span<const int> samples, std::vector<double>& models) const override {
    using Scalar = typename M::Solver;
    Solutions<Scalar> solutions(models);
    for (int first = 0; first < kBatch; first += Lanes<Scalar>::kCount) {
      SampleOf<M> sample;
      for (int member = 0; member < M::kSampleSize; ++member) {
        for (int index = 0; index < kColumns; ++index) {
          sample[member][index] = gather<Scalar>(&samples[member * kBatch + first], index);
        }
      }
      model_.solve(sample, solutions);
    }
  }

  int count_within(ParametersView model, double threshold, int begin, int end) const override {
    const auto parameters = broadcast<float>(model);
    const StoredRows rows(data(), end, 0);
    const Floats limit = threshold * threshold;
    int count = 0;
    for (int row = begin; row < end; row += Floats::kCount) {
      const auto residual = model_.residual(parameters.data(), rows.load(row));
      count += (dot(residual, residual) <= limit).count();
    }
    return count;
  }

  void squared_residuals(ParametersView model, std::span<float> out, int shift) const override {
    const auto parameters = broadcast<float>(model);
    const StoredRows rows(data(), static_cast<int>(out.size()), shift);
    const M local = model_;  // The stores below could alias a member.
    for (int row = 0; row < rows.count; row += Floats::kCount) {
      squared_distance(local, parameters.data(), rows.load(row)).store(&out[row]);
    }
  }

  void refit(Parameters& model, Loss loss, int rows, int steps) const override {
    descend(model, loss, StoredRows(data(), rows, 0), steps, 2e-4);
  }

  void polish(Parameters& model, Loss loss, int steps) const override {
    descend(model, loss, InputRows(data()), steps, 1e-6);
  }

  void measure(ParametersView model, double unit, std::span<double> out) const override {
    const auto parameters = broadcast<double>(model);
    const InputRows rows(data());
    const M local = model_;
    for (int row = 0; row < rows.count; row += Doubles::kCount) {
      const Doubles distance =
          sqrt(squared_distance(local, parameters.data(), rows.load(row))) * unit;
      const Doubles value = select(distance < kInfinity, distance, kInfinity);
      if (row + Doubles::kCount <= rows.count) {
        value.store(&out[row]);
      } else {
        double last[Doubles::kCount];
        value.store(last);
        std::copy_n(last, rows.count - row, &out[row]);
      }
    }
  }

 private:
  using Floats = Lanes<float>;
  using Doubles = Lanes<double>;
  using Jacobian = decltype(std::declval<M>().jacobian(std::declval<const double*>(),
                                                       std::declval<RowOf<M, double>>()));
  static constexpr int kColumns = M::kColumnsA + M::kColumnsB;
  static constexpr int kDimensions = std::tuple_size_v<Jacobian>;
  static constexpr int kVariables = std::tuple_size_v<typename Jacobian::value_type>;
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  /// The dataset's float columns.
  struct StoredRows {
    using Scalar = float;

    StoredRows(const Dataset& data, int rows, int shift) : count(rows), weights(data.weights()) {
      for (int index = 0; index < kColumns; ++index) {
        columns[index] = data.column(index) + (index < M::kColumnsA ? 0 : shift);
      }
    }

    HWY_INLINE RowOf<M, Floats> load(int row) const {
      RowOf<M, Floats> values;
      for (int index = 0; index < kColumns; ++index) {
        values[index] = Floats::load(columns[index] + row);
      }
      return values;
    }
    HWY_INLINE Floats weight(int row) const { return Floats::load(weights + row); }

    int count;
    const float* weights;
    std::array<const float*, kColumns> columns;
  };

  /// The caller's arrays, normalised as they are read.
  struct InputRows {
    using Scalar = double;

    explicit InputRows(const Dataset& data)
        : count(data.input_rows()), a(data.a().values), b(data.b().values) {
      for (int index = 0; index < kColumns; ++index) {
        const bool first = index < M::kColumnsA;
        centre[index] = first ? data.a().centre[index] : data.b().centre[index - M::kColumnsA];
        scale[index] = first ? data.a().scale : data.b().scale;
      }
    }

    HWY_INLINE RowOf<M, Doubles> load(int row) const {
      RowOf<M, Doubles> values;
      load_side<M::kColumnsA>(a, row, values.data());
      if constexpr (M::kColumnsB > 0) load_side<M::kColumnsB>(b, row, &values[M::kColumnsA]);
      for (int i = 0; i < kColumns; ++i) values[i] = (values[i] - centre[i]) * scale[i];
      return values;
    }
    HWY_INLINE Doubles weight(int /*row*/) const { return 1; }

    template <int N>
    HWY_INLINE void load_side(const double* side, int row, Doubles* to) const {
      static_assert(N <= 3, "a side has at most three columns");
      const double* from = side + std::ptrdiff_t{row} * N;
      double last[N * Doubles::kCount];
      if (HWY_UNLIKELY(row + Doubles::kCount > count)) {
        std::ranges::fill(last, std::numeric_limits<double>::quiet_NaN());
        std::copy_n(from, (count - row) * N, last);
        from = last;
      }
      if constexpr (N == 1) to[0] = Doubles::load(from);
      if constexpr (N == 2) hn::LoadInterleaved2(Doubles::Tag(), from, to[0].raw, to[1].raw);
      if constexpr (N == 3) {
        hn::LoadInterleaved3(Doubles::Tag(), from, to[0].raw, to[1].raw, to[2].raw);
      }
    }

    int count;
    const double* a;
    const double* b;
    std::array<double, kColumns> centre;
    std::array<double, kColumns> scale;
  };

  template <class Scalar>
  static HWY_INLINE std::array<Lanes<Scalar>, M::kParameters> broadcast(ParametersView model) {
    std::array<Lanes<Scalar>, M::kParameters> parameters;
#pragma GCC unroll 32
    for (int i = 0; i < M::kParameters; ++i) parameters[i] = model[i];
    return parameters;
  }

  template <class T>
  static HWY_INLINE T squared_distance(const M& model, const T* parameters,
                                       const RowOf<M, T>& row) {
    const auto residual = model.residual(parameters, row);
    if constexpr (requires { model.ruled_out(parameters, row); }) {
      return select(model.ruled_out(parameters, row), kInfinity, dot(residual, residual));
    }
    return dot(residual, residual);
  }

  template <class Scalar>
  HWY_INLINE Lanes<Scalar> gather(const int* rows, int index) const {
    if constexpr (std::is_same_v<Scalar, float>) {
      const hn::ScalableTag<int> integers;
      return hn::GatherIndex(Floats::Tag(), data().column(index), hn::LoadU(integers, rows));
    } else {
      double values[Doubles::kCount];
      for (int lane = 0; lane < Doubles::kCount; ++lane) {
        values[lane] = data().exact(rows[lane], index);
      }
      return Doubles::load(values);
    }
  }

  static constexpr bool depends([[maybe_unused]] int component, [[maybe_unused]] int parameter) {
    if constexpr (requires { M::depends(0, 0); }) return M::depends(component, parameter);
    return true;
  }

  template <class Rows>
  void descend(Parameters& model, Loss loss, const Rows& rows, int steps, double tolerance) const {
    const auto sum = [this, loss, &rows](ParametersView at, bool cost_only, NormalEquations& sums) {
      linearize(at, loss, rows, cost_only, sums);
    };
    Objective objective{kVariables, M::kFreedoms, {}, std::cref(sum)};
    if constexpr (requires { model_.chart(model); }) objective.chart = model_.chart(model);
    minimize(objective, model, steps, tolerance);
  }

  /// The rows of a run that lie inside a loss's cutoff, side by side. Only they have a gradient.
  template <class Scalar>
  struct PackedRows {
    using T = Lanes<Scalar>;
    static constexpr int kCapacity = 256;

    HWY_INLINE void add(Mask<Scalar> inside, const RowOf<M, T>& row, T weight) {
      for (int index = 0; index < kColumns; ++index)
        packed(inside, row[index]).store(&columns[index][count]);
      packed(inside, weight).store(&weights[count]);
      count += inside.count();
    }

    /// Fills the last vector with copies of the first row that have no weight.
    HWY_INLINE void pad() {
      if (count == 0) return;
      for (auto& column : columns) T(column[0]).store(&column[count]);
      T(0.0).store(&weights[count]);
    }

    HWY_INLINE RowOf<M, T> load(int row) const {
      RowOf<M, T> values;
      for (int index = 0; index < kColumns; ++index) values[index] = T::load(&columns[index][row]);
      return values;
    }

    int count = 0;
    Scalar columns[kColumns][kCapacity + T::kCount];
    Scalar weights[kCapacity + T::kCount];
  };

  /// JᵀWr and the lower triangle of JᵀWJ, lane by lane.
  template <class T>
  struct Products {
    HWY_INLINE Products() {
#pragma GCC unroll 12
      for (int i = 0; i < kVariables; ++i) {
        gradient[i] = 0;
#pragma GCC unroll 12
        for (int j = 0; j <= i; ++j) hessian[i][j] = 0;
      }
    }

    HWY_INLINE void add(T weight, const auto& residual, const auto& jacobian) {
#pragma GCC unroll 12
      for (int i = 0; i < kVariables; ++i) {
#pragma GCC unroll 3
        for (int c = 0; c < kDimensions; ++c) {
          if (!depends(c, i)) continue;
          const T weighted = weight * jacobian[c][i];
          gradient[i] += weighted * residual[c];
#pragma GCC unroll 12
          for (int j = 0; j <= i; ++j) {
            if (depends(c, j)) hessian[i][j] += weighted * jacobian[c][j];
          }
        }
      }
    }

    HWY_INLINE void write(double curvature, NormalEquations& sums) const {
#pragma GCC unroll 12
      for (int i = 0; i < kVariables; ++i) {
        sums.gradient[i] = gradient[i].sum();
#pragma GCC unroll 12
        for (int j = 0; j <= i; ++j) {
          sums.hessian[i][j] = sums.hessian[j][i] = curvature * hessian[i][j].sum();
        }
      }
    }

    T gradient[kVariables];
    T hessian[kVariables][kVariables];
  };

  template <class Rows>
  HWY_NOINLINE void linearize(ParametersView model, Loss loss, const Rows rows, bool cost_only,
                              NormalEquations& sums) const {
    using Scalar = typename Rows::Scalar;
    using T = Lanes<Scalar>;
    const auto parameters = broadcast<Scalar>(model);
    const M local = model_;
    const T limit = loss.cutoff * loss.cutoff;
    const T per_scale = 1 / (loss.scale * loss.scale);
    T cost = 0;
    T total_weight = 0;
    T total_damping = 0;
    Products<T> products;
    for (int first = 0; first < rows.count; first += PackedRows<Scalar>::kCapacity) {
      PackedRows<Scalar> kept;
      const int end = first + std::min(PackedRows<Scalar>::kCapacity, rows.count - first);
      for (int row = first; row < end; row += T::kCount) {
        const auto values = rows.load(row);
        const auto residual = local.residual(parameters.data(), values);
        const T distance = dot(residual, residual);
        const auto inside = distance < limit;
        const T squared = select(inside, distance, limit);
        const T damping = 1 / (1 + squared * per_scale);
        const T vote = rows.weight(row) * damping;
        cost += vote * squared;
        if (cost_only) continue;
        const T weight = only(inside, vote * damping);
        total_weight += weight;
        total_damping += weight * damping;
        kept.add(inside, values, weight);
      }
      kept.pad();
      for (int row = 0; row < kept.count; row += T::kCount) {
        const auto values = kept.load(row);
        products.add(T::load(&kept.weights[row]), local.residual(parameters.data(), values),
                     local.jacobian(parameters.data(), values));
      }
    }
    sums.cost = cost.sum();
    if (cost_only) return;
    // Reweighting overstates the curvature of a robust loss and so creeps. Scaling the Hessian to
    // the mean true curvature gives steps close to Newton's.
    const double flattening = 1 - total_damping.sum() / std::max<double>(total_weight.sum(), 1e-30);
    products.write(std::max(0.6, 1 - 4 * flattening / kDimensions), sums);
  }

  M model_;
};

template <Model M>
std::unique_ptr<Problem> make_problem(const Dataset& data, M model) {
  return std::make_unique<VectorProblem<M>>(data, model);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
