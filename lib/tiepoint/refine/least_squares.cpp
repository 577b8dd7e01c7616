// Eigen's blocked product is slower than plain loops at the solver's size.
#define EIGEN_GEMM_TO_COEFFBASED_THRESHOLD 32

#include "tiepoint/refine/least_squares.h"

#include <ceres/tiny_solver.h>

#include <algorithm>
#include <cmath>

namespace tiepoint {
namespace {

constexpr int kSize = kMostFreedoms;
using Square = Eigen::Matrix<double, kSize, kSize>;
using Vector = Eigen::Matrix<double, kSize, 1>;

/// LLᵀ, unrolled, for matrices that may be singular.
class Cholesky {
 public:
  /// A direction that nothing determines is held still.
  void compute(const Square& matrix) {
    lower_.setZero();
#pragma GCC unroll 8
    for (int j = 0; j < kSize; ++j) {
      Vector column = matrix.col(j);
#pragma GCC unroll 8
      for (int k = 0; k < j; ++k) column -= lower_.col(k) * lower_(j, k);
      inverse_diagonal_[j] = column[j] > 1e-13 * matrix(j, j) ? 1 / std::sqrt(column[j]) : 0;
#pragma GCC unroll 8
      for (int i = j; i < kSize; ++i) lower_(i, j) = column[i] * inverse_diagonal_[j];
    }
  }

  const Square& lower() const { return lower_; }

  Vector solve_lower(Vector x) const {
#pragma GCC unroll 8
    for (int j = 0; j < kSize; ++j) {
      x[j] *= inverse_diagonal_[j];
#pragma GCC unroll 8
      for (int i = j + 1; i < kSize; ++i) x[i] -= lower_(i, j) * x[j];
    }
    return x;
  }

  Vector solve(const Vector& b) const {
    Vector x = solve_lower(b);
#pragma GCC unroll 8
    for (int j = kSize - 1; j >= 0; --j) {
      x[j] *= inverse_diagonal_[j];
#pragma GCC unroll 8
      for (int i = 0; i < j; ++i) x[i] -= lower_(j, i) * x[j];
    }
    return x;
  }

 private:
  Square lower_;
  Vector inverse_diagonal_;
};

/// The square root of the normal equations, as a problem for Ceres. A residual block for each row
/// would cost more than the whole search. These few residuals have the same gradient and Hessian,
/// and the last one makes up the cost.
class SquareRoot {
 public:
  using Scalar = double;
  enum { NUM_RESIDUALS = kSize + 1, NUM_PARAMETERS = kSize };

  SquareRoot(const LeastSquaresProblem& problem, const Parameters& origin, Loss loss,
             SummedRows rows, int steps)
      : problem_(problem),
        origin_(origin),
        manifold_(problem.manifold(origin)),
        loss_(loss),
        rows_(rows),
        model_(origin),
        sums_left_(steps + 1) {}

  /// Ceres asks for the cost at a point and then, nearly always, for the Jacobian there, so the
  /// sums are kept.
  bool operator()(const double* at, double* residuals, double* jacobian) const {
    Step step;
    std::copy_n(at, kSize, step.begin());
    if (step != summed_at_) {
      problem_.linearize(move(step), loss_, rows_, --sums_left_ == 0, sums_);
      summed_at_ = step;
    }
    Eigen::Map<Eigen::Matrix<double, NUM_RESIDUALS, 1>> r(residuals);
    r.setZero();
    if (jacobian != nullptr) {
      if (sums_left_ <= 0) return false;
      Eigen::Map<Eigen::Matrix<double, NUM_RESIDUALS, kSize>> j(jacobian);
      const auto [hessian, gradient] = along_freedoms(step);
      Cholesky root;
      root.compute(hessian);
      j.topRows<kSize>() = root.lower().transpose();
      j.row(kSize).setZero();
      r.head<kSize>() = root.solve_lower(gradient);
    }
    r[kSize] = std::sqrt(std::max(0.0, sums_.cost - r.squaredNorm()));
    return true;
  }

  const Parameters& move(const Step& step) const {
    if (manifold_) {
      manifold_(step, model_.data());
    } else {
      for (int i = 0; i < problem_.shape().freedoms; ++i) model_[i] = origin_[i] + step[i];
    }
    return model_;
  }

  /// The Hessian and the gradient, from the sums at `step`.
  std::pair<Square, Vector> along_freedoms(const Step& step) const {
    const int variables = problem_.variables();
    Square hessian = Square::Zero();
    Vector gradient = Vector::Zero();
    if (!manifold_) {
      for (int i = 0; i < variables; ++i) {
        gradient[i] = sums_.gradient[i];
        for (int j = 0; j < variables; ++j) hessian(j, i) = sums_.hessian[i][j];
      }
      return {hessian, gradient};
    }
    // The chain rule, with the manifold's tangents by differences: it is smooth and of unit size.
    constexpr double kNudge = 1e-7;
    std::array<double, kMostVariables> here;
    std::copy_n(move(step).begin(), variables, here.begin());
    Eigen::Matrix<double, kSize, kMostVariables> tangents;
    tangents.setZero();
    for (int freedom = 0; freedom < problem_.shape().freedoms; ++freedom) {
      Step nudged = step;
      nudged[freedom] += kNudge;
      const Parameters& there = move(nudged);
      for (int i = 0; i < variables; ++i) tangents(freedom, i) = (there[i] - here[i]) / kNudge;
    }
    for (int i = 0; i < variables; ++i) {
      Vector mixed = Vector::Zero();
      for (int j = 0; j < variables; ++j) mixed += sums_.hessian[i][j] * tangents.col(j);
      hessian.noalias() += mixed * tangents.col(i).transpose();
      gradient += sums_.gradient[i] * tangents.col(i);
    }
    return {hessian, gradient};
  }

 private:
  const LeastSquaresProblem& problem_;
  const Parameters& origin_;
  Manifold manifold_;
  Loss loss_;
  SummedRows rows_;
  mutable Parameters model_;
  mutable int sums_left_;
  mutable Step summed_at_ = {std::nan("")};
  mutable NormalEquations sums_;
};

/// At most `steps` steps; fewer once a step gains less than `tolerance` of the cost.
void minimize(const LeastSquaresProblem& problem, Parameters& model, Loss loss, SummedRows rows,
              int steps, double tolerance) {
  const SquareRoot function(problem, model, loss, rows, steps);
  Vector at = Vector::Zero();
  Eigen::Matrix<double, kSize + 1, 1> start;
  function(at.data(), start.data(), nullptr);

  ceres::TinySolver<SquareRoot, Cholesky> solver;
  solver.options.max_num_iterations = steps + 1;
  solver.options.function_tolerance = tolerance * start.squaredNorm();
  solver.options.gradient_tolerance = 0;
  solver.options.parameter_tolerance = 1e-7;
  solver.options.cost_threshold = 0;
  solver.options.initial_trust_region_radius = 1e6;  // Starts are close, so nearly Gauss-Newton.
  solver.Solve(function, &at);

  Step step;
  std::copy_n(at.data(), kSize, step.begin());
  if (at.allFinite()) model = function.move(step);
}

}  // namespace

void LeastSquaresProblem::refit(Parameters& model, Loss loss, int rows, int steps) const {
  constexpr double kTolerance = 2e-4;  // Tuned.
  minimize(*this, model, loss, {rows}, steps, kTolerance);
}

void LeastSquaresProblem::polish(Parameters& model, Loss loss, Extent extent, int steps) const {
  constexpr double kRounding = 1e-14;
  minimize(*this, model, loss, {.extent = extent}, steps, kRounding);
}

Eigen::MatrixXd LeastSquaresProblem::information(const Parameters& model, Loss loss) const {
  const SquareRoot function(*this, model, loss, {.extent = Extent::stored}, 1);
  const Step none = {};
  Eigen::Matrix<double, kSize + 1, 1> residuals;
  function(none.data(), residuals.data(), nullptr);
  return function.along_freedoms(none).first.topLeftCorner(shape().freedoms, shape().freedoms);
}

}  // namespace tiepoint
