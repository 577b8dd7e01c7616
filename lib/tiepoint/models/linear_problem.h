#pragma once

#include <functional>

#include "tiepoint/models/linear.h"
#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// Hyperplanes in any dimension, for the engine. A model is a normal followed by an offset.
/// The dataset has one side, which is centred and scaled already, and is in no particular order.
class LinearProblem final : public Problem {
 public:
  /// Whether a hypothesis with this normal may be considered.
  using Filter = std::function<bool(const Eigen::VectorXd& normal)>;

  LinearProblem(const Dataset& data, Distance distance, Filter allowed = {});

  /// The dataset of rows that are taken as they are. It borrows them.
  static Dataset dataset(const Matrix& rows, int count);
  static Flat flat(ParametersView model);
  static Parameters parameters(const Flat& flat);

  void solve(std::span<const int> samples, std::vector<double>& models) const override;
  int count_within(ParametersView model, double threshold, int begin, int end) const override;
  void squared_residuals(ParametersView model, std::span<float> out, int shift) const override;
  void refit(Parameters& model, Loss loss, int rows, int steps) const override;
  void polish(Parameters& model, Loss loss, int steps) const override;
  void measure(ParametersView model, double unit, std::span<double> out) const override;

 private:
  Rows first_rows(int count) const;

  Distance distance_;
  Filter allowed_;
};

}  // namespace tiepoint
