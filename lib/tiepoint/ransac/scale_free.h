#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "tiepoint/ransac/judge.h"

namespace tiepoint {

/// A threshold to try, and what chance would give there.
struct Level {
  double threshold;
  /// That a row without structure lies within the threshold.
  double probability;
  /// The logarithm of the number of models that this threshold can tell apart.
  double log_models;
};

/// The logarithm of the number of ways to choose k of n.
double log_choices(double n, double k);

/// −ln of the number of models that would collect so many of `rows` rows by chance, the sample's
/// among them (Moisan and Stival 2004).
double surprise(int inliers, int rows, int sample_size, const Level& level);

/// For data without a natural scale: rates a hypothesis at whichever threshold makes its consensus
/// most surprising. A consensus that chance could explain has no support, so the search goes on.
class ScaleFreeJudge final : public Judge {
 public:
  /// The surprise that rules chance out.
  static constexpr double kSignificant = 7;

  static constexpr int kLevels = 8;
  /// From wide to narrow, each at most 0.63 of the one before.
  using Levels = std::array<Level, kLevels>;

  /// A consensus of under `fewest` rows is not considered.
  ScaleFreeJudge(const Levels& levels, int rows, int sample_size, int fewest);

  Rating rate(std::span<const float> squared, const Dataset& data) const override;
  double screening_threshold(const Rating& /*best*/) const override { return 0; }

 private:
  Levels levels_;
  int rows_;
  int sample_size_;
  /// For each level, the smallest consensus worth rating.
  std::array<int, kLevels> fewest_;
};

/// Gaussian inliers on a background of outliers that is even near the model.
struct Mixture {
  double sigma = 0;
  /// The residual up to which a row is more likely an inlier than not, within sensible bounds.
  double reach = 0;
};

/// A model that is to be settled on its inliers. The calls work on the model as it stands.
struct Settling {
  int rows;
  /// Of a residual: 1 or 3.
  int dimensions;
  int freedoms;
  /// Takes the place of the mixture's reach.
  std::optional<double> threshold;
  /// Without it, a model that was found at a `threshold` stays as it is.
  bool refine;
  /// Gives the residual of each row. Signs are ignored.
  std::function<void(std::span<double>)> measure;
  /// Noise below this is rounding.
  std::function<double()> least_sigma;
  /// Fits the model to the rows within reach.
  std::function<void(std::span<const double> residuals, double reach)> refit;
};

/// From a first guess of the noise, estimates it and refits to the rows within its reach in turn,
/// until those stay the same.
Mixture settle(const Settling& model, double sigma);

}  // namespace tiepoint
