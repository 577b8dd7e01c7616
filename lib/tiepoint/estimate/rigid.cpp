#include "tiepoint/estimate/rigid.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <utility>

#include "tiepoint/core/median.h"
#include "tiepoint/estimate/rows.h"
#include "tiepoint/models/linear.h"
#include "tiepoint/models/matrices.h"
#include "tiepoint/models/motion.h"
#include "tiepoint/ransac/noise.h"
#include "tiepoint/ransac/scale_free.h"
#include "tiepoint/ransac/search.h"
#include "tiepoint/ransac/significance.h"
#include "tiepoint/ransac/statistics.h"

// Distances are in the dataset's normalised units until the result is written.

namespace tiepoint {
namespace {

/// A motion has the freedoms of two points: the third one of a sample already tests it.
constexpr int kFreePoints = 2;

/// How likely a point of b is to lie near a given place among them, from the distances between
/// them.
class Crowding {
 public:
  explicit Crowding(const Dataset& data) : rows_(data.size()) {
    constexpr int kPairs = 4000;
    for (int shift = 1; shift < std::min(rows_, 200) && std::ssize(squared_) < kPairs; ++shift) {
      for (int row = 0; row + shift < rows_ && std::ssize(squared_) < kPairs; ++row) {
        float sum = 0;
        for (int c = 3; c < 6; ++c) {
          const float gap = data.column(c)[row] - data.column(c)[row + shift];
          sum += gap * gap;
        }
        if (sum > 0) squared_.push_back(sum);  // Repeats are dealt with apart.
      }
    }
    pairs_ = static_cast<int>(squared_.size());
    std::vector<float> few(squared_.begin(), squared_.begin() + std::min(pairs_, 200));
    std::erase_if(few, [](float value) { return !std::isnormal(value); });
    extent_ = std::sqrt(median(std::move(few)));
    squared_.resize(Dataset::padded(pairs_), NAN);
  }

  /// The median distance between two points; 0 if all are in one place.
  double extent() const { return extent_; }

  Level level(double threshold) const {
    const double seen = std::max(0, count_within(squared_, threshold) - 1) / (1.0 * pairs_);
    return {threshold, std::clamp(std::max(seen, std::pow(threshold / extent_, 3)), 1e-300, 1.0),
            log_choices(rows_, 3)};
  }

 private:
  int rows_;
  int pairs_ = 0;
  double extent_ = 0;
  std::vector<float> squared_;
};

/// The spread of points in the second of their main directions, and in the first.
std::pair<double, double> breadth_and_length(const Points<3>& points) {
  const Moments all = moments({points}, {points.row(0), Eigen::Vector3d::UnitZ()}, {});
  const Axes axes(all.covariance.topLeftCorner(3, 3));
  return {std::sqrt(axes.variances[1]), std::sqrt(axes.variances[2])};
}

Points<3> normalized(const Side& side, std::span<const int> rows) {
  Points<3> points(rows.size(), 3);
  for (int i = 0; i < points.rows(); ++i) {
    for (int c = 0; c < 3; ++c) points(i, c) = side.normalized(rows[i], c);
  }
  return points;
}

class MotionFitter {
 public:
  MotionFitter(const Dataset& data, const RigidOptions& options)
      : data_(data),
        options_(options.ransac),
        scaled_(options.scale),
        crowding_(data),
        gate_(chi_squared_gate(1, 3, options_.alpha)),
        threshold_(options_.given_threshold(3)) {
    if (threshold_) *threshold_ *= data.b().scale;
    result_.skipped = data.skipped();
    result_.clear_rows(data.input_rows());
  }

  Estimate<Motion> run() {
    result_.status = data_.size() < 3 ? Status::too_few_points : fit();
    if (result_.ok() && !threshold_ && options_.needs_threshold()) {
      threshold_ = gate_ * noise_.sigma;
      result_.status = fit();
    }
    if (result_.ok()) write_result();
    return std::move(result_);
  }

 private:
  Status fit() {
    const auto [breadth, length] = breadth_and_length(
        normalized(data_.a(), data_.source().first(std::min(data_.size(), 512))));
    if (crowding_.extent() == 0 || length == 0) return Status::degenerate;
    const Hypothesis best = search_motion();
    if (best.model.empty()) {
      return breadth < 1e-3 * length ? Status::degenerate : Status::no_consensus;
    }
    model_ = best.model;
    noise_ = settle_on_inliers(best.rating.threshold / 2);

    // Repeats of a point are one piece of evidence.
    constexpr int kPlenty = 300;
    const double threshold =
        std::max(kFinest, std::min(threshold_.value_or(HUGE_VAL), gate_ * noise_.sigma));
    const std::vector<int> stored = Residuals(*problem_, model_).rows(threshold);
    if (stored.size() < 3) return Status::no_consensus;
    const double spot = std::min(threshold, 0.02 * crowding_.extent());
    const auto distinct = independent_rows(data_, stored, {spot, spot}, kPlenty).size();
    const auto votes = static_cast<int>(distinct < kPlenty ? distinct : stored.size());
    if (surprise(votes, data_.size(), kFreePoints, crowding_.level(threshold)) <
        ScaleFreeJudge::kSignificant) {
      return Status::no_consensus;
    }
    const Points<3> inliers = normalized(data_.b(), data_.subset(stored).source());
    return breadth_and_length(inliers).first > 2 * noise_.sigma ? Status::ok : Status::degenerate;
  }

  Hypothesis search_motion() {
    constexpr int kBudget = 600'000;
    const double searched = std::max(kFinest, threshold_.value_or(0));
    problem_ = motion_problem(
        data_, threshold_ ? MotionSetup{scaled_, 2 * searched, 0} : MotionSetup{scaled_, 0, 0.2});
    const SearchPlan plan = {.confidence = options_.confidence,
                             .seed = options_.seed,
                             .min_trials = options_.min_trials,
                             .max_trials = options_.max_trials > 0
                                               ? options_.max_trials
                                               : std::max(kBudget, options_.min_trials),
                             .fewest_inliers = std::max(4.0, 0.02 * data_.size()),
                             .optimize = options_.refine || !threshold_};
    SearchResult found;
    if (threshold_) {
      found = search(
          *problem_,
          ThresholdJudge(options_.score, searched, 3, options_.alpha, 2 * crowding_.extent()),
          plan);
    } else {
      constexpr std::array kShares = {0.4, 0.2, 0.08, 0.025, 6e-3, 1e-3, 2e-4, 3e-5};
      ScaleFreeJudge::Levels levels;
      std::ranges::transform(kShares, levels.begin(), [&](double share) {
        return crowding_.level(share * crowding_.extent());
      });
      found = search(*problem_, ScaleFreeJudge(levels, data_.size(), kFreePoints, 3), plan);
    }
    result_.trials += found.trials;
    result_.budget_exhausted = found.budget_exhausted;
    return found.best;
  }

  Mixture settle_on_inliers(double sigma) {
    const double offset =
        std::max(data_.a().scale * Eigen::Vector3d::Map(data_.a().centre.data()).norm(),
                 data_.b().scale * Eigen::Vector3d::Map(data_.b().centre.data()).norm());
    // A model from a sample in single precision cannot meet a finer threshold yet.
    double least_reach = threshold_ ? kFinest : 0;
    const auto refit_within = [&](std::span<const double> residuals, double reach) {
      refit(residuals, std::max(reach, std::exchange(least_reach, 0)));
    };
    const Settling model{
        .rows = data_.input_rows(),
        .dimensions = 3,
        .freedoms = scaled_ ? 7 : 6,
        .threshold = threshold_,
        .refine = options_.refine,
        .measure = [&](std::span<double> out) { problem_->measure(model_, 1, out); },
        .least_sigma = [&] { return 1e-12 + 1e-15 * offset; },
        .refit = refit_within};
    return settle(model, sigma);
  }

  /// Umeyama 1991, which turns the weakest axis around rather than return a reflection.
  void refit(std::span<const double> residuals, double reach) {
    std::vector<int> rows;
    for (int row = 0; row < data_.input_rows(); ++row) {
      if (residuals[row] <= reach) rows.push_back(row);
    }
    if (rows.size() < 3) return;
    const Eigen::Matrix4d fitted = Eigen::umeyama(normalized(data_.a(), rows).transpose(),
                                                  normalized(data_.b(), rows).transpose(), scaled_);
    write_rigid({fitted.topLeftCorner<3, 3>(), fitted.topRightCorner<3, 1>()}, model_.data());
  }

  void write_result() {
    const Side& a = data_.a();
    const Side& b = data_.b();
    const auto [linear, shift] = rigid_at(model_.data());
    const double size = scaled_ ? linear.row(0).norm() : 1;
    Motion& motion = result_.model.emplace();
    motion.rotation = linear / size;
    motion.scale = size * a.scale / b.scale;
    motion.translation = shift / b.scale + Eigen::Vector3d::Map(b.centre.data()) -
                         motion.scale * motion.rotation * Eigen::Vector3d::Map(a.centre.data());
    result_.sigma = options_.sigma.value_or(noise_.sigma / b.scale);
    result_.threshold =
        options_.threshold.value_or(threshold_ ? *threshold_ / b.scale : gate_ * result_.sigma);
    measure_rows(*problem_, model_, 1 / b.scale, result_);
  }

  /// The search is in single precision.
  static constexpr double kFinest = 1e-5;

  const Dataset& data_;
  const RansacOptions& options_;
  bool scaled_;
  Crowding crowding_;
  /// The threshold, in sigmas.
  double gate_;
  std::optional<double> threshold_;
  std::unique_ptr<Problem> problem_;
  Parameters model_;
  Mixture noise_;
  Estimate<Motion> result_;
};

}  // namespace

Eigen::Matrix4d Motion::matrix() const {
  Eigen::Matrix4d result = Eigen::Matrix4d::Identity();
  result.topRows<3>() << scale * rotation, translation;
  return result;
}

Settings settings(RigidOptions& options) {
  return settings(options.ransac) + Settings{{"scale", &options.scale, "Fit a uniform scale too"}};
}

Estimate<Motion> find_rigid(const PointsView<3>& a, const PointsView<3>& b,
                            const RigidOptions& options) {
  constexpr int kSearchedRows = 4096;
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), {}, options.ransac);
  const Dataset data({a.data(), 3}, {b.data(), 3}, rows, {}, !options.scale, kSearchedRows);
  return MotionFitter(data, options).run();
}

}  // namespace tiepoint
