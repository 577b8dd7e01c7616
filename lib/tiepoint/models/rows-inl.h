// The rows of a model `M`, loaded a vector at a time.

#include <algorithm>
#include <limits>

#include "tiepoint/core/lanes-inl.h"
#include "tiepoint/ransac/problem.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

template <class M>
constexpr int kColumns = M::kColumnsA + M::kColumnsB;

template <class M, class T>
using RowOf = std::array<T, kColumns<M>>;

/// The dataset's float columns.
template <class M>
struct StoredRows {
  using Scalar = float;
  using Floats = Lanes<float>;

  StoredRows(const Dataset& data, int rows, int shift) : count(rows), weights(data.weights()) {
    for (int index = 0; index < kColumns<M>; ++index) {
      columns[index] = data.column(index) + (index < M::kColumnsA ? 0 : shift);
    }
  }

  HWY_INLINE RowOf<M, Floats> load(int row) const {
    RowOf<M, Floats> values;
    for (int index = 0; index < kColumns<M>; ++index) {
      values[index] = Floats::load(columns[index] + row);
    }
    return values;
  }
  HWY_INLINE Floats weight(int row) const { return Floats::load(weights + row); }

  int count;
  const float* weights;
  std::array<const float*, kColumns<M>> columns;
};

/// The caller's arrays, normalised as they are read: all their rows, or the stored ones.
template <class M>
struct InputRows {
  using Scalar = double;
  using Doubles = Lanes<double>;

  InputRows(const Dataset& data, Extent extent)
      : count(data.input_rows()), a(data.a().values), b(data.b().values) {
    if (extent == Extent::stored && data.size() < count) {
      count = data.size();
      picked = data.source().data();
    }
    for (int index = 0; index < kColumns<M>; ++index) {
      const bool first = index < M::kColumnsA;
      centre[index] = first ? data.a().centre[index] : data.b().centre[index - M::kColumnsA];
      scale[index] = first ? data.a().scale : data.b().scale;
    }
  }

  HWY_INLINE RowOf<M, Doubles> load(int row) const {
    RowOf<M, Doubles> values;
    load_side<M::kColumnsA>(a, row, values.data());
    if constexpr (M::kColumnsB > 0) load_side<M::kColumnsB>(b, row, &values[M::kColumnsA]);
    for (int i = 0; i < kColumns<M>; ++i) values[i] = (values[i] - centre[i]) * scale[i];
    return values;
  }
  /// Lanes past the end weigh nothing: their cost would swamp the last digits of an exact fit's.
  HWY_INLINE Doubles weight(int row) const {
    return only(Mask<double>{hn::FirstN(Doubles::Tag(), count - row)}, 1);
  }

  template <int N>
  HWY_INLINE void load_side(const double* side, int row, Doubles* to) const {
    static_assert(N <= 4, "a side has at most four columns");
    const double* from = side + std::ptrdiff_t{row} * N;
    double last[N * Doubles::kCount];
    if (HWY_UNLIKELY(picked != nullptr || row + Doubles::kCount > count)) {
      gather(side, N, row, last);
      from = last;
    }
    if constexpr (N == 1) to[0] = Doubles::load(from);
    if constexpr (N == 2) hn::LoadInterleaved2(Doubles::Tag(), from, to[0].raw, to[1].raw);
    if constexpr (N == 3) {
      hn::LoadInterleaved3(Doubles::Tag(), from, to[0].raw, to[1].raw, to[2].raw);
    }
    if constexpr (N == 4) {
      hn::LoadInterleaved4(Doubles::Tag(), from, to[0].raw, to[1].raw, to[2].raw, to[3].raw);
    }
  }

  /// Copies one vector's worth of rows, with NaN past the end.
  HWY_INLINE void gather(const double* side, std::ptrdiff_t columns, int first, double* to) const {
    for (int row = first; row < first + Doubles::kCount; ++row) {
      for (int c = 0; c < columns; ++c) {
        *to++ = row < count ? side[(picked != nullptr ? picked[row] : row) * columns + c] : NAN;
      }
    }
  }

  int count;
  const int* picked = nullptr;
  const double* a;
  const double* b;
  std::array<double, kColumns<M>> centre;
  std::array<double, kColumns<M>> scale;
};

/// Some of the rows of a run, side by side, each with a weight.
template <class M, class Scalar>
struct PackedRows {
  using T = Lanes<Scalar>;
  static constexpr int kCapacity = 256;

  HWY_INLINE void add(Mask<Scalar> inside, const RowOf<M, T>& row, T weight) {
    for (int index = 0; index < kColumns<M>; ++index) {
      packed(inside, row[index]).store(&columns[index][count]);
    }
    packed(inside, weight).store(&weights[count]);
    count += inside.count();
  }

  /// Fills the last vector with copies of the first row that have no weight.
  HWY_INLINE void pad() {
    if (count == 0) return;
    for (auto& column : columns) T(column[0]).store(&column[count]);
    T(0.0).store(&weights[count]);
  }

  HWY_INLINE RowOf<M, T> load(int row) const {
    RowOf<M, T> values;
    for (int index = 0; index < kColumns<M>; ++index) values[index] = T::load(&columns[index][row]);
    return values;
  }

  int count = 0;
  Scalar columns[kColumns<M>][kCapacity + T::kCount];
  Scalar weights[kCapacity + T::kCount];
};

template <class M, class Scalar>
HWY_INLINE std::array<Lanes<Scalar>, M::kParameters> broadcast(ParametersView model) {
  std::array<Lanes<Scalar>, M::kParameters> parameters;
#pragma GCC unroll 32
  for (int i = 0; i < M::kParameters; ++i) parameters[i] = model[i];
  return parameters;
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
