#pragma once

#include "tiepoint/core/status.h"
#include "tiepoint/ransac/nfa.h"
#include "tiepoint/ransac/residuals.h"
#include "tiepoint/robust/background.h"

namespace tiepoint {

/// Chance among `rows`, for any model through a sample of them.
Chance chance_among(int rows, int sample_size, int fitted, double probability);

/// Up to `enough` of `rows`, no two of which share a spot in either side: the independent inliers
/// of VSAC (Ivashechkin, Barath and Matas 2021).
std::vector<int> independent_rows(const Dataset& data, std::span<const int> rows, Spots spots,
                                  int enough);

/// Whether the independent rows within a threshold of a model are more than chance would give.
struct ChanceTest {
  const Problem& problem;
  const Background& background;
  Spots spots;
  /// Matches along a line of image b fix only part of a model, which needs so many more off it.
  /// Unless those are significant by themselves, the consensus is degenerate.
  int off_line = 0;

  Status operator()(ParametersView model, const Residuals& residuals, double threshold) const;
};

}  // namespace tiepoint
