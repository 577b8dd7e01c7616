#include "tiepoint/robust/background.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/core/median.h"
#include "tiepoint/ransac/residuals.h"

namespace tiepoint {
namespace {

/// Whether a model in the side's own units can be written in doubles without overflow.
bool in_range(const Side& side) {
  constexpr double kMost = 1e50;
  return side.scale < kMost && side.scale > 1 / kMost &&
         std::ranges::all_of(side.centre, [](double value) { return std::abs(value) < kMost; });
}

/// The squared distances within some pairs of different points, in the given columns.
std::vector<float> pair_distances(const Dataset& data, int first, int end) {
  constexpr int kPairs = 4000;
  constexpr int kMostShifts = 200;  // Ends the search where nearly all points are one.
  std::vector<float> squared;
  for (int shift = 1; shift < std::min(data.size(), kMostShifts) && std::ssize(squared) < kPairs;
       ++shift) {
    const int count = data.size() - shift;
    squared.resize(squared.size() + count);
    const auto added = squared.end() - count;
    for (int c = first; c < end; ++c) {
      const float* const values = data.column(c);
      for (int row = 0; row < count; ++row) {
        const float gap = values[row] - values[row + shift];
        added[row] += gap * gap;
      }
    }
    squared.erase(
        std::remove_if(added, squared.end(), [](float sum) { return !std::isnormal(sum); }),
        squared.end());
  }
  return squared;
}

}  // namespace

Background image_background(const Dataset& data, const Hints& hints, double unit_a, double unit_b) {
  // Of a 4:3 image: its diagonal where its points reach 1 from the middle, and its area and a
  // typical line across it where the diagonal is 1.
  constexpr double kDiagonalPerReach = 2.5;
  constexpr double kArea = 0.48;
  constexpr double kChord = 0.75;
  // Shares of the diagonal. The spot is tuned; the noise keeps exact data that were rounded to
  // floats or to two decimals.
  constexpr double kSpot = 0.004;
  constexpr double kLeastSigma = 5e-6;

  const auto diagonal = [](const Side& side, std::optional<Size> size, double unit) {
    if (side.axes() != 2) return 0.0;
    return size ? size->diagonal() / unit : kDiagonalPerReach * side.reach;
  };
  const double extent = diagonal(data.b(), hints.size_b, unit_b);
  const double filled = std::min(extent, kDiagonalPerReach * data.b().reach);
  const auto chance = [filled](double radius, int dimensions) {
    const double share = radius / filled;
    // A Sampson distance is shared between two images, so its band in one is √2 times as wide.
    const double band = 2 * std::numbers::sqrt2 * share * kChord;
    return (dimensions == 1 ? band : std::numbers::pi * share * share) / kArea;
  };
  return {unit_b, in_range(data.a()) && in_range(data.b()) ? extent : 0,
          Spots{diagonal(data.a(), hints.size_a, unit_a), extent} * kSpot, chance,
          [extent](ParametersView) { return kLeastSigma * extent; }};
}

Background cloud_background(const Dataset& data) {
  constexpr std::size_t kPairsForExtent = 200;
  constexpr double kSpot = 0.02;  // Of the extent. Tuned.
  // The largest round shell of half-width r in a cube holds 4.6 r / extent of it.
  constexpr double kShell = 5;
  const bool paired = data.b().columns > 0;
  const int first = paired ? data.a().columns : 0;
  std::vector<float> squared = pair_distances(data, first, data.a().columns + data.b().columns);
  const auto pairs = static_cast<int>(squared.size());
  const auto few = std::span(squared).first(std::min(squared.size(), kPairsForExtent));
  const double extent = std::sqrt(median(std::vector(few.begin(), few.end())));
  squared.resize(Dataset::padded(pairs), NAN);

  const auto chance = [=, squared = std::move(squared)](double radius, int dimensions) {
    const double even = dimensions == 1 ? kShell * radius / extent : std::pow(radius / extent, 3);
    const double crowded = std::max(0, count_within(squared, radius) - 1) / (1.0 * pairs);
    return std::clamp(std::max(even, crowded), 1e-300, 1.0);
  };
  // Doubles keep 16 digits of coordinates, however far from the origin those lie.
  double offset = 0;
  for (const Side* side : {&data.a(), &data.b()}) {
    for (const double value : side->centre) offset = std::hypot(offset, side->scale * value);
  }
  return {1 / (paired ? data.b() : data.a()).scale, extent,
          Spots{1, paired ? 1.0 : 0} * (kSpot * extent), chance,
          [offset](ParametersView) { return 1e-12 + 1e-15 * offset; }};
}

}  // namespace tiepoint
