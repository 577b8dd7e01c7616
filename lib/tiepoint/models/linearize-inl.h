// The normal equations of a robust loss, summed in vectors.

#include "tiepoint/core/jet-inl.h"
#include "tiepoint/models/rows-inl.h"
#include "tiepoint/refine/least_squares.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// The components of a residual.
template <class M>
constexpr int kDimensions = std::tuple_size_v<decltype(std::declval<M>().residual(
    std::declval<const double*>(), std::declval<RowOf<M, double>>()))>;

/// The model's own Jacobian or, if it has none, the one that jets give.
template <class M, class S>
HWY_INLINE auto jacobian_of(const M& model, const Lanes<S>* parameters,
                            const RowOf<M, Lanes<S>>& row) {
  if constexpr (requires { model.jacobian(parameters, row); }) {
    return model.jacobian(parameters, row);
  } else {
    using T = Jet<S, M::kVariables>;
    std::array<T, M::kParameters> variables;
#pragma GCC unroll 32
    for (int i = 0; i < M::kParameters; ++i) {
      variables[i] = parameters[i];
      if (i < M::kVariables) variables[i].slopes[i] = 1;
    }
    RowOf<M, T> constants;
    for (int i = 0; i < kColumns<M>; ++i) constants[i] = row[i];
    const auto residual = model.residual(variables.data(), constants);
    std::array<decltype(T::slopes), kDimensions<M>> slopes;
    for (int c = 0; c < kDimensions<M>; ++c) slopes[c] = residual[c].slopes;
    return slopes;
  }
}

/// JᵀWr and the lower triangle of JᵀWJ, lane by lane.
template <class M, class T>
struct Products {
  HWY_INLINE Products() {
#pragma GCC unroll 12
    for (int i = 0; i < M::kVariables; ++i) {
      gradient[i] = 0;
#pragma GCC unroll 12
      for (int j = 0; j <= i; ++j) hessian[i][j] = 0;
    }
  }

  HWY_INLINE void add(T weight, const auto& residual, const auto& jacobian) {
#pragma GCC unroll 12
    for (int i = 0; i < M::kVariables; ++i) {
#pragma GCC unroll 3
      for (int c = 0; c < kDimensions<M>; ++c) {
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
    for (int i = 0; i < M::kVariables; ++i) {
      sums.gradient[i] = gradient[i].sum();
#pragma GCC unroll 12
      for (int j = 0; j <= i; ++j) {
        sums.hessian[i][j] = sums.hessian[j][i] = curvature * hessian[i][j].sum();
      }
    }
  }

  static constexpr bool depends([[maybe_unused]] int component, [[maybe_unused]] int parameter) {
    if constexpr (requires { M::depends(0, 0); }) return M::depends(component, parameter);
    return true;
  }

  T gradient[M::kVariables];
  T hessian[M::kVariables][M::kVariables];
};

/// Only the rows inside the loss's cutoff have a gradient, so they are packed before it is formed.
template <class M, class Rows>
HWY_NOINLINE void sum_rows(const M model, ParametersView at, Loss loss, const Rows rows,
                           bool cost_only, NormalEquations& sums) {
  using Scalar = typename Rows::Scalar;
  using T = Lanes<Scalar>;
  const auto parameters = broadcast<M, Scalar>(at);
  const T limit = loss.cutoff * loss.cutoff;
  const T per_scale = 1 / (loss.scale * loss.scale);
  T cost = 0;
  T total_weight = 0;
  T total_damping = 0;
  Products<M, T> products;
  for (int first = 0; first < rows.count; first += PackedRows<M, Scalar>::kCapacity) {
    PackedRows<M, Scalar> kept;
    const int end = first + std::min(PackedRows<M, Scalar>::kCapacity, rows.count - first);
    for (int row = first; row < end; row += T::kCount) {
      const auto values = rows.load(row);
      const auto residual = model.residual(parameters.data(), values);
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
      products.add(T::load(&kept.weights[row]), model.residual(parameters.data(), values),
                   jacobian_of(model, parameters.data(), values));
    }
  }
  sums.cost = cost.sum();
  if (cost_only) return;
  // Reweighting overstates the curvature of a robust loss and so creeps. Scaling the Hessian to
  // the mean true curvature gives steps close to Newton's.
  constexpr double kLeastCurvature = 0.6;  // Longer steps overshoot. Tuned.
  const double flattening = 1 - total_damping.sum() / std::max<double>(total_weight.sum(), 1e-30);
  products.write(std::max(kLeastCurvature, 1 - 4 * flattening / kDimensions<M>), sums);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
