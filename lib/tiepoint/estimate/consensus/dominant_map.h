#pragma once

#include <optional>

#include "tiepoint/estimate/consensus/consensus.h"
#include "tiepoint/models/transfer.h"

namespace tiepoint {

/// A homography or a pure rotation that at least half the inliers of an epipolar model obey. Such
/// matches hold no parallax, and leave the epipolar model partly free.
class DominantMap {
 public:
  /// `epipolar` must outlive the result. `aspect` is as in `TransferSetup`.
  static std::optional<DominantMap> find(TransferModel map, const Consensus& epipolar,
                                         const Finding& fit, double aspect = 1);

  const Parameters& model() const { return model_; }
  double threshold() const { return threshold_; }

  /// The stored rows that clearly do not obey the map.
  std::vector<int> rows_off() const;
  /// Those, and about a third as many that do. Random samples of them seldom lie on the plane.
  std::vector<int> balanced_rows() const;

  /// Whether the map accounts for all that `fit` does: an information criterion prefers it, and the
  /// matches off it that agree with `fit` are no more than chance.
  bool explains(const Finding& fit) const;

 private:
  DominantMap(const Consensus& epipolar, const Problem& problem, Parameters model,
              double threshold);

  bool preferred_to(const Finding& fit, const Residuals& epipolar) const;
  bool parallax_stands_out(const Finding& fit, const Residuals& epipolar) const;

  const Consensus* epipolar_;
  Parameters model_;
  int freedoms_;
  double threshold_;
  std::vector<float> squared_;
};

}  // namespace tiepoint
