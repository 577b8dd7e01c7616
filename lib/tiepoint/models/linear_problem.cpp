#include "tiepoint/models/linear_problem.h"

#include <algorithm>

#include "tiepoint/ransac/noise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/models/linear_problem.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

using Floats = Lanes<float>;

/// Gram-Schmidt on the edges of each sample, one sample to a lane: what is left of one more vector
/// is the normal. `work` has `size` vectors of `size` entries of `kBatch` samples; the last vector
/// ends as the unit normal, or as NaN where the edges are not independent.
void orthogonalize(float* work, int size) {
  constexpr std::ptrdiff_t kBatch = Problem::kBatch;
  constexpr double kLeastSquaredSine = 1e-9;
  const std::ptrdiff_t length = size * kBatch;
  const auto dot = [&](const float* a, const float* b) HWY_ATTR {
    Floats sum = 0;
    for (int i = 0; i < length; i += kBatch) sum += Floats::load(a + i) * Floats::load(b + i);
    return sum;
  };
  for (float* first = work; first < work + kBatch; first += Floats::kCount) {
    for (int v = 0; v < size; ++v) {
      float* const vector = first + v * length;
      const Floats before = dot(vector, vector);
      // The normal is what most needs to be square to the rest, so it is corrected twice.
      for (int step = 0; step < (v == size - 1 ? 2 * v : v); ++step) {
        const float* const axis = first + step % v * length;
        const Floats along = dot(vector, axis);
        for (int i = 0; i < length; i += kBatch) {
          (Floats::load(vector + i) - along * Floats::load(axis + i)).store(vector + i);
        }
      }
      const Floats after = dot(vector, vector);
      const Floats scale = select(after > kLeastSquaredSine * before, 1 / sqrt(after), NAN);
      for (int i = 0; i < length; i += kBatch) (Floats::load(vector + i) * scale).store(vector + i);
    }
  }
}

void square_residuals(const Dataset& data, ParametersView model, int begin, std::span<float> out) {
  const int columns = static_cast<int>(model.size()) - 1;
  const Floats offset = model[columns];
  for (int c = 0; c < columns; ++c) {
    const float* const values = data.column(c) + begin;
    const Floats factor = model[c];
    for (std::size_t row = 0; row < out.size(); row += Floats::kCount) {
      const Floats sum =
          (c == 0 ? offset : Floats::load(&out[row])) + factor * Floats::load(values + row);
      (c == columns - 1 ? sum * sum : sum).store(&out[row]);
    }
  }
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(orthogonalize);
HWY_EXPORT(square_residuals);

LinearProblem::LinearProblem(const Dataset& data, Distance distance, Filter allowed)
    : Problem(data, {.parameters = data.a().columns + 1,
                     .sample_size = data.a().columns,
                     .dimensions = 1,
                     .freedoms = data.a().columns}),
      distance_(distance),
      allowed_(std::move(allowed)) {}

Dataset LinearProblem::dataset(const Matrix& rows, int count) {
  const int columns = static_cast<int>(rows.cols());
  return {{rows.data(), columns, std::vector<double>(columns)}, {}, count, {}, false, count};
}

Flat LinearProblem::flat(ParametersView model) {
  const Eigen::Map<const Eigen::VectorXd> normal(model.data(), std::ssize(model) - 1);
  return {normal * (-model.back() / normal.squaredNorm()), normal};
}

Parameters LinearProblem::parameters(const Flat& flat) {
  Parameters model(flat.normal.size() + 1, -flat.normal.dot(flat.point));
  std::ranges::copy(flat.normal, model.begin());
  return model;
}

void LinearProblem::solve(std::span<const int> samples, std::vector<double>& models) const {
  // A sample that nearly stands upright says nothing about the response.
  constexpr double kLeastCosine = 1e-4;
  const int size = shape().sample_size;
  std::vector<float> work(std::size_t{kBatch} * size * size);
  const auto entry = [&](std::ptrdiff_t vector, int c) {
    return &work[(vector * size + c) * kBatch];
  };
  for (int c = 0; c < size; ++c) {
    const float* const values = data().column(c);
    for (int edge = 0; edge < size - 1; ++edge) {
      for (int s = 0; s < kBatch; ++s) {
        entry(edge, c)[s] = values[samples[(edge + 1) * kBatch + s]] - values[samples[s]];
      }
    }
    // Any direction will do that no hyperplane of real data is likely to contain.
    for (int s = 0; s < kBatch; ++s) entry(size - 1, c)[s] = 1 / (0.7183F + (c * 7 + s) % 13);
  }
  HWY_DYNAMIC_DISPATCH(orthogonalize)(work.data(), size);

  Eigen::VectorXd normal(size);
  for (int s = 0; s < kBatch; ++s) {
    const double last = entry(size - 1, size - 1)[s];
    const double divisor = distance_ == Distance::vertical ? last : 1;
    if (std::isnan(last) || std::abs(divisor) < kLeastCosine) continue;
    double offset = 0;
    for (int c = 0; c < size; ++c) {
      normal[c] = entry(size - 1, c)[s] / divisor;
      offset -= normal[c] * data().column(c)[samples[s]];
    }
    if (allowed_ && !allowed_(normal)) continue;
    models.insert(models.end(), normal.begin(), normal.end());
    models.push_back(offset);
  }
}

int LinearProblem::count_within(ParametersView model, double threshold, int begin, int end) const {
  std::array<float, 16 * Dataset::kPadding> buffer;
  int count = 0;
  for (int row = begin; row < end; row += buffer.size()) {
    const std::span squared(buffer.data(), std::min<std::size_t>(buffer.size(), end - row));
    HWY_DYNAMIC_DISPATCH(square_residuals)(data(), model, row, squared);
    count += tiepoint::count_within(squared, threshold);
  }
  return count;
}

void LinearProblem::squared_residuals(ParametersView model, std::span<float> out,
                                      int /*shift*/) const {
  HWY_DYNAMIC_DISPATCH(square_residuals)(data(), model, 0, out);
}

Rows LinearProblem::first_rows(int count) const {
  return {Eigen::Map<const Matrix>(data().a().values, count, data().a().columns)};
}

void LinearProblem::refit(Parameters& model, Loss loss, int rows, int steps) const {
  Flat fitted = flat(model);
  std::vector<double> weights(rows);
  for (int step = 0; step < steps; ++step) {
    signed_residuals(first_rows(rows), fitted, weights);
    for (double& weight : weights) {
      const double root = 1 / (1 + weight * weight / (loss.scale * loss.scale));
      weight = root * root;
    }
    fitted = least_squares(moments(first_rows(rows), fitted, {weights, loss.cutoff}), distance_);
  }
  if (!allowed_ || allowed_(fitted.normal)) model = parameters(fitted);
}

void LinearProblem::polish(Parameters& model, Loss loss, int steps) const {
  refit(model, loss, data().input_rows(), steps);
}

void LinearProblem::measure(ParametersView model, double unit, std::span<double> out) const {
  signed_residuals(first_rows(data().input_rows()), flat(model), out);
  for (double& residual : out) residual = unit * std::abs(residual);
}

}  // namespace tiepoint
#endif
