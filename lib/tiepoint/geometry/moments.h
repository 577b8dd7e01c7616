#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "tiepoint/geometry/points.h"

// Weighted moments of many rows, and what follows from them: least squares, PCA and whitening.

namespace tiepoint {

using Matrix = Points<Eigen::Dynamic>;

/// How far a row is from a hyperplane: at right angles to it, or along the last column.
enum class Distance { perpendicular, vertical };

/// Borrowed rows: those of a matrix, each followed by its `response` if there is one.
struct Rows {
  Rows(const PointsView<Eigen::Dynamic>& matrix, const double* response = nullptr)
      : values(matrix.data()),
        stride(matrix.outerStride()),
        response(response),
        count(static_cast<int>(matrix.rows())),
        columns(static_cast<int>(matrix.cols()) + (response != nullptr)) {}

  double operator()(std::ptrdiff_t row, int column) const {
    return response && column == columns - 1 ? response[row] : values[row * stride + column];
  }

  const double* values;
  std::ptrdiff_t stride;
  const double* response;
  int count;
  int columns;
};

/// A hyperplane whose signed residual is normal·(x − point). The normal has unit length for
/// perpendicular distance, and a last entry of 1 for vertical distance. Keeping a point among the
/// data, not an offset, keeps the digits of data that lie far from the origin.
struct PointNormal {
  Eigen::VectorXd point;
  Eigen::VectorXd normal;
};

/// Small boxes whose rows are no evidence, like the origin that a sensor gives for a missing
/// reading.
struct Piles {
  Matrix centres;
  /// Half the size of each box along each column; zeros where rows repeat exactly.
  Eigen::VectorXd reach;

  bool holds(const double* row) const;
};

/// How much each row counts: the product of all that is given. A row that is not finite counts 0.
struct Weighting {
  /// One to a row.
  std::span<const double> weights = {};
  /// Rows with a larger residual count 0.
  double gate = std::numeric_limits<double>::max();
  /// Rows in these count 0.
  const Piles* excluded = nullptr;
};

/// The weighted mean and covariance of rows, with the residual as one more column at the end.
struct Moments {
  PointNormal plane;
  double weight = 0;
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;

  int columns() const { return static_cast<int>(mean.size()) - 1; }
  /// The weighted standard deviation of direction·x.
  double spread(const Eigen::VectorXd& direction) const;
};

Moments moments(const Rows& rows, const PointNormal& plane, const Weighting& weighting,
                int threads = 1);

/// The signed residual of each row; NaN for a row that is not finite.
std::vector<double> signed_residuals(const Rows& rows, const PointNormal& plane, int threads = 1);

/// The hyperplane of least squares. For vertical distance it is found as a correction to the
/// hyperplane that the moments were taken about, so what the rows leave undetermined stays as it
/// was.
PointNormal least_squares(const Moments& moments, Distance distance);

/// PCA: the axes of a covariance, as columns, with the variance along each, the least first.
struct Axes {
  explicit Axes(const Eigen::MatrixXd& covariance);

  Eigen::VectorXd variances;
  Eigen::MatrixXd directions;
};

/// A matrix W with WᵀCW = I, for the covariance C of the first `columns` columns. It has a column
/// for each direction in which the rows vary, whatever their units.
Eigen::MatrixXd whitener(const Moments& moments, int columns);

}  // namespace tiepoint
