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

#include "tiepoint/models/linearize-inl.h"
#include "tiepoint/ransac/problem.h"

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
      : Problem(data, {M::kParameters, M::kSampleSize, kDimensions<M>, M::kFreedoms}),
        model_(model) {}

  void solve(std::span<const int> samples, std::vector<double>& models) const override {
    using Scalar = typename M::Solver;
    Solutions<Scalar> solutions(models);
    for (int first = 0; first < kBatch; first += Lanes<Scalar>::kCount) {
      SampleOf<M> sample;
      for (int member = 0; member < M::kSampleSize; ++member) {
        for (int index = 0; index < kColumns<M>; ++index) {
          sample[member][index] = gather<Scalar>(&samples[member * kBatch + first], index);
        }
      }
      model_.solve(sample, solutions);
    }
  }

  int count_within(ParametersView model, double threshold, int begin, int end) const override {
    const auto parameters = broadcast<M, float>(model);
    const StoredRows<M> rows(data(), end, 0);
    const Floats limit = threshold * threshold;
    int count = 0;
    for (int row = begin; row < end; row += Floats::kCount) {
      const auto residual = model_.residual(parameters.data(), rows.load(row));
      count += (dot(residual, residual) <= limit).count();
    }
    return count;
  }

  void squared_residuals(ParametersView model, std::span<float> out, int shift) const override {
    const auto parameters = broadcast<M, float>(model);
    const StoredRows<M> rows(data(), static_cast<int>(out.size()), shift);
    const M local = model_;  // The stores below could alias a member.
    for (int row = 0; row < rows.count; row += Floats::kCount) {
      squared_distance(local, parameters.data(), rows.load(row)).store(&out[row]);
    }
  }

  void refit(Parameters& model, Loss loss, int rows, int steps) const override {
    descend(model, loss, StoredRows<M>(data(), rows, 0), steps, 2e-4);
  }

  void polish(Parameters& model, Loss loss, int steps) const override {
    descend(model, loss, InputRows<M>(data()), steps, 1e-14);
  }

  void measure(ParametersView model, double unit, std::span<double> out) const override {
    const auto parameters = broadcast<M, double>(model);
    const InputRows<M> rows(data());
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
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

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

  template <class Rows>
  void descend(Parameters& model, Loss loss, const Rows& rows, int steps, double tolerance) const {
    const auto sum = [this, loss, &rows](ParametersView at, bool cost_only, NormalEquations& sums) {
      linearize(model_, at, loss, rows, cost_only, sums);
    };
    Objective objective{kVariables<M>, M::kFreedoms, {}, std::cref(sum)};
    if constexpr (requires { model_.chart(model); }) objective.chart = model_.chart(model);
    minimize(objective, model, steps, tolerance);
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
