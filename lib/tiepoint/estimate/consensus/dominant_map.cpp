#include "tiepoint/estimate/consensus/dominant_map.h"

#include <Eigen/LU>
#include <algorithm>
#include <numbers>

#include "tiepoint/models/matrices.h"

namespace tiepoint {

std::optional<DominantMap> DominantMap::find(TransferModel map, const Consensus& epipolar,
                                             const Finding& fit, double aspect) {
  constexpr int kEnoughRows = 256;
  const Dataset& data = epipolar.problem().data();
  const Dataset consensus =
      data.subset(Residuals(epipolar.problem(), fit.model).rows(fit.threshold, kEnoughRows));
  const Spots spots = epipolar.frame().spots();
  const TransferSetup setup{spots.a / 2, spots.b / 2, aspect};
  const auto problem = transfer_problem(map, consensus, setup);
  const int fewest = std::max(problem->shape().sample_size + 2, consensus.size() / 2);
  if (consensus.size() < fewest) return std::nullopt;

  // A transfer error has the noise of both images, in two dimensions.
  const double threshold = 4.5 * fit.noise.sigma;
  const SearchPlan plan{.confidence = 0.999,
                        .seed = epipolar.options().seed,
                        .min_trials = 32,
                        .max_trials = 256,
                        .check_trials = 64,
                        .fewest_inliers = 1.0 * fewest};
  Parameters model =
      search(*problem, ThresholdJudge(Score::msac, threshold, 2, 0.01, 1), plan).best.model;
  if (model.empty()) return std::nullopt;
  if (count_within(Residuals(*problem, model).squared(), threshold) < fewest) return std::nullopt;
  const auto whole = transfer_problem(map, data, setup);
  whole->refit(model, {threshold, 1.5 * threshold}, data.size(), 5);
  return DominantMap(epipolar, *whole, std::move(model), threshold);
}

DominantMap::DominantMap(const Consensus& epipolar, const Problem& problem, Parameters model,
                         double threshold)
    : epipolar_(&epipolar),
      model_(std::move(model)),
      freedoms_(problem.shape().freedoms),
      threshold_(threshold),
      squared_(Dataset::padded(problem.data().size())) {
  problem.squared_residuals(model_, squared_, 0);
}

std::vector<int> DominantMap::rows_off() const {
  std::vector<int> rows;
  for (int row = 0; row < epipolar_->problem().data().size(); ++row) {
    if (squared_[row] > 4 * threshold_ * threshold_) rows.push_back(row);
  }
  return rows;
}

std::vector<int> DominantMap::balanced_rows() const {
  constexpr int kFewestOn = 32;
  std::vector<int> rows = rows_off();
  const std::size_t off = rows.size();
  const std::size_t wanted = off + std::max<std::size_t>(kFewestOn, off / 3);
  for (int row = 0; row < epipolar_->problem().data().size() && rows.size() < wanted; ++row) {
    if (squared_[row] <= threshold_ * threshold_) rows.push_back(row);
  }
  std::ranges::sort(rows);
  return rows;
}

bool DominantMap::explains(const Finding& fit) const {
  const Residuals epipolar(epipolar_->problem(), fit.model);
  return preferred_to(fit, epipolar) && !parallax_stands_out(fit, epipolar);
}

/// GRIC (Torr 1998), with Akaike's penalty for each dimension of the set of matches that a model
/// allows: two for a map, three for an epipolar model.
bool DominantMap::preferred_to(const Finding& fit, const Residuals& epipolar) const {
  const Dataset& data = epipolar_->problem().data();
  const Frame& frame = epipolar_->frame();
  const std::vector<int> inliers = epipolar.rows(fit.threshold);
  const Eigen::Matrix3d h = matrix_at(model_.data());
  const double area_change =
      std::abs(h.determinant()) * std::pow(frame.diagonal_a / frame.diagonal_b, 2);
  const double variance = fit.noise.sigma * fit.noise.sigma;
  double excess = 0;
  for (const int row : inliers) {
    const double w = h.row(2).dot(Eigen::Vector3d(data.column(0)[row], data.column(1)[row], 1));
    const double both_images = 1 + area_change / std::abs(w * w * w);
    excess += std::min(6.0, squared_[row] / (variance * both_images)) -
              epipolar.squared()[row] / variance;
  }
  const auto count = static_cast<double>(inliers.size());
  const int saved = std::max(0, epipolar_->problem().shape().freedoms - freedoms_);
  // The second term is the spread of the sum itself, which matters for few matches.
  return excess <= 2 * count + 4 * std::sqrt(count) + std::log(4 * count) * saved;
}

/// A match at distance d from the map agrees with a random epipole if its direction is right to
/// within the gate over d. Two matches fix the epipole.
bool DominantMap::parallax_stands_out(const Finding& fit, const Residuals& epipolar) const {
  const std::vector<int> off = rows_off();
  const double floor = 2 * epipolar_->uniform_chance(fit.threshold);
  std::vector<int> agreeing;
  double expected = 0;
  for (const int row : off) {
    const double sine =
        std::min(1.0, std::numbers::sqrt2 * fit.threshold / std::sqrt(squared_[row]));
    expected += std::max(floor, 2 / std::numbers::pi * std::asin(sine));
    if (epipolar.squared()[row] <= fit.threshold * fit.threshold) agreeing.push_back(row);
  }
  const int count = static_cast<int>(off.size());
  const int needed = std::max(3, Chance{count, 2, expected / std::max(1, count)}.votes_needed());
  return std::ssize(independent_rows(epipolar_->problem().data(), agreeing,
                                     epipolar_->frame().spots(), needed)) >= needed;
}

}  // namespace tiepoint
