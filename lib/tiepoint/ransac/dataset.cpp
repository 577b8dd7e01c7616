#include "tiepoint/ransac/dataset.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "tiepoint/core/random.h"

namespace tiepoint {
namespace {

bool all_finite(const double* values, std::ptrdiff_t count) {
  // Only an exponent of all ones carries into the sign bit. Unlike isfinite, this vectorises.
  constexpr std::uint64_t kExponent = 0x7ff0000000000000;
  std::uint64_t carries = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    carries |= (std::bit_cast<std::uint64_t>(values[i]) & kExponent) + (std::uint64_t{1} << 52);
  }
  return carries >> 63 == 0;
}

/// The value with `rank` others below it. Counting has no branches to mispredict, and for a handful
/// of values beats nth_element.
double ranked(std::span<const double> values, int rank) {
  double found = -std::numeric_limits<double>::infinity();
  for (const double candidate : values) {
    int below = 0;
    for (const double value : values) below += value < candidate;
    found = below <= rank ? std::max(found, candidate) : found;
  }
  return found;
}

/// Centres on the median of a few rows. Distances that are far beyond most are left out of the
/// scale, and so are repeats of the centre.
void fit_frame(Side& side, std::span<const int> rows) {
  // The frame need only be rough: these keep its cost a small part of the quickest fit.
  constexpr int kFew = 11;
  constexpr std::size_t kRowsForReach = 48;
  constexpr double kWild = 8;
  side.centre.assign(side.columns, 0);
  side.scale = 1;
  if (rows.empty()) return;

  std::array<double, kFew> few;
  std::size_t count = std::min<std::size_t>(rows.size(), kFew);
  for (int column = 0; column < side.axes(); ++column) {
    for (std::size_t i = 0; i < count; ++i) few[i] = side.normalized(rows[i], column);
    side.centre[column] = ranked({few.data(), count}, static_cast<int>(count) / 2);
  }
  const auto distance = [&](int row) {
    double largest = 0;
    for (int column = 0; column < side.axes(); ++column) {
      largest = std::max(largest, std::abs(side.normalized(row, column)));
    }
    return largest;
  };
  count = 0;
  for (std::size_t i = 0; i < rows.size() && count < kFew; ++i) {
    few[count] = distance(rows[i]);
    count += few[count] > 0;
  }
  if (count == 0) return;
  const double typical = ranked({few.data(), count}, static_cast<int>(count) * 2 / 3);
  double reach = typical;
  for (const int row : rows.first(std::min(rows.size(), kRowsForReach))) {
    const double candidate = distance(row);
    reach = candidate < kWild * typical ? std::max(reach, candidate) : reach;
  }
  if (std::isnormal(1 / reach)) side.scale = 1 / reach;
}

void normalize(Side& side, std::span<const int> rows) {
  if (side.columns == 0) return;
  if (side.centre.empty()) return fit_frame(side, rows);
  Side fitted = side;
  fit_frame(fitted, rows);
  side.reach = side.scale / fitted.scale;
}

/// A counting sort, since the order need only be rough; a full one where values crowd into a bin.
std::vector<int> best_first(std::span<const double> quality, std::span<const int> source) {
  constexpr int kBins = 256;
  constexpr int kSample = 64;
  constexpr double kLowest = std::numeric_limits<double>::lowest();
  const int count = static_cast<int>(source.size());
  const auto value = [&](int row) { return std::max(kLowest, quality[source[row]]); };  // Not NaN.
  double low = -kLowest;
  double high = kLowest;
  for (int row = 0; row < count && (row < kSample || !(low < high)); ++row) {
    low = std::min(low, value(row));
    high = std::max(high, value(row));
  }
  if (!(low < high)) return {};
  high += (high - low) / 2;  // Room for the best rows, which the sample will have missed.

  std::vector<int> order(count);
  std::vector<int> bins(count);
  std::array<int, kBins> starts = {};
  const double bins_per_unit = (kBins - 1) / (high - low);
  if (std::isnormal(bins_per_unit)) {
    std::ranges::transform(
        source, bins.begin(), [&starts, quality, high, bins_per_unit](int input_row) {
          const double place = std::min(kBins - 1.0, (high - quality[input_row]) * bins_per_unit);
          const int bin = static_cast<int>(std::max(0.0, place));
          ++starts[bin];
          return bin;
        });
  }
  if (!std::isnormal(bins_per_unit) || *std::ranges::max_element(starts) > 8 + count / 3) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), value);
    return order;
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  for (int row = 0; row < count; ++row) order[starts[bins[row]]++] = row;
  return order;
}

}  // namespace

Dataset::Dataset(Side a, Side b, int input_rows, std::span<const double> quality, bool same_scale,
                 int capacity)
    : a_(std::move(a)), b_(std::move(b)), input_rows_(input_rows) {
  pick_rows(capacity);
  if (!quality.empty() && size() < input_rows_ - skipped_) admit_best(quality);
  normalize(a_, source_);
  normalize(b_, source_);
  if (same_scale) {
    const double scale = std::sqrt(a_.scale) * std::sqrt(b_.scale);
    for (Side* side : {&a_, &b_}) side->reach *= scale / std::exchange(side->scale, scale);
  }
  if (!quality.empty()) ranking_ = best_first(quality, source_);

  allocate();
  store(a_, 0);
  store(b_, a_.columns);
  std::fill_n(writable(a_.columns + b_.columns), size(), 1.0F);
}

/// Two columns at a time, which share a cache line.
void Dataset::store(const Side& side, int first_column) {
  const std::ptrdiff_t step = side.columns;
  const double scale = side.scale;
  for (int column = 0; column < side.columns && size() > 0; column += 2) {
    const int next = std::min(column + 1, side.columns - 1);
    const double* const from[] = {side.values + column, side.values + next};
    const double centre[] = {side.centre[column], side.centre[next]};
    float* const to[] = {writable(first_column + column), writable(first_column + next)};
    for (int stored = 0; const int row : source_) {
      for (int k = 0; k < 2; ++k) {
        to[k][stored] = static_cast<float>((from[k][row * step] - centre[k]) * scale);
      }
      ++stored;
    }
  }
}

bool Dataset::finite(int input_row) const {
  return all_finite(a_.values + std::ptrdiff_t{input_row} * a_.columns, a_.columns) &&
         all_finite(b_.values + std::ptrdiff_t{input_row} * b_.columns, b_.columns);
}

void Dataset::pick_rows(int capacity) {
  if (!all_finite(a_.values, std::ptrdiff_t{input_rows_} * a_.columns) ||
      !all_finite(b_.values, std::ptrdiff_t{input_rows_} * b_.columns)) {
    for (int row = 0; row < input_rows_; ++row) skipped_ += !finite(row);
  }
  // Steps of the golden ratio spread every prefix evenly over the input, however that is ordered.
  int step = std::max(1, static_cast<int>(0.6180339887 * input_rows_));
  while (input_rows_ > 0 && std::gcd(step, input_rows_) != 1) ++step;
  source_.resize(std::min(capacity, input_rows_ - skipped_));
  const auto after = [rows = input_rows_](int row, int by) {
    return row + (row < rows - by ? by : by - rows);
  };
  // Without gaps, each row follows from an earlier one than the last, which vectorises.
  constexpr int kLag = 16;
  const int one_by_one = skipped_ > 0 ? size() : std::min(kLag, size());
  int row = 0;
  for (int stored = 0; stored < one_by_one; row = after(row, step)) {
    if (skipped_ == 0 || finite(row)) source_[stored++] = row;
  }
  int* const source = source_.data();
  for (int stored = one_by_one, end = size(); stored < end; ++stored) {
    source[stored] = after(source[stored - kLag], row);
  }
}

/// A fair sample of very many rows holds hardly any of the best, which may be the only true ones.
void Dataset::admit_best(std::span<const double> quality) {
  const int room = size() / 8;
  const auto value = [&](int row) { return std::max(-HUGE_VAL, quality[row]); };  // Not NaN.
  std::vector<int> best = source_;
  const auto last = best.begin() + std::int64_t{room} * size() / input_rows_;
  std::ranges::nth_element(best, last, std::greater(), value);
  const double bar = value(*last);

  best.clear();
  for (int row = 0; row < input_rows_; ++row) {
    if (quality[row] > bar && finite(row)) best.push_back(row);
  }
  if (std::ssize(best) > 2 * room) {
    std::ranges::stable_sort(best, std::greater(), value);
    best.resize(2 * room);
  }
  const std::size_t capacity = source_.size();
  std::erase_if(source_, [&](int row) { return quality[row] > bar; });
  source_.resize(std::min(source_.size(), capacity - best.size()));
  Random random(0);
  for (const int row : best) {
    source_.push_back(row);
    std::swap(source_.back(), source_[random.below(size())]);
  }
}

void Dataset::allocate() {
  const int columns = a_.columns + b_.columns;
  stride_ = padded(size()) + kPadding;  // Room for loads that start at any row.
  storage_ = std::make_unique_for_overwrite<float[]>(std::size_t{1} * (columns + 1) * stride_);
  for (int index = 0; index <= columns; ++index) {
    std::fill(writable(index) + size(), writable(index) + stride_,
              index < columns ? std::numeric_limits<float>::quiet_NaN() : 0.0F);
  }
}

Dataset Dataset::subset(std::span<const int> rows) const {
  Dataset part;
  part.a_ = a_;
  part.b_ = b_;
  part.input_rows_ = input_rows_;
  part.skipped_ = skipped_;
  std::vector<int> new_index(size(), -1);
  part.source_.reserve(rows.size());
  for (const int row : rows) {
    new_index[row] = part.size();
    part.source_.push_back(source_[row]);
  }
  part.ranking_.reserve(rows.size());
  for (const int row : ranking_) {
    if (new_index[row] >= 0) part.ranking_.push_back(new_index[row]);
  }
  part.allocate();
  for (int index = 0; index <= a_.columns + b_.columns; ++index) {
    std::ranges::transform(rows, part.writable(index), [&](int row) { return column(index)[row]; });
  }
  return part;
}

void Dataset::favour_best(double last) {
  float* const weight = writable(a_.columns + b_.columns);
  const auto slope = static_cast<float>((1 / last - 1) / std::max(1, size()));
  float divisor = 1;
  for (const int row : ranking_) weight[row] /= std::exchange(divisor, divisor + slope);
}

void Dataset::share_votes(Spots spots) {
  const int count = size();
  // Adding 1.5 × 2²³ to a float leaves it, rounded to a whole number, in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const int bits = std::max(12, static_cast<int>(std::bit_width(8U * count)));
  std::vector<std::uint32_t> cells(count);
  std::vector<std::uint8_t> crowds(count, 1);
  for (const auto& [first, spot] : {std::pair(0, spots.a), std::pair(a_.columns, spots.b)}) {
    if (spot == 0) continue;
    const float* x = column(first);
    const float* y = column(first + 1);
    const auto per_unit = static_cast<float>(1 / spot);
    for (int row = 0; row < count; ++row) {
      cells[row] = (std::bit_cast<std::uint32_t>(x[row] * per_unit + kRounder) * 0x9e3779b1U +
                    std::bit_cast<std::uint32_t>(y[row] * per_unit + kRounder) * 0x6a09e667U) >>
                   (32 - bits);
    }
    std::vector<std::uint8_t> table(std::size_t{1} << bits);
    std::uint8_t* const counts = table.data();
    for (const std::uint32_t cell : cells) counts[cell] += counts[cell] < 255;
    std::ranges::transform(cells, crowds, crowds.begin(), [=](std::uint32_t cell, std::uint8_t n) {
      return std::max(n, counts[cell]);
    });
  }
  std::ranges::transform(
      crowds, std::span(weights(), count), writable(a_.columns + b_.columns),
      [](std::uint8_t crowd, float weight) { return weight / static_cast<float>(crowd); });
}

}  // namespace tiepoint
