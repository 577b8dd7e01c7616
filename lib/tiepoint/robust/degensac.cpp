#include "tiepoint/robust/degensac.h"

#include <Eigen/LU>
#include <algorithm>
#include <numbers>

#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/chance_test.h"

namespace tiepoint {

std::optional<DominantHomography> DominantHomography::find(const ProblemFactory& model,
                                                           const Pipeline& epipolar,
                                                           const Finding& fit) {
  constexpr int kEnoughRows = 256;
  // A transfer error has the noise of both images, in two dimensions: √2 times their 99% gate.
  constexpr double kGateInSigmas = 4.5;
  // The last refit, to all matches, reaches so many thresholds, in so many steps. Tuned.
  constexpr double kReach = 1.5;
  constexpr int kSteps = 5;
  const Dataset& data = epipolar.data();
  const Dataset consensus = epipolar.inliers(fit, kEnoughRows);
  const auto problem = model(consensus);
  // It says nothing unless it holds as many rows as the epipolar model fits by its freedom alone.
  const int fewest = std::max({problem->shape().sample_size + 2,
                               epipolar.problem().shape().fitted_rows(), consensus.size() / 2});
  if (consensus.size() < fewest) return std::nullopt;

  const double threshold = kGateInSigmas * fit.noise.sigma;
  // With half the rows, 107 samples of four reach this confidence.
  const SearchPlan plan{.confidence = 0.999,
                        .seed = epipolar.options().seed,
                        .min_trials = 32,
                        .max_trials = 256,
                        .check_trials = 64,
                        .fewest_inliers = 1.0 * fewest};
  const ThresholdScoring msac(Score::msac, threshold, 2, epipolar.options().alpha, 1);
  Parameters found = search(*problem, msac, plan).best.model;
  if (found.empty() || Residuals(*problem, found).count(threshold) < fewest) return std::nullopt;
  const auto whole = model(data);
  whole->refit(found, {threshold, kReach * threshold}, data.size(), kSteps);
  return DominantHomography(epipolar, *whole, std::move(found), threshold);
}

DominantHomography::DominantHomography(const Pipeline& epipolar, const Problem& problem,
                                       Parameters model, double threshold)
    : epipolar_(&epipolar),
      model_(std::move(model)),
      freedoms_(problem.shape().freedoms),
      threshold_(threshold),
      squared_(Dataset::padded(problem.data().size())) {
  problem.squared_residuals(model_, squared_, 0);
}

std::vector<int> DominantHomography::rows_off() const {
  std::vector<int> rows;
  for (int row = 0; row < epipolar_->data().size(); ++row) {
    if (squared_[row] > 4 * threshold_ * threshold_) rows.push_back(row);
  }
  return rows;
}

std::vector<int> DominantHomography::balanced_rows() const {
  constexpr int kFewestOn = 32;  // Tuned.
  std::vector<int> rows = rows_off();
  const std::size_t off = rows.size();
  const std::size_t wanted = off + std::max<std::size_t>(kFewestOn, off / 3);
  for (int row = 0; row < epipolar_->data().size() && rows.size() < wanted; ++row) {
    if (squared_[row] <= threshold_ * threshold_) rows.push_back(row);
  }
  std::ranges::sort(rows);
  return rows;
}

bool DominantHomography::explains(const Finding& fit) const {
  const Residuals epipolar(epipolar_->problem(), fit.model);
  return preferred_to(fit, epipolar) && !parallax_stands_out(fit, epipolar);
}

/// GRIC (Torr 1998), with Akaike's penalty for each dimension of the set of matches that a model
/// allows: two for a homography, three for an epipolar model.
bool DominantHomography::preferred_to(const Finding& fit, const Residuals& epipolar) const {
  constexpr double kOutlierCost = 6;  // The 95% point of χ² in two dimensions.
  const Dataset& data = epipolar_->data();
  const Spots spots = epipolar_->background().spots;
  const std::vector<int> inliers = epipolar.rows(fit.threshold);
  const Eigen::Matrix3d h = matrix_at(model_.data());
  const double area_change = std::abs(h.determinant()) * std::pow(spots.a / spots.b, 2);
  const double variance = fit.noise.sigma * fit.noise.sigma;
  double excess = 0;
  for (const int row : inliers) {
    const Eigen::Vector3d ray = ray_at(data, data.a(), row);
    const double w = data.a().wide ? (h * ray).norm() / ray.norm() : h.row(2).dot(ray);
    const double both_images = 1 + area_change / std::abs(w * w * w);
    excess += std::min(kOutlierCost, squared_[row] / (variance * both_images)) -
              epipolar.squared()[row] / variance;
  }
  const auto count = static_cast<double>(inliers.size());
  const int saved = std::max(0, epipolar_->problem().shape().freedoms - freedoms_);
  // The second term is the spread of the sum itself, which matters for few matches.
  return excess <= 2 * count + 4 * std::sqrt(count) + std::log(4 * count) * saved;
}

/// A match at distance d from the homography agrees with a random epipole if its direction is right
/// to within the gate over d. Two matches fix the epipole.
bool DominantHomography::parallax_stands_out(const Finding& fit, const Residuals& epipolar) const {
  const Background& background = epipolar_->background();
  const std::vector<int> off = rows_off();
  const double floor = 2 * background.chance(fit.threshold, 1);
  std::vector<int> agreeing;
  double expected = 0;
  for (const int row : off) {
    const double sine =
        std::min(1.0, std::numbers::sqrt2 * fit.threshold / std::sqrt(squared_[row]));
    expected += std::max(floor, 2 / std::numbers::pi * std::asin(sine));
    if (epipolar.squared()[row] <= fit.threshold * fit.threshold) agreeing.push_back(row);
  }
  const int count = static_cast<int>(off.size());
  const int needed =
      std::max(3, chance_among(count, 2, 2, expected / std::max(1, count)).votes_needed());
  return std::ssize(independent_rows(epipolar_->data(), agreeing, background.spots, needed)) >=
         needed;
}

}  // namespace tiepoint
