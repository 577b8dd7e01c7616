#include "tiepoint/estimate/relative/pose_search.h"

// The numbers here are tuned.

namespace tiepoint {

double prepare_votes(Dataset& data, const Background& background, const RansacOptions& options) {
  constexpr double kSpotsToAVote = 0.75;
  constexpr double kWeightOfWorst = 0.4;
  data.share_votes(background.spots * kSpotsToAVote);
  data.favour_best(kWeightOfWorst);
  const double threshold = options.given_threshold(1).value_or(0) / background.unit;
  return 2 * std::max({background.spots.a, background.spots.b, threshold});
}

PoseSearch::PoseSearch(const Dataset& data, const Background& background, const SceneModels& models,
                       const RansacOptions& options)
    : budget_(options),
      moving_(data, models.moving, background,
              {.threshold = 0.0004,
               .check_trials = 48,
               .max_trials = 64'000,
               .off_line = 2,
               .loose = 0},
              budget_),
      turning_(data, models.turning, background,
               {.threshold = 0.003, .check_trials = 256, .max_trials = 32'000, .loose = 0.3},
               budget_) {
  constexpr int kTrialsOffPlane = 192;
  // Samples of two need few trials, but a caller's limit must leave them some.
  budget_.hold(std::max(0, options.max_trials - options.min_trials) / 8);
  fit = moving_.find();
  budget_.hold(0);
  if (!fit.ok()) {
    if (fit.status != Status::too_few_points && !budget_.empty()) search_for_turn();
    return;
  }
  if (const auto turn = DominantHomography::find(models.turning, moving_, fit);
      turn && turn->explains(fit)) {
    fit = turning_.refit(turn->model(), turn->threshold());
    scene = Scene::rotation_only;
    return;
  }
  plane = DominantHomography::find(models.plane, moving_, fit);
  if (!plane) return;
  fit = moving_.inner_ransac(fit, plane->balanced_rows(), fit.noise.sharp_threshold(),
                             kTrialsOffPlane);
}

/// Without any parallax, a sample may give no epipolar model at all.
void PoseSearch::search_for_turn() {
  constexpr double kMostOfThem = 0.7;
  // A transfer error has √2 times the noise of a Sampson distance.
  constexpr double kAsTight = 2.5;
  const bool exhausted = budget_.exhausted;
  Finding turn = turning_.find();
  // Some turn roughly fits any matches along a line, whether or not the camera moved.
  const bool on_a_line = fit.status == Status::degenerate && !fit.model.empty();
  if (turn.ok() && turn.noise.inliers > kMostOfThem * fit.noise.inliers &&
      (!on_a_line || turn.noise.sigma < kAsTight * fit.noise.sigma)) {
    fit = std::move(turn);
    scene = Scene::rotation_only;
    return;
  }
  budget_.exhausted = exhausted;
  // Unrelated rays may all fail the cheirality test, which makes them no degenerate set.
  if (fit.model.empty() && turn.status == Status::no_consensus) fit.status = turn.status;
}

}  // namespace tiepoint
