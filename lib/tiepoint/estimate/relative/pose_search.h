#pragma once

#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/robust/degensac.h"

namespace tiepoint {

/// Weighs the rows for an epipolar model, and returns the angle by which rays may miss each other.
double prepare_votes(Dataset& data, const Background& background, const RansacOptions& options);

/// The three things that two views of a still scene can show.
struct SceneModels {
  ProblemFactory moving;
  ProblemFactory turning;
  ProblemFactory plane;
};

/// Finds a pose, and tells a camera that only turned from one that moved.
class PoseSearch {
 public:
  PoseSearch(const Dataset& data, const Background& background, const SceneModels& models,
             const RansacOptions& options);

  /// The one that `fit` belongs to.
  const Pipeline& pipeline() const { return scene == Scene::rotation_only ? turning_ : moving_; }

  Finding fit;
  Scene scene = Scene::general;
  /// For a camera that moved, a homography that most inliers obey.
  std::optional<DominantHomography> plane;

 private:
  void search_for_turn();

  TrialBudget budget_;
  Pipeline moving_;
  Pipeline turning_;
};

}  // namespace tiepoint
