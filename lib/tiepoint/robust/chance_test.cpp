#include "tiepoint/robust/chance_test.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <limits>

namespace tiepoint {
namespace {

/// The line in image b that most of some rows lie on.
class DominantLine {
 public:
  DominantLine(const Dataset& data, std::span<const int> rows, double width)
      : data_(data), width_(static_cast<float>(width)) {
    // Some pair of the first few rows lies far apart along a dominant line.
    constexpr int kFew = 6;
    std::vector<Eigen::Vector3f> rays(rows.size());
    std::ranges::transform(rows, rays.begin(), [&](int row) { return ray(row); });
    float least = std::numeric_limits<float>::infinity();
    for (int i = 0; i < std::min<int>(kFew, std::ssize(rays)); ++i) {
      for (int j = 0; j < i; ++j) {
        Eigen::Vector3f line = rays[i].cross(rays[j] - rays[i]);
        line /= data.b().wide ? line.norm() : line.head<2>().norm();
        float cost = 0;
        for (const Eigen::Vector3f& each : rays) cost += std::min(std::abs(line.dot(each)), width_);
        if (cost < least) {
          least = cost;
          line_ = line;
        }
      }
    }
  }

  std::vector<int> rows_off(std::vector<int> rows) const {
    std::erase_if(rows, [&](int row) { return std::abs(line_.dot(ray(row))) <= width_; });
    return rows;
  }

 private:
  Eigen::Vector3f ray(int row) const {
    const auto [x, y, z] = data_.ray(data_.b(), row);
    return {x, y, z};
  }

  const Dataset& data_;
  float width_;
  Eigen::Vector3f line_ = Eigen::Vector3f::Zero();
};

/// The share of rows that `model` accepts once their sides are paired at random. Unlike a formula,
/// this sees points that crowd together and models that squeeze them. About `pairs` are tried.
double measured_chance(const Problem& problem, ParametersView model, double threshold, int pairs) {
  const int rows = problem.data().b().columns > 0 ? problem.data().size() : 0;
  std::vector<float> squared;
  int tried = 0;
  int agreed = 0;
  for (int shift = 1; shift < rows && tried < pairs; ++shift) {
    squared.resize(Dataset::padded(rows - shift));
    problem.squared_residuals(model, squared, shift);
    agreed += count_within(squared, threshold);
    tried += rows - shift;
  }
  // One stray hit among few pairs is no rate.
  return std::max(0, agreed - 1) / std::max(1.0, 1.0 * tried);
}

/// Whether the inliers off their dominant line are significant. `votes` are some independent ones.
bool fixed_off_line(const ChanceTest& test, const Residuals& residuals, double threshold,
                    const std::vector<int>& votes, double probability) {
  // Any line holds two votes, and a third by luck. Five off it fix every model.
  constexpr std::size_t kOnByChance = 3;
  constexpr std::size_t kPlentyOff = 5;
  const Dataset& data = test.problem.data();
  const DominantLine line(data, votes, std::max(threshold, test.spots.b / 2));
  const std::size_t votes_off = line.rows_off(votes).size();
  const std::size_t votes_on = votes.size() - votes_off;
  if (votes_on <= kOnByChance || (votes_off >= kPlentyOff && votes_off > votes_on)) return true;

  const std::vector<int> off = line.rows_off(residuals.rows(threshold));
  const int outliers = data.size() - residuals.count(threshold);
  const Chance chance = chance_among(outliers + static_cast<int>(off.size()), test.off_line,
                                     test.off_line, probability);
  const int needed = std::max(test.off_line, outliers == 0 ? 0 : chance.votes_needed());
  return std::ssize(independent_rows(data, off, test.spots, needed)) >= needed;
}

}  // namespace

Chance chance_among(int rows, int sample_size, int fitted, double probability) {
  // The rows may allow more models than this, but no search tries as many, refits included.
  constexpr double kMostModels = 1e6;
  double models = 1;
  for (int i = 0; i < std::min(rows, sample_size); ++i) models *= (rows - i) / (i + 1.0);
  return {rows, fitted, probability, std::log(std::min(models, kMostModels))};
}

std::vector<int> independent_rows(const Dataset& data, std::span<const int> rows, Spots spots,
                                  int enough) {
  // A side has up to three axes; the missing ones stay zero.
  const auto point = [&](int row, int first, int axes) {
    Eigen::Vector3f result = Eigen::Vector3f::Zero();
    for (int i = 0; i < std::min(3, axes); ++i) result[i] = data.column(first + i)[row];
    return result;
  };
  const auto limit_a = static_cast<float>(spots.a * spots.a);
  const auto limit_b = static_cast<float>(spots.b * spots.b);
  std::vector<int> kept;
  std::vector<std::pair<Eigen::Vector3f, Eigen::Vector3f>> taken;
  kept.reserve(std::min<std::size_t>(enough, rows.size()));
  taken.reserve(kept.capacity());
  for (const int row : rows) {
    if (std::ssize(kept) >= enough) break;
    const Eigen::Vector3f a = point(row, 0, data.a().axes());
    const Eigen::Vector3f b = point(row, data.a().columns, data.b().axes());
    const bool repeats = std::ranges::any_of(taken, [&](const auto& other) {
      return (a - other.first).squaredNorm() < limit_a ||
             (b - other.second).squaredNorm() < limit_b;
    });
    if (repeats) continue;
    kept.push_back(row);
    taken.emplace_back(a, b);
  }
  return kept;
}

Status ChanceTest::operator()(ParametersView model, const Residuals& residuals,
                              double threshold) const {
  // Only thin support needs chance measured closely. Both are tuned.
  constexpr int kThinSupport = 40;
  constexpr int kPairsIfThin = 20'000;
  // Among more independent rows than this, neighbours are dense data and not repeats.
  constexpr int kPlenty = 300;
  const Dataset& data = problem.data();
  const Problem::Shape& shape = problem.shape();
  const int fitted = shape.fitted_rows();
  const int count = residuals.count(threshold);
  if (count < shape.sample_size) return Status::no_consensus;
  if (data.size() == fitted) return Status::ok;

  // A refit pulls the model towards its supporters, by the share of their freedom that it takes.
  // Where all rows agree, there was no choice of supporters to make up for.
  const bool all_agree = count == data.size();
  const double reach =
      all_agree ? threshold : threshold * std::sqrt(1.0 * count / std::max(1, count - fitted));
  const double probability =
      std::max(background.chance(reach, shape.dimensions),
               measured_chance(problem, model, reach, count > kThinSupport ? 1 : kPairsIfThin));
  const int needed =
      chance_among(data.size(), shape.sample_size, fitted, probability).votes_needed();

  const int wanted = std::min(needed, kPlenty);
  const int enough = wanted + 2;  // Two more show the dominant line better.
  std::vector<int> votes =
      independent_rows(data, residuals.rows(threshold, 2 * wanted), spots, enough);
  if (std::ssize(votes) < enough)
    votes = independent_rows(data, residuals.rows(threshold), spots, enough);
  // Repeats of one sample of a map between images, and nothing else, are that sample.
  const bool only_a_sample =
      all_agree && std::ssize(votes) == fitted && shape.dimensions == 2 && data.a().axes() == 2;
  if ((count < needed || std::ssize(votes) < wanted) && !only_a_sample) return Status::no_consensus;
  return off_line == 0 || fixed_off_line(*this, residuals, threshold, votes, probability)
             ? Status::ok
             : Status::degenerate;
}

}  // namespace tiepoint
