#pragma once

#include <functional>
#include <optional>

#include "tiepoint/geometry/moments.h"
#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// Hyperplanes in any dimension, which is why it is no `Model` of a fixed size. Parameters are a
/// normal followed by a point. The dataset has one side, which is taken as it is.
class HyperplaneProblem final : public Problem {
 public:
  /// Whether a hypothesis with this normal may be considered.
  using Filter = std::function<bool(const Eigen::VectorXd& normal)>;

  struct Setup {
    Distance distance = Distance::perpendicular;
    Filter allowed = {};
    /// Where columns depend on each other, and so leave fewer than one each.
    std::optional<int> freedoms = {};
    /// The input, where the dataset holds only a sample of it, and its rows that no refit counts.
    std::optional<Rows> input = {};
    const Piles* excluded = nullptr;
    int threads = 1;
  };

  HyperplaneProblem(const Dataset& data, Setup setup);

  /// The dataset of the first `count` rows. It borrows them.
  static Dataset dataset(const Matrix& rows, int count);
  static PointNormal plane(ParametersView model);
  static Parameters parameters(const PointNormal& plane);
  /// The residual of the origin.
  static double offset(ParametersView model);

  int input_rows() const override { return rows_of(Extent::input).count; }
  int skipped() const override;
  void solve(std::span<const int> samples, std::vector<double>& models) const override;
  int count_within(ParametersView model, double threshold, int begin, int end) const override;
  void squared_residuals(ParametersView model, std::span<float> out, int shift) const override;
  void refit(Parameters& model, Loss loss, int rows, int steps) const override;
  void polish(Parameters& model, Loss loss, Extent extent, int steps) const override;
  std::vector<double> measure(ParametersView model, Extent extent, double unit) const override;

 private:
  Rows first_rows(int count) const;
  Rows rows_of(Extent extent) const;
  Moments moments_under(Loss loss, const Rows& rows, const PointNormal& plane,
                        const Piles* excluded) const;

  Setup setup_;
};

}  // namespace tiepoint
