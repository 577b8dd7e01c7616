#pragma once

#include <optional>

#include "tiepoint/robust/pipeline.h"

namespace tiepoint {

/// DEGENSAC's test (Chum, Werner and Matas 2005): a homography that at least half the inliers of an
/// epipolar model obey, be it a plane's or that of a camera that only turned. Such matches hold no
/// parallax, and leave the epipolar model partly free.
class DominantHomography {
 public:
  /// The parameters of `model` start with the matrix. `epipolar` must outlive the result.
  static std::optional<DominantHomography> find(const ProblemFactory& model,
                                                const Pipeline& epipolar, const Finding& fit);

  const Parameters& model() const { return model_; }
  double threshold() const { return threshold_; }

  /// The stored rows that clearly do not obey the homography.
  std::vector<int> rows_off() const;
  /// Those, and about a third as many that do. Random samples of them seldom lie on the plane.
  std::vector<int> balanced_rows() const;

  /// Whether the homography accounts for all that `fit` does: an information criterion prefers it,
  /// and the matches off it that agree with `fit` are no more than chance.
  bool explains(const Finding& fit) const;

 private:
  DominantHomography(const Pipeline& epipolar, const Problem& problem, Parameters model,
                     double threshold);

  bool preferred_to(const Finding& fit, const Residuals& epipolar) const;
  bool parallax_stands_out(const Finding& fit, const Residuals& epipolar) const;

  const Pipeline* epipolar_;
  Parameters model_;
  int freedoms_;
  double threshold_;
  std::vector<float> squared_;
};

}  // namespace tiepoint
