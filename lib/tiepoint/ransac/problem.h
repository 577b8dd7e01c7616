#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "tiepoint/ransac/dataset.h"

namespace tiepoint {

/// A model as the engine sees it: so many numbers.
using Parameters = std::vector<double>;
using ParametersView = std::span<const double>;

/// Geman and McClure's loss r² / (1 + r²/scale²), flat beyond `cutoff`. A scale far above the
/// cutoff makes it least squares on the rows within the cutoff.
struct Loss {
  double scale;
  double cutoff;
};

/// A kind of model bound to a dataset: all that the engine knows of geometry. Each call covers a
/// batch of samples or a run of rows, so that the work inside is done in vectors. Distances are in
/// the dataset's normalised units. models/problem-inl.h makes one from a small struct.
class Problem {
 public:
  struct Shape {
    int parameters;
    int sample_size;
    /// The components of a residual.
    int dimensions;
    /// The degrees of freedom of a model.
    int freedoms;
  };

  /// Samples are solved this many at a time.
  static constexpr int kBatch = 16;

  Problem(const Dataset& data, Shape shape) : data_(data), shape_(shape) {}
  virtual ~Problem() = default;

  const Dataset& data() const { return data_; }
  const Shape& shape() const { return shape_; }

  /// Appends to `models` the models that fit each of `kBatch` samples; none for a degenerate one.
  /// Member m of sample s is the stored row samples[m * kBatch + s].
  virtual void solve(std::span<const int> samples, std::vector<double>& models) const = 0;

  /// The stored rows in [begin, end) that lie within `threshold`. Both bounds are padded.
  virtual int count_within(ParametersView model, double threshold, int begin, int end) const = 0;

  /// Fills `out`, whose size is padded, from the first stored rows. A `shift` pairs each row of
  /// side a with a later row of side b, which shows what the model collects by chance.
  virtual void squared_residuals(ParametersView model, std::span<float> out, int shift) const = 0;

  /// Lowers the loss over the first `rows` stored rows, in at most `steps` steps.
  virtual void refit(Parameters& model, Loss loss, int rows, int steps) const = 0;

  /// The same over every input row, in double precision.
  virtual void polish(Parameters& model, Loss loss, int steps) const = 0;

  /// The residual of every input row, times `unit`, in double precision.
  virtual void measure(ParametersView model, double unit, std::span<double> out) const = 0;

 private:
  const Dataset& data_;
  Shape shape_;
};

/// The squared residuals of all stored rows under one model, padded with NaN.
class Residuals {
 public:
  Residuals(const Problem& problem, ParametersView model) : Residuals(problem) { update(model); }
  explicit Residuals(const Problem& problem)
      : problem_(problem), squared_(Dataset::padded(problem.data().size())) {}

  std::span<const float> update(ParametersView model) {
    problem_.squared_residuals(model, squared_, 0);
    return squared_;
  }

  std::span<const float> squared() const { return squared_; }

  /// The stored rows within `threshold`; no more than the first `most` of them.
  std::vector<int> rows(double threshold, int most = std::numeric_limits<int>::max()) const {
    const int count = problem_.data().size();
    const auto limit = static_cast<float>(threshold * threshold);
    std::vector<int> found(std::min(count, most) + 1);
    int size = 0;
    for (int row = 0; row < count && size < most; ++row) {
      found[size] = row;
      size += squared_[row] <= limit;
    }
    found.resize(size);
    return found;
  }

 private:
  const Problem& problem_;
  std::vector<float> squared_;
};

}  // namespace tiepoint
