#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace tiepoint {

/// One of the caller's arrays, and the change of coordinates that brings it to about unit size.
struct Side {
  /// Densely packed rows of `columns` values. They are borrowed.
  const double* values = nullptr;
  int columns = 0;
  std::vector<double> centre = {};
  double scale = 1;
  /// How far most rows reach from their middle along any axis, normalised. The dataset sets it.
  double reach = 1;
  /// Whether the rows are sightings through a wide lens, as geometry/sightings.h has them.
  bool wide = false;

  /// The leading columns that are a position.
  int axes() const { return wide ? 2 : columns; }
  double normalized(int row, int column) const {
    return (values[static_cast<std::ptrdiff_t>(row) * columns + column] - centre[column]) * scale;
  }
};

/// Radii, in normalised units, within which two points of a side count as one; 0 ignores the side.
struct Spots {
  double a = 0;
  double b = 0;

  Spots operator*(double factor) const { return {a * factor, b * factor}; }
};

/// The rows of a fit: those of `a` beside those of `b`, which may have no columns.
///
/// The search runs on the stored rows: all finite ones or, of very many, the best and a fair sample
/// of the rest. They are kept as normalised float columns, and shuffled, so that any prefix is a
/// fair sample of them. Columns are padded with NaN, which no threshold accepts, so that vector
/// loops need no tail.
class Dataset {
 public:
  /// Loops may run up to the next multiple of this many rows: the floats in the widest vector.
  static constexpr int kPadding = 16;
  /// Floats cannot tell finer normalised distances.
  static constexpr double kFinest = 1e-5;
  /// Enough for a model with 1% of the rows, and few enough to stay in the second-level cache.
  static constexpr int kDefaultCapacity = 8192;

  /// A side without a `centre` is centred and scaled so that most of its rows lie within 1 of the
  /// origin, whatever wild values it holds. `same_scale` gives both sides one scale.
  Dataset(Side a, Side b, int input_rows, std::span<const double> quality = {},
          bool same_scale = false, int capacity = kDefaultCapacity);

  /// The stored rows whose indices, in rising order, are given.
  Dataset subset(std::span<const int> rows) const;

  static constexpr int padded(int rows) { return (rows + kPadding - 1) / kPadding * kPadding; }

  const Side& a() const { return a_; }
  const Side& b() const { return b_; }
  int input_rows() const { return input_rows_; }
  /// The number of input rows that are not finite.
  int skipped() const { return skipped_; }
  bool finite(int input_row) const;

  /// The number of stored rows.
  int size() const { return static_cast<int>(source_.size()); }
  /// The input row of each stored row.
  std::span<const int> source() const { return source_; }
  /// Stored rows, roughly best first; empty where `quality` is absent or constant.
  std::span<const int> ranking() const { return ranking_; }

  const float* column(int index) const { return storage_.get() + std::ptrdiff_t{index} * stride_; }
  /// A normalised value of a stored row, in full precision.
  double exact(int row, int index) const {
    return index < a_.columns ? a_.normalized(source_[row], index)
                              : b_.normalized(source_[row], index - a_.columns);
  }

  /// The homogeneous point of a stored row in the image of side `a()` or `b()`.
  std::array<float, 3> ray(const Side& side, int row) const {
    const int first = &side == &a_ ? 0 : a_.columns;
    return {column(first)[row], column(first + 1)[row], side.wide ? column(first + 2)[row] : 1};
  }

  /// How much each stored row counts: 1, until changed by the two calls below.
  const float* weights() const { return column(a_.columns + b_.columns); }
  /// Makes rows whose points share a spot, in either side, share one vote. Detectors fire many
  /// times on one corner, and many matches can have one target.
  void share_votes(Spots spots);
  /// Lowers the weights along the ranking, so that the last row counts `last` times as much as
  /// before.
  void favour_best(double last);

 private:
  Dataset() = default;

  void pick_rows(int capacity);
  void admit_best(std::span<const double> quality);
  void allocate();
  void store(const Side& side, int first_column);
  float* writable(int index) { return storage_.get() + std::ptrdiff_t{index} * stride_; }

  Side a_;
  Side b_;
  int input_rows_ = 0;
  int skipped_ = 0;
  int stride_ = 0;
  std::vector<int> source_;
  std::vector<int> ranking_;
  std::unique_ptr<float[]> storage_;
};

}  // namespace tiepoint
