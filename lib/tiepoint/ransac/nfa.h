#pragma once

#include <array>

#include "tiepoint/ransac/scoring.h"

// The a contrario test (Moisan and Stival 2004). The number of false alarms, NFA, is how many
// models would collect a given consensus from rows without structure.

namespace tiepoint {

/// The significance that rules chance out: an NFA of one in a thousand.
inline constexpr double kSignificant = 6.9078;

/// The logarithm of the number of ways to choose k of n.
double log_choices(double n, double k);

/// What chance alone would give: a model passes through `fitted` of the `rows`, and each other row
/// agrees with it with `probability`.
struct Chance {
  int rows;
  int fitted;
  double probability;
  /// The logarithm of the number of models that could have been picked.
  double log_models = 0;

  /// −ln NFA of so many votes, the fitted rows among them.
  double significance(int votes) const;
  /// The fewest votes that are significant; more than `rows` if no count would do.
  int votes_needed() const;
};

/// AC-RANSAC's score (Moisan, Moulon and Monasse 2012), for data without a natural scale: the
/// significance at whichever threshold makes it highest. A consensus that chance could explain gets
/// no votes, so that the search goes on.
class AContrarioScoring final : public Scoring {
 public:
  struct Level {
    double threshold;
    Chance chance;
  };
  static constexpr int kLevels = 8;
  /// From wide to narrow, each threshold at most 0.63 of the one before.
  using Levels = std::array<Level, kLevels>;

  /// A consensus of under `fewest` rows is not considered.
  AContrarioScoring(const Levels& levels, int fewest);

  Support evaluate(std::span<const float> squared, const Dataset& data) const override;

 private:
  Levels levels_;
  /// For each level, the smallest consensus worth scoring.
  std::array<int, kLevels> fewest_;
};

}  // namespace tiepoint
