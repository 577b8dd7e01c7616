#include "tiepoint/geometry/moments.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <memory>
#include <vector>

#include "tiepoint/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/geometry/moments.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {
namespace {

using Doubles = Lanes<double>;

/// A run of rows, centred and turned into columns that stay in the cache. After the rows' own
/// columns come the residual, the weight, and a spare one.
class Block {
 public:
  static constexpr int kRows = 256;

  Block(const Rows& rows, const PointNormal& plane)
      : rows_(rows),
        plane_(plane),
        storage_(std::make_unique_for_overwrite<double[]>(kStride * (rows.columns + 3UL))) {}

  double* column(int index) const { return storage_.get() + kStride * index; }
  double* residuals() const { return column(rows_.columns); }

  void load(int first, int count) {
    count_ = count;
    padded_ = (count + kUnrolled - 1) / kUnrolled * kUnrolled;
    transpose(first);
    std::fill_n(residuals(), padded_, 0.0);
    for (int c = 0; c < rows_.columns; ++c) {
      double* const values = column(c);
      std::fill(values + count, values + padded_, std::numeric_limits<double>::quiet_NaN());
      const Doubles centre = plane_.point[c];
      const Doubles factor = plane_.normal[c];
      double* const sums = residuals();
      for (int i = 0, end = padded_; i < end; i += Doubles::kCount) {
        const Doubles value = Doubles::load(values + i) - centre;
        value.store(values + i);
        (Doubles::load(sums + i) + factor * value).store(sums + i);
      }
    }
  }

  void weigh(const Weighting& weighting, int first) {
    double* const weights = column(rows_.columns + 1);
    std::fill_n(weights, padded_, 1.0);
    if (!weighting.weights.empty()) std::copy_n(&weighting.weights[first], count_, weights);
    const Piles* const piles = weighting.excluded;
    for (int pile = 0; piles != nullptr && pile < piles->centres.rows(); ++pile) {
      for (int i = 0; i < padded_; i += Doubles::kCount) {
        Doubles gap = 0;
        for (int c = 0; c < rows_.columns; ++c) {
          const double centre = piles->centres(pile, c) - plane_.point[c];
          gap = max(gap, abs(Doubles::load(column(c) + i) - centre) - piles->reach[c]);
        }
        only(gap > 0, Doubles::load(weights + i)).store(weights + i);
      }
    }
    // Zeros in place of the rows left out keep their NaN and infinities out of the sums.
    const Doubles gate = weighting.gate;
    double* const values = column(0);
    for (int i = 0, end = padded_, last = rows_.columns; i < end; i += Doubles::kCount) {
      const auto kept = (abs(Doubles::load(values + kStride * last + i)) <= gate) &
                        (Doubles::load(weights + i) > 0);
      for (int c = 0; c <= last + 1; ++c) {
        only(kept, Doubles::load(values + kStride * c + i)).store(values + kStride * c + i);
      }
    }
  }

  /// Adds to the lower triangle of `sums` the weighted products of (columns, residual, 1).
  void add_products(Eigen::MatrixXd& sums) const {
    const int last = rows_.columns + 1;
    const double* const weights = column(last);
    double* const weighted = column(last + 1);
    for (int c = 0; c < last; ++c) {
      const double* const values = column(c);
      for (int i = 0, end = padded_; i < end; i += Doubles::kCount) {
        (Doubles::load(weights + i) * Doubles::load(values + i)).store(weighted + i);
      }
      for (int other = c; other < last; ++other) sums(other, c) += dot(weighted, column(other));
      sums(last, c) += dot(weights, values);
    }
    std::fill_n(weighted, padded_, 1.0);
    sums(last, last) += dot(weights, weighted);
  }

 private:
  static constexpr int kUnrolled = 4 * Doubles::kCount;
  /// Not a power of two, which would map all columns to the same few cache sets.
  static constexpr std::ptrdiff_t kStride = kRows + 8;

  void transpose(int first) {
    const int own = rows_.columns - (rows_.response != nullptr);
    const double* const from = rows_.values + first * rows_.stride;
    if (rows_.response) std::copy_n(rows_.response + first, count_, column(own));
    double* const to = column(0);
    int done = 0;
    if (rows_.stride == own && own <= 3) {
      for (const int end = count_ - Doubles::kCount; done <= end; done += Doubles::kCount) {
        Doubles x, y, z;
        if (own == 1) x = Doubles::load(from + done);
        if (own == 2) hn::LoadInterleaved2(Doubles::Tag(), from + 2 * done, x.raw, y.raw);
        if (own == 3) hn::LoadInterleaved3(Doubles::Tag(), from + 3 * done, x.raw, y.raw, z.raw);
        x.store(to + done);
        if (own >= 2) y.store(to + kStride + done);
        if (own == 3) z.store(to + 2 * kStride + done);
      }
    }
    for (int i = done; i < count_; ++i) {
      for (int c = 0; c < own; ++c) to[kStride * c + i] = from[i * rows_.stride + c];
    }
  }

  double dot(const double* a, const double* b) const {
    std::array<Doubles, 4> sums = {0.0, 0.0, 0.0, 0.0};
    for (int i = 0; i < padded_; i += kUnrolled) {
      for (int k = 0; k < 4; ++k) {
        const int at = i + k * Doubles::kCount;
        sums[k] += Doubles::load(a + at) * Doubles::load(b + at);
      }
    }
    return (sums[0] + sums[1] + (sums[2] + sums[3])).sum();
  }

  const Rows& rows_;
  const PointNormal& plane_;
  std::unique_ptr<double[]> storage_;
  int count_ = 0;
  int padded_ = 0;
};

}  // namespace

void add_moments(const Rows& rows, const PointNormal& plane, const Weighting& weighting, int begin,
                 int count, Eigen::MatrixXd& sums) {
  Block block(rows, plane);
  for (int done = 0; done < count; done += Block::kRows) {
    block.load(begin + done, std::min(Block::kRows, count - done));
    block.weigh(weighting, begin + done);
    block.add_products(sums);
  }
}

void fill_residuals(const Rows& rows, const PointNormal& plane, int begin, int count, double* out) {
  Block block(rows, plane);
  for (int done = 0; done < count; done += Block::kRows) {
    const int size = std::min(Block::kRows, count - done);
    block.load(begin + done, size);
    // r + 0·r is r, but NaN for an infinity.
    std::transform(block.residuals(), block.residuals() + size, out + begin + done,
                   [](double residual) { return residual + 0 * residual; });
  }
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(add_moments);
HWY_EXPORT(fill_residuals);

namespace {

/// Splits the rows in a way that depends on them alone, so sums are the same on any thread count.
struct Tasks {
  explicit Tasks(const Rows& rows) : rows(rows.count) {
    constexpr std::int64_t kValuesPerTask = 1 << 17;
    constexpr std::int64_t kMost = 32;
    count =
        static_cast<int>(std::min(kMost, std::int64_t{rows.count} * rows.columns / kValuesPerTask));
    count = std::max(1, count);
  }

  template <class Work>
  void run(int threads, const Work& work) const {
    if (count == 1) return work(0, 0, rows);
    const auto start = [&](int task) {
      return static_cast<int>(std::int64_t{rows} * task / count);
    };
    parallel_for(count, threads,
                 [&](int task) { work(task, start(task), start(task + 1) - start(task)); });
  }

  int rows;
  int count;
};

}  // namespace

bool Piles::holds(const double* row) const {
  for (int pile = 0; pile < centres.rows(); ++pile) {
    int c = 0;
    while (c < centres.cols() && std::abs(row[c] - centres(pile, c)) <= reach[c]) ++c;
    if (c == centres.cols()) return true;
  }
  return false;
}

Moments moments(const Rows& rows, const PointNormal& plane, const Weighting& weighting,
                int threads) {
  const int size = rows.columns + 1;
  const Tasks tasks(rows);
  std::vector<Eigen::MatrixXd> parts(tasks.count);
  tasks.run(threads, [&](int task, int begin, int count) {
    parts[task].setZero(size + 1, size + 1);
    HWY_DYNAMIC_DISPATCH(add_moments)(rows, plane, weighting, begin, count, parts[task]);
  });
  Eigen::MatrixXd& sums = parts[0];
  for (int task = 1; task < tasks.count; ++task) sums += parts[task];

  Moments result{plane, sums(size, size), Eigen::VectorXd(size), Eigen::MatrixXd(size, size)};
  const double per_weight = result.weight > 0 ? 1 / result.weight : 0;
  for (int i = 0; i < size; ++i) {
    result.mean[i] = sums(size, i) * per_weight;
    for (int j = 0; j <= i; ++j) {
      result.covariance(i, j) = sums(i, j) * per_weight - result.mean[i] * result.mean[j];
      result.covariance(j, i) = result.covariance(i, j);
    }
    // What is left of a constant column is the rounding of that subtraction.
    if (result.covariance(i, i) <= 1e-13 * result.mean[i] * result.mean[i]) {
      result.covariance.row(i).head(i + 1).setZero();
      result.covariance.col(i).head(i + 1).setZero();
    }
  }
  result.mean.head(rows.columns) += plane.point;
  return result;
}

double Moments::spread(const Eigen::VectorXd& direction) const {
  const Eigen::Index size = direction.size();
  return std::sqrt(
      std::max(0.0, direction.dot(covariance.topLeftCorner(size, size).lazyProduct(direction))));
}

std::vector<double> signed_residuals(const Rows& rows, const PointNormal& plane, int threads) {
  std::vector<double> out(rows.count);
  Tasks(rows).run(threads, [&](int /*task*/, int begin, int count) {
    HWY_DYNAMIC_DISPATCH(fill_residuals)(rows, plane, begin, count, out.data());
  });
  return out;
}

Axes::Axes(const Eigen::MatrixXd& covariance) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(covariance);
  variances = solver.eigenvalues().cwiseMax(0);
  directions = solver.eigenvectors();
}

Eigen::MatrixXd whitener(const Moments& moments, int columns) {
  // Sums of squares have half the digits of the data, so weaker directions are mostly rounding.
  constexpr double kWeakest = 1e-13;
  const Eigen::VectorXd per_unit = moments.covariance.diagonal().head(columns).unaryExpr(
      [](double variance) { return std::isnormal(variance) ? 1 / std::sqrt(variance) : 0.0; });
  if (columns == 1) return Eigen::MatrixXd::Constant(1, per_unit[0] > 0, per_unit[0]);
  const Axes axes(per_unit.asDiagonal() * moments.covariance.topLeftCorner(columns, columns) *
                  per_unit.asDiagonal());
  const auto rank = (axes.variances.array() > kWeakest * columns).count();
  return per_unit.asDiagonal() * axes.directions.rightCols(rank) *
         axes.variances.tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
}

PointNormal least_squares(const Moments& moments, Distance distance) {
  if (!(moments.weight > 0) || !moments.covariance.allFinite()) return moments.plane;
  const int columns = moments.columns();
  PointNormal plane{moments.mean.head(columns), moments.plane.normal};
  if (distance == Distance::perpendicular) {
    plane.normal = Axes(moments.covariance.topLeftCorner(columns, columns)).directions.col(0);
    if (plane.normal.dot(moments.plane.normal) < 0) plane.normal *= -1;
    return plane;
  }
  const Eigen::MatrixXd white = whitener(moments, columns - 1);
  const Eigen::VectorXd slopes =
      white.transpose().lazyProduct(moments.covariance.col(columns).head(columns - 1));
  plane.normal.head(columns - 1) -= white.lazyProduct(slopes);
  return plane;
}

}  // namespace tiepoint
#endif
