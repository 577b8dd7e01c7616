#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tiepoint/ransac/dataset.h"

namespace tiepoint {

/// A model as the engine sees it: so many numbers.
using Parameters = std::vector<double>;
using ParametersView = std::span<const double>;

/// Geman and McClure's loss r² / (1 + r²/scale²), flat beyond `cutoff`. An infinite scale
/// makes it least squares on the rows within the cutoff.
struct Loss {
  double scale = 0;
  double cutoff = 0;
};

/// The rows that a call in double precision covers.
enum class Extent { stored, input };

/// A kind of model bound to a dataset: all that the engine knows of geometry. Each call covers a
/// batch of samples or a run of rows, so that the work inside is done in vectors. Distances are in
/// the dataset's normalised units. models/model-inl.h makes one from a small struct.
class Problem {
 public:
  struct Shape {
    int parameters;
    int sample_size;
    /// The components of a residual.
    int dimensions;
    /// The degrees of freedom of a model.
    int freedoms;

    /// The rows that a model can be made to pass through, and which so prove nothing.
    int fitted_rows() const { return (freedoms + dimensions / 2) / dimensions; }
  };

  /// Samples are solved this many at a time.
  static constexpr int kBatch = 16;

  Problem(const Dataset& data, Shape shape) : data_(data), shape_(shape) {}
  virtual ~Problem() = default;

  const Dataset& data() const { return data_; }
  const Shape& shape() const { return shape_; }

  /// The caller's rows, and how many of them are not finite.
  virtual int input_rows() const { return data_.input_rows(); }
  virtual int skipped() const { return data_.skipped(); }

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

  /// The same in double precision, with every row counting alike.
  virtual void polish(Parameters& model, Loss loss, Extent extent, int steps) const = 0;

  /// The residual of each row, times `unit`, in double precision; NaN for a row that is not finite.
  /// Signs mean nothing.
  virtual std::vector<double> measure(ParametersView model, Extent extent, double unit) const = 0;

  /// The models that a batch of samples gives, one by one.
  std::vector<Parameters> models_of(std::span<const int> samples) const {
    std::vector<double> values;
    solve(samples, values);
    std::vector<Parameters> models;
    for (auto first = values.begin(); first != values.end(); first += shape_.parameters) {
      models.emplace_back(first, first + shape_.parameters);
    }
    return models;
  }

 private:
  const Dataset& data_;
  Shape shape_;
};

/// Binds one kind of model to any dataset.
using ProblemFactory = std::function<std::unique_ptr<Problem>(const Dataset&)>;

}  // namespace tiepoint
