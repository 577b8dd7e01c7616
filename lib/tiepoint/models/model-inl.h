// Turns a small struct that describes a model into a `Problem` whose loops run in vectors. A
// model's file defines HWY_TARGET_INCLUDE as its own path and includes this first, which has
// Highway compile that file again for each kind of CPU.

#include <hwy/foreach_target.h>

#include <algorithm>
#include <concepts>
#include <limits>
#include <memory>

#include "tiepoint/models/linearize-inl.h"
#include "tiepoint/models/models.h"
#include "tiepoint/models/sightings-inl.h"
#include "tiepoint/models/solvers-inl.h"

/// Defines `ProblemFactory name(const Setup&)`, which calls `make(data, setup)` as it was compiled
/// for the CPU.
#define TIEPOINT_EXPORT_MODEL(name, Setup, make)                                  \
  namespace tiepoint::HWY_NAMESPACE {                                             \
  std::unique_ptr<Problem> make_##name(const Dataset& data, const Setup& setup) { \
    return make(data, setup);                                                     \
  }                                                                               \
  }                                                                               \
  TIEPOINT_DISPATCH_MODEL(name, Setup)

#undef TIEPOINT_DISPATCH_MODEL
#if HWY_ONCE
#define TIEPOINT_DISPATCH_MODEL(name, Setup)                                                     \
  namespace tiepoint {                                                                           \
  HWY_EXPORT(make_##name);                                                                       \
  ProblemFactory name(const Setup& setup) {                                                      \
    return                                                                                       \
        [setup](const Dataset& data) { return HWY_DYNAMIC_DISPATCH(make_##name)(data, setup); }; \
  }                                                                                              \
  }
#else
#define TIEPOINT_DISPATCH_MODEL(name, Setup)
#endif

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
/// - `kColumnsA`, `kColumnsB`, `kSampleSize`, `kParameters` and `kFreedoms`, which `freedoms()` may
///   lower. The Jacobian covers the first `kVariables` parameters.
/// - `setup`, a member that holds whatever its formulas need beside the parameters.
/// - `residual(parameters, row)`: its components. NaN or infinity rules the row out.
/// - `solve(sample, solutions)`: adds the models through a sample, one sample to a lane, in lanes
///   of `Solver` (float or double).
/// - `manifold(parameters)`, only where a step is not simply added to the parameters.
/// - `ruled_out(parameters, row)`, optional: rows that are no inliers whatever their residual. The
///   bail-out test and refits skip it.
/// - `jacobian(parameters, row)`, optional, where jets are too slow; and with it
///   `depends(component, parameter)`, which is false where it is always zero.
template <class M>
concept Model = requires(const M model, const double* parameters, RowOf<M, double> row,
                         SampleOf<M> sample, Solutions<typename M::Solver> solutions) {
  requires M::kVariables <= std::min(M::kParameters, kMostVariables);
  requires M::kFreedoms <= std::min(M::kVariables, kMostFreedoms);
  { model.residual(parameters, row)[0] } -> std::convertible_to<double>;
  model.solve(sample, solutions);
};

template <Model M>
class VectorProblem final : public LeastSquaresProblem {
 public:
  VectorProblem(const Dataset& data, M model)
      : LeastSquaresProblem(data, {M::kParameters, M::kSampleSize, kDimensions<M>, freedoms(model)},
                            M::kVariables),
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

  Manifold manifold([[maybe_unused]] ParametersView origin) const override {
    if constexpr (requires { model_.manifold(origin); }) return model_.manifold(origin);
    return {};
  }

  void linearize(ParametersView model, Loss loss, SummedRows rows, bool cost_only,
                 NormalEquations& sums) const override {
    if (rows.extent) {
      sum_rows(model_, model, loss, InputRows<M>(data(), *rows.extent), cost_only, sums);
    } else {
      sum_rows(model_, model, loss, StoredRows<M>(data(), rows.count, 0), cost_only, sums);
    }
  }

  std::vector<double> measure(ParametersView model, Extent extent, double unit) const override {
    const auto parameters = broadcast<M, double>(model);
    const InputRows<M> rows(data(), extent);
    std::vector<double> out(rows.count + Doubles::kCount);
    const M local = model_;
    for (int row = 0; row < rows.count; row += Doubles::kCount) {
      const Doubles distance =
          sqrt(squared_distance(local, parameters.data(), rows.load(row))) * unit;
      select(distance < kInfinity, distance, kInfinity).store(&out[row]);
    }
    out.resize(rows.count);
    for (int row = 0; row < rows.count && extent == Extent::input && skipped() > 0; ++row) {
      if (!data().finite(row)) out[row] = NAN;
    }
    return out;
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

  static int freedoms([[maybe_unused]] const M& model) {
    if constexpr (requires { model.freedoms(); }) return model.freedoms();
    return M::kFreedoms;
  }

  M model_;
};

template <Model M>
std::unique_ptr<Problem> make_problem(const Dataset& data, const decltype(M::setup)& setup) {
  M model{};
  model.setup = setup;
  return std::make_unique<VectorProblem<M>>(data, model);
}

/// For a model of rays, whichever suits the lens that the dataset was seen through.
template <template <class> class M>
std::unique_ptr<Problem> make_problem_on_rays(const Dataset& data,
                                              const decltype(M<Pinhole>::setup)& setup) {
  return (data.b().wide ? make_problem<M<WideLens>> : make_problem<M<Pinhole>>)(data, setup);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
