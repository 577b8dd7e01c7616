#include "tiepoint/estimate/linear/sample.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "tiepoint/core/random.h"

namespace tiepoint {
namespace {

/// Distinct rows, in the order of drawing, and how often each was drawn.
struct Draw {
  Matrix rows;
  std::vector<int> repeats;
  int finite = 0;
};

/// Draws one row from each of `strata` equal runs of the input, in random order.
Draw draw_rows(const Rows& all, int strata, Random& random) {
  std::vector<int> order(strata);
  for (int i = 0; i < strata; ++i) {
    const auto start = [&](std::int64_t k) { return static_cast<int>(k * all.count / strata); };
    const int other = random.below(i + 1);
    order[i] = order[other];
    order[other] = strata == all.count ? i : start(i) + random.below(start(i + 1) - start(i));
  }
  Draw draw{Matrix(strata, all.columns), {}};
  for (int i = 0; i < strata; ++i) {
    for (int c = 0; c < all.columns; ++c) draw.rows(i, c) = all(order[i], c) + 0.0;  // No −0.
  }
  draw.repeats.reserve(strata);
  std::vector<int> slots(std::bit_ceil(3UL * strata + 1), -1);
  for (int i = 0; i < strata; ++i) {
    const auto row = draw.rows.row(i);
    if (!row.allFinite()) continue;
    ++draw.finite;
    std::uint64_t hash = 0;
    for (const double value : row) hash = Random(hash ^ std::bit_cast<std::uint64_t>(value))();
    while (slots[hash &= slots.size() - 1] >= 0 && draw.rows.row(slots[hash]) != row) ++hash;
    if (slots[hash] < 0) {
      slots[hash] = static_cast<int>(draw.repeats.size());
      draw.rows.row(slots[hash]) = row;
      draw.repeats.push_back(0);
    }
    ++draw.repeats[slots[hash]];
  }
  draw.rows.conservativeResize(std::ssize(draw.repeats), Eigen::NoChange);
  return draw;
}

/// What the first values of a column tell about it.
struct Profile {
  Profile(const Matrix& rows, int column) {
    constexpr Eigen::Index kValues = 128;
    const auto first = rows.col(column).head(std::min(kValues, rows.rows()));
    std::vector<double> values(first.begin(), first.end());
    std::ranges::sort(values);
    count = static_cast<int>(values.size());
    median = values[count / 2];
    find_ties(values);
    find_step(values);
    floats = std::ranges::all_of(values, [](double v) { return static_cast<float>(v) == v; }) &&
             std::ranges::any_of(values, [](double v) { return v != std::floor(v); });

    for (double& value : values) value = std::abs(value - median);
    std::erase(values, 0.0);
    if (values.empty()) return;
    const auto typical = values.begin() + (std::ssize(values) - 1) * 2 / 3;
    std::nth_element(values.begin(), typical, values.end());
    spread = *typical;
  }

  void find_ties(const std::vector<double>& sorted) {
    for (int i = 0, run = 0; i < count; ++i) {
      run = i > 0 && sorted[i] == sorted[i - 1] ? run + 1 : 1;
      levels += run == 1;
      if (run > mode_count) mode = sorted[i], mode_count = run;
    }
  }

  /// The smallest gap between values if it recurs, or else their last decimal place.
  void find_step(const std::vector<double>& sorted) {
    constexpr double kSame = 0.001;  // Relative.
    constexpr double kFinestDecimal = 1e-6;
    double least = std::numeric_limits<double>::infinity();
    int times = 0;
    for (int i = 1; i < count; ++i) {
      const double gap = sorted[i] - sorted[i - 1];
      if (gap > 0 && gap < (1 - kSame) * least) least = gap, times = 0;
      times += gap > 0 && gap < (1 + kSame) * least;
    }
    if (times >= 2) step = least;
    for (double unit = 1; step == 0 && unit * kFinestDecimal <= 1; unit *= 10) {
      const auto whole = [&](double v) {
        return std::abs(v * unit - std::rint(v * unit)) < kFinestDecimal;
      };
      if (std::ranges::all_of(sorted, whole) && least * unit > 1 - kSame) step = 1 / unit;
    }
  }

  bool tied() const { return 2 * levels <= count; }

  int count = 0;
  int levels = 0;
  double mode = 0;
  int mode_count = 0;
  double median = 0;
  /// A typical distance from the median; 0 if there is none.
  double spread = 0;
  /// What the values are rounded to; 0 if nothing.
  double step = 0;
  /// Whether the values have been through single precision.
  bool floats = false;
};

/// The most repeats of a row that are in keeping with those of the others.
int usual_repeats(const Draw& draw, int row) {
  constexpr int kTimesTheMean = 4;  // Tuned.
  const auto others = static_cast<int>(draw.repeats.size()) - 1;
  return others == 0 ? draw.finite : kTimesTheMean * (draw.finite - draw.repeats[row]) / others;
}

Matrix with_repeats(const Draw& draw, int most, Random& random) {
  std::vector<int> order;
  for (int i = 0; i < std::ssize(draw.repeats); ++i) {
    order.insert(order.end(), std::min(draw.repeats[i], usual_repeats(draw, i)), i);
  }
  for (int i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[random.below(i + 1)]);
  order.resize(std::min<std::size_t>(order.size(), most));
  return draw.rows(order, Eigen::all);
}

Piles piles_of(const Draw& draw) {
  constexpr std::size_t kMost = 8;
  const auto distinct = static_cast<int>(draw.repeats.size());
  std::vector<int> piles;
  for (int i = 0; i < distinct && piles.size() < kMost; ++i) {
    if (draw.repeats[i] > usual_repeats(draw, i)) piles.push_back(i);
  }
  return {draw.rows(piles, Eigen::all), Eigen::VectorXd::Zero(draw.rows.cols())};
}

/// Takes out the specks of a cloud: boxes that are tiny beside it, yet hold several percent of it.
/// If they hold most of it, they are what was scanned.
void remove_specks(Matrix& rows, Piles& piles) {
  // All tuned. A speck holds so many of the rows looked at, and one in so many besides.
  constexpr int kProbes = 64;
  constexpr Eigen::Index kRows = 384;
  constexpr double kSize = 1.0 / 32;
  constexpr int kFewestHeld = 8;
  constexpr int kOneHeldIn = 30;
  const Eigen::Array<float, Eigen::Dynamic, 3> few =
      (rows.topRows(std::min(rows.rows(), kRows)).rowwise() - rows.row(0)).cast<float>();
  const Eigen::Index count = few.rows();
  if (count < kProbes) return;
  Piles specks{Matrix(0, 3), Eigen::VectorXd(3)};
  for (int c = 0; c < 3; ++c) {
    std::vector<float> values(few.col(c).begin(), few.col(c).begin() + kProbes);
    std::ranges::sort(values);
    specks.reach[c] = kSize * (values[kProbes - 4] - values[3]);
  }
  const Eigen::Array3f reach = specks.reach.cast<float>();
  for (int probe = 0; probe < kProbes; ++probe) {
    int near = 0;
    for (int i = 0; i < count; ++i) {
      near += (std::abs(few(i, 0) - few(probe, 0)) <= reach[0]) &
              (std::abs(few(i, 1) - few(probe, 1)) <= reach[1]) &
              (std::abs(few(i, 2) - few(probe, 2)) <= reach[2]);
    }
    if (near < kFewestHeld + count / kOneHeldIn || specks.holds(&rows(probe, 0))) continue;
    specks.centres.conservativeResize(specks.centres.rows() + 1, 3);
    specks.centres.bottomRows<1>() = rows.row(probe);
  }
  if (specks.centres.rows() == 0) return;

  specks.reach *= 2;
  std::vector<int> kept;
  for (int i = 0; i < rows.rows(); ++i) {
    if (!specks.holds(&rows(i, 0))) kept.push_back(i);
  }
  if (2 * std::ssize(kept) < rows.rows()) return;
  rows = rows(kept, Eigen::all).eval();
  specks.centres.conservativeResize(specks.centres.rows() + piles.centres.rows(), 3);
  specks.centres.bottomRows(piles.centres.rows()) = piles.centres;
  piles = std::move(specks);
}

/// Moves the rows with a stand-in response to the end, and counts them. That is a value which
/// repeats, in a minority, while three quarters of the others are distinct.
int move_filled_in_last(Matrix& rows, const Profile& response) {
  constexpr int kFewestRepeats = 4;  // Tuned.
  const int others = response.count - response.mode_count;
  if (response.mode_count < kFewestRepeats || response.mode_count >= others ||
      4 * response.levels < 3 * others) {
    return 0;
  }
  std::vector<int> order(rows.rows());
  std::iota(order.begin(), order.end(), 0);
  const auto filled = std::stable_partition(order.begin(), order.end(), [&](int row) {
    return rows(row, rows.cols() - 1) != response.mode;
  });
  rows = rows(order, Eigen::all).eval();
  return static_cast<int>(order.end() - filled);
}

/// Blurring a column that is exact, like a count of days, would hide small outliers. So only those
/// are blurred whose steps alone make structure, and the finest one of a grid.
Matrix spread_over_steps(Matrix rows, std::span<const Profile> columns, Distance distance,
                         Random& random) {
  const bool grid = std::ranges::all_of(columns, [](const Profile& p) { return p.step > 0; });
  const auto finest = std::ranges::min_element(columns, {}, &Profile::step) - columns.begin();
  for (int c = 0; c < rows.cols(); ++c) {
    const Profile& column = columns[c];
    const bool wanted = distance == Distance::vertical ? c == rows.cols() - 1
                                                       : column.tied() || (grid && c == finest);
    // In a handful of rows, exact agreement is too rare to be an accident of rounding.
    constexpr int kHandful = 12;
    if (column.count <= kHandful && !column.tied()) continue;
    if (!wanted || column.step == 0 || 2 * column.mode_count > column.count) continue;
    for (double& value : rows.col(c)) value += column.step * random.uniform(-0.5, 0.5);
  }
  return rows;
}

}  // namespace

LinearSample::LinearSample(const Rows& all, Distance distance, std::uint64_t seed) {
  // Enough rows for a structure with 2% of them, and to fix every column. More are drawn while most
  // are repeats, up to so many times as many.
  const int wanted = std::max(2048, 24 * all.columns);
  constexpr int kMostRepeats = 40;
  constexpr int kMostDrawn = 1 << 21;
  Random random(seed);
  Draw draw;
  for (int strata = wanted;; strata *= 3) {
    complete = strata >= all.count;
    draw = draw_rows(all, std::min(strata, all.count), random);
    const bool enough = 2 * draw.rows.rows() >= wanted || draw.finite >= kMostRepeats * wanted;
    if (complete || enough || strata > kMostDrawn) break;
  }
  finite = draw.finite;
  if (finite == 0) return;

  std::vector<Profile> columns;
  columns.reserve(all.columns);
  for (int c = 0; c < all.columns; ++c) columns.emplace_back(draw.rows, c);
  if (std::ranges::all_of(columns, &Profile::tied)) {
    rows = with_repeats(draw, wanted, random);
    for (int c = 0; c < all.columns; ++c) columns[c] = Profile(rows, c);
  } else {
    rows = draw.rows.topRows(std::min<Eigen::Index>(wanted, draw.rows.rows()));
    piles = piles_of(draw);
    if (distance == Distance::perpendicular && all.columns == 3) remove_specks(rows, piles);
  }
  if (distance == Distance::vertical) filled_in = move_filled_in_last(rows, columns.back());
  spread_out = spread_over_steps(rows, columns, distance, random);

  constexpr double kFarOut = 5;  // In spreads. Tuned.
  centre.resize(all.columns);
  rounding.resize(all.columns);
  weights.assign(size(), 1);
  for (int c = 0; c < all.columns; ++c) {
    const Profile& column = columns[c];
    const double magnitude = std::abs(column.median) + 2 * column.spread;
    centre[c] = column.median;
    // Half a unit in the last place of a float, a few of a double, and what sums of squares lose.
    rounding[c] = 1e-12 * column.spread + (column.floats ? 6e-8 : 1e-15) * magnitude;
    for (int i = 0; i < size() && column.spread > 0; ++i) {
      const double gap = std::abs(rows(i, c) - column.median);
      if (gap <= kFarOut * column.spread) continue;
      weights[i] = std::min(weights[i], std::pow(kFarOut * column.spread / gap, 2));
    }
  }
}

Piles LinearSample::filled_in_rows() const {
  Piles filled{rows.bottomRows(1), Eigen::VectorXd::Constant(rows.cols(), HUGE_VAL)};
  filled.reach[rows.cols() - 1] = 0;
  return filled;
}

double LinearSample::least_sigma(const Eigen::VectorXd& normal) const {
  constexpr double kTiniest = 1e-150;
  return std::max({kTiniest, normal.cwiseAbs().dot(rounding), 1e-15 * rounding.minCoeff()});
}

}  // namespace tiepoint
