#include "tiepoint/models/hyperplane.h"

#include <algorithm>
#include <numeric>

#include "tiepoint/ransac/residuals.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/models/hyperplane.cpp"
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
  const int columns = static_cast<int>(model.size()) / 2;
  const Floats offset = HyperplaneProblem::offset(model);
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

HyperplaneProblem::HyperplaneProblem(const Dataset& data, Setup setup)
    : Problem(data, {.parameters = 2 * data.a().columns,
                     .sample_size = data.a().columns,
                     .dimensions = 1,
                     .freedoms = setup.freedoms.value_or(data.a().columns)}),
      setup_(std::move(setup)) {}

Dataset HyperplaneProblem::dataset(const Matrix& rows, int count) {
  const int columns = static_cast<int>(rows.cols());
  return {{rows.data(), columns, std::vector<double>(columns)}, {}, count, {}, false, count};
}

PointNormal HyperplaneProblem::plane(ParametersView model) {
  const Eigen::Index size = std::ssize(model) / 2;
  return {Eigen::VectorXd::Map(&model[size], size), Eigen::VectorXd::Map(model.data(), size)};
}

Parameters HyperplaneProblem::parameters(const PointNormal& plane) {
  Parameters model(2 * plane.normal.size());
  Eigen::VectorXd::Map(model.data(), std::ssize(model)) << plane.normal, plane.point;
  return model;
}

double HyperplaneProblem::offset(ParametersView model) {
  const auto point = model.begin() + std::ssize(model) / 2;
  return -std::inner_product(model.begin(), point, point, 0.0);
}

void HyperplaneProblem::solve(std::span<const int> samples, std::vector<double>& models) const {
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
    const double divisor = setup_.distance == Distance::vertical ? last : 1;
    if (std::isnan(last) || std::abs(divisor) < kLeastCosine) continue;
    for (int c = 0; c < size; ++c) {
      normal[c] = entry(size - 1, c)[s] / divisor;
    }
    if (setup_.allowed && !setup_.allowed(normal)) continue;
    models.insert(models.end(), normal.begin(), normal.end());
    for (int c = 0; c < size; ++c) models.push_back(data().column(c)[samples[s]]);
  }
}

int HyperplaneProblem::count_within(ParametersView model, double threshold, int begin,
                                    int end) const {
  std::array<float, 16 * Dataset::kPadding> buffer;
  int count = 0;
  for (int row = begin; row < end; row += buffer.size()) {
    const std::span squared(buffer.data(), std::min<std::size_t>(buffer.size(), end - row));
    HWY_DYNAMIC_DISPATCH(square_residuals)(data(), model, row, squared);
    count += tiepoint::count_within(squared, threshold);
  }
  return count;
}

void HyperplaneProblem::squared_residuals(ParametersView model, std::span<float> out,
                                          int /*shift*/) const {
  HWY_DYNAMIC_DISPATCH(square_residuals)(data(), model, 0, out);
}

Rows HyperplaneProblem::first_rows(int count) const {
  return {Eigen::Map<const Matrix>(data().a().values, count, data().a().columns)};
}

Rows HyperplaneProblem::rows_of(Extent extent) const {
  return extent == Extent::input && setup_.input ? *setup_.input : first_rows(data().input_rows());
}

Moments HyperplaneProblem::moments_under(Loss loss, const Rows& rows, const PointNormal& plane,
                                         const Piles* excluded) const {
  std::vector<double> weights;
  if (std::isfinite(loss.scale)) weights = signed_residuals(rows, plane, setup_.threads);
  for (double& weight : weights) {
    const double root = 1 / (1 + weight * weight / (loss.scale * loss.scale));
    weight = root * root;
  }
  return moments(rows, plane, {weights, loss.cutoff, excluded}, setup_.threads);
}

void HyperplaneProblem::refit(Parameters& model, Loss loss, int rows, int steps) const {
  PointNormal fitted = plane(model);
  for (int step = 0; step < steps; ++step) {
    fitted = least_squares(moments_under(loss, first_rows(rows), fitted, nullptr), setup_.distance);
  }
  if (!setup_.allowed || setup_.allowed(fitted.normal)) model = parameters(fitted);
}

void HyperplaneProblem::polish(Parameters& model, Loss loss, Extent extent, int steps) const {
  // A step that moves the residuals by less than this share of the cutoff is the last: a fiftieth
  // of the noise.
  constexpr double kSettled = 0.006;
  const Rows rows = rows_of(extent);
  PointNormal fitted = plane(model);
  const Piles* const excluded = extent == Extent::input ? setup_.excluded : nullptr;
  for (int step = 0; step < steps; ++step) {
    const Moments all = moments_under(loss, rows, fitted, excluded);
    fitted = least_squares(all, setup_.distance);
    const double moved =
        std::hypot(all.mean[all.columns()], all.spread(fitted.normal - all.plane.normal));
    if (moved <= kSettled * loss.cutoff) break;
  }
  model = parameters(fitted);
}

std::vector<double> HyperplaneProblem::measure(ParametersView model, Extent extent,
                                               double unit) const {
  PointNormal scaled = plane(model);
  scaled.normal *= unit;
  return signed_residuals(rows_of(extent), scaled, setup_.threads);
}

int HyperplaneProblem::skipped() const {
  const Rows rows = rows_of(Extent::input);
  const Eigen::VectorXd zero = Eigen::VectorXd::Zero(rows.columns);
  const std::vector<double> residuals = signed_residuals(rows, {zero, zero}, setup_.threads);
  return static_cast<int>(std::ranges::count_if(residuals, [](double r) { return std::isnan(r); }));
}

}  // namespace tiepoint
#endif
