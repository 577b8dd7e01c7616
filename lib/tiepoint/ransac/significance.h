#pragma once

#include <span>
#include <vector>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// What chance alone would give: each of `rows` rows agrees with a model with `probability`, and a
/// model can be made to pass through any `sample_size` of them.
struct Chance {
  int rows;
  int sample_size;
  double probability;

  /// The fewest votes, the sample's among them, that hardly any of the models that the rows allow
  /// would collect (Moisan and Stival 2004). More than `rows` if no count would do.
  int votes_needed() const;
};

/// The share of rows that `model` accepts once they are paired at random. Unlike a formula, this
/// sees points that crowd together and models that squeeze them. About `pairs` pairs are tried.
double chance_agreement(const Problem& problem, ParametersView model, double threshold, int pairs);

/// Radii, in normalised units, within which two points of a side are one spot; 0 ignores the side.
struct Spots {
  double a = 0;
  double b = 0;
};

/// Up to `enough` of `rows`, no two of which share a spot in either side (Ivashechkin et al. 2021).
std::vector<int> independent_rows(const Dataset& data, std::span<const int> rows, Spots spots,
                                  int enough);

}  // namespace tiepoint
