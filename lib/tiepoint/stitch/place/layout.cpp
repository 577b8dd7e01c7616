#include <utility>

#include "tiepoint/core/median.h"
#include "tiepoint/stitch/place/bundle.h"
#include "tiepoint/stitch/place/place.h"

namespace tiepoint::stitching {
namespace {

// All were set by trial, on handheld panoramas and scans. Errors are in diagonals.
constexpr double kLeastNoise = 2e-5;
/// No parallax explains a link whose median error is larger.
constexpr double kGrossError = 0.04;
/// The drift that one link may add to a loop before it is closed, and that all may.
constexpr double kDriftPerLink = 0.05;
constexpr double kMostDrift = 0.9;

// The motions, as the sigmas of their parameters.
constexpr FlatPose<double> kShift = {.x = kFree, .y = kFree};
constexpr FlatPose<double> kSimilarity = {kFree, kFree, kFree, kFree};
constexpr FlatPose<double> kHomography = {kFree, kFree, kFree, kFree, 0.01, 0.01, 0.05, 0.05};
constexpr TurningPose<double> kRotation = {{kFree, kFree, kFree}};
constexpr TurningPose<double> kRotationAndZoom = {{kFree, kFree, kFree}, {0.3, 0.01}};
// The sigmas of a lens that has EXIF tags, and of one that only the matches tell of.
constexpr LensChange<double> kTaggedLens = {0.02, 0.02};
constexpr LensChange<double> kGuessedLens = {0.3, 0.02};
constexpr LensChange<double> kGuessedFisheye = {0.3, 0.1};

// Model selection: by what factor the second of each pair must lower the error to be chosen.
constexpr double kShiftToSimilarity = 1.25;
constexpr double kSimilarityToHomography = 1.4;
constexpr double kRotationToZoom = 1.67;
constexpr double kRectilinearToFisheye = 1.25;
constexpr double kTurningToFlat = 1.4;
/// A lens of so many diagonals mimics any flat subject, so it gets no benefit of the doubt.
constexpr double kLongLens = 2.5;
constexpr double kLongLensToFlat = 0.8;
/// Homographies bend to parallax as well, so against turning they pay this, times their stretch.
constexpr double kTiltPenalty = 1.5;
constexpr double kMostStretch = 8;

/// The mean over `links`, by their strength.
double mean_error(const std::vector<Placement>& photos, const Links& links) {
  double sum = 0;
  double strength = 0;
  for (const Link* link : links) {
    sum += link->strength *
           std::min(link_error(*link, photos) / photos[link->b].size.diagonal(), kGrossError);
    strength += link->strength;
  }
  return kLeastNoise + sum / strength;
}

/// Closes the loops that drift can explain, and then drops the links that stay wrong.
template <template <class> class Pose>
Bundle<Pose> adjust(Bundle<Pose> bundle, const Pose<double>& motion, LensChange<double> lens,
                    const SpanningTree& tree) {
  constexpr int kMostRounds = 6;
  constexpr double kProgress = 0.7;
  bundle.pose_sigmas = motion;
  bundle.lens_sigmas = lens;
  Links used;
  for (const double drift : {kDriftPerLink, 0.0}) {
    const std::vector<Placement> photos = bundle.placements();
    Links links = tree.all;
    std::erase_if(links, [&](const Link* link) {
      const int steps = tree.steps_between(link->a, link->b);
      return steps > 1 && !meets(*link, photos, std::min(drift * steps, kMostDrift));
    });
    if (links == std::exchange(used, links)) break;
    // Again while that lowers the noise, on which the loss and the priors depend.
    double noise = mean_error(photos, links);
    for (int round = 0; round < kMostRounds; ++round) {
      bundle = bundle.adjusted(links, noise);
      const double before = std::exchange(noise, mean_error(bundle.placements(), links));
      if (noise > kProgress * before) break;
    }
  }
  bundle.error = mean_error(bundle.placements(), tree.all);
  return bundle;
}

/// The photos with their calibration, or else with the camera that `guess` gives.
std::vector<Placement> unposed(std::span<const Photo> photos, const StitchOptions& options,
                               const auto& guess) {
  std::vector<Placement> placements;
  for (const Photo& photo : photos) {
    placements.push_back({photo.name(), 0, photo.size(),
                          options.camera ? options.camera->at_size(photo.size()) : guess(photo)});
  }
  return placements;
}

/// Photos that were only shifted, and by whole pixels, are copied rather than resampled.
Bundle<FlatPose> snapped(const Bundle<FlatPose>& bundle) {
  constexpr double kWhole = 0.15;
  const auto corner = [&](std::size_t i) {
    const Camera& camera = bundle.photos[i].camera;
    return Eigen::Array2d(bundle.poses[i].x - camera.cx, bundle.poses[i].y - camera.cy);
  };
  Bundle<FlatPose> whole = bundle;
  for (std::size_t i = 0; i < bundle.poses.size(); ++i) {
    const Eigen::Array2d at = corner(i) - corner(bundle.reference);
    if ((at - at.round()).matrix().norm() > kWhole) return bundle;
    whole.poses[i].x = std::round(at.x()) + bundle.photos[i].camera.cx;
    whole.poses[i].y = std::round(at.y()) + bundle.photos[i].camera.cy;
  }
  return whole;
}

/// Similarities, or shifts if they do about as well.
Bundle<FlatPose> fit_rigid(const Bundle<FlatPose>& start, LensChange<double> lens,
                           const SpanningTree& tree) {
  constexpr double kUnturned = 0.01;
  const Bundle<FlatPose> similar = adjust(start, kSimilarity, lens, tree);
  Bundle<FlatPose> upright = similar;
  upright.lens = {};
  for (std::size_t i = 0; i < upright.poses.size(); ++i) {
    const double unit = upright.photos[i].size.diagonal() / 2;
    FlatPose<double>& pose = upright.poses[i];
    if (std::hypot(pose.cosine - unit, pose.sine) > kUnturned * unit) return similar;
    pose = {unit, 0, pose.x, pose.y};
  }
  const Bundle<FlatPose> shifted = adjust(upright, kShift, {}, tree);
  return shifted.error < kShiftToSimilarity * similar.error ? snapped(shifted) : similar;
}

/// The most that a flat layout enlarges one corner of a photo beside another, by length.
double stretch(const Bundle<FlatPose>& bundle) {
  double most = 1;
  for (const FlatPose<double>& pose : bundle.poses) {
    const double tilt = std::hypot(pose.tilt_x, pose.tilt_y);
    most = std::max(most, tilt < 1 ? std::pow((1 + tilt) / (1 - tilt), 1.5) : kFree);
  }
  return most;
}

Bundle<TurningPose> fit_turning(std::span<const Photo> photos, Lens lens,
                                const StitchOptions& options, const SpanningTree& tree) {
  // EXIF is believed unless another focal length is far better, as after cropping.
  constexpr double kTaggedDoubt = 0.4;
  constexpr double kGuessedDoubt = 0.9;
  constexpr double kUsualLens = 0.8;  // In diagonals.
  std::vector<double> tagged;
  for (const Photo& photo : photos) {
    if (photo.focal_length()) tagged.push_back(*photo.focal_length());
  }
  const double usual =
      tagged.empty() ? kUsualLens * photos[tree.root].size().diagonal() : median(tagged);
  const std::vector<Placement> cameras = unposed(photos, options, [&](const Photo& photo) {
    return centred_camera(photo.size(), photo.focal_length().value_or(usual), lens);
  });
  if (options.camera) return adjust(start_turning(cameras, tree, 1), kRotation, {}, tree);

  const double zoom = find_zoom(cameras, tree, tagged.empty() ? kGuessedDoubt : kTaggedDoubt);
  const LensChange<double> sigmas = lens == Lens::fisheye          ? kGuessedFisheye
                                    : !tagged.empty() && zoom == 1 ? kTaggedLens
                                                                   : kGuessedLens;
  const auto fixed = adjust(start_turning(cameras, tree, zoom), kRotation, sigmas, tree);
  auto zoomed = adjust(fixed, kRotationAndZoom, sigmas, tree);
  // Where the photos differ much in zoom, the one focal length that was found may mislead.
  if (fixed.error > kGrossError / 4) {
    const auto afresh = adjust(start_turning(cameras, tree, 1), kRotationAndZoom, sigmas, tree);
    if (kRotationToZoom * afresh.error < zoomed.error) zoomed = afresh;
  }
  return kRotationToZoom * zoomed.error < fixed.error ? zoomed : fixed;
}

/// Through the lens that was asked for. Otherwise a fisheye is tried if a third of the links, or
/// strong barrel distortion, hint at one.
Bundle<TurningPose> fit_any_lens(std::span<const Photo> photos, const StitchOptions& options,
                                 const SpanningTree& tree) {
  constexpr double kStrongBarrel = -0.15;
  const auto asked = fit_turning(
      photos, options.lens == LensChoice::fisheye ? Lens::fisheye : Lens::division, options, tree);
  const auto hints =
      std::ranges::count_if(tree.all, [](auto* link) { return link->model.fisheye; });
  const bool hinted = asked.lens.distortion < kStrongBarrel || 3 * hints > std::ssize(tree.all);
  if (options.camera || options.lens != LensChoice::automatic || !hinted) return asked;
  const auto fisheye = fit_turning(photos, Lens::fisheye, options, tree);
  return kRectilinearToFisheye * fisheye.error < asked.error ? fisheye : asked;
}

}  // namespace

double link_error(const Link& link, std::span<const Placement> photos) {
  std::vector<double> errors;
  for (const AffineMatch& match : link.matches) {
    const auto pixel = photos[link.b].pixel(photos[link.a].ray(match.a));
    errors.push_back(pixel ? (*pixel - match.b).norm() : photos[link.b].size.diagonal());
  }
  return median(std::move(errors));
}

bool meets(const Link& link, std::span<const Placement> photos, double slack) {
  return link_error(link, photos) < (kGrossError + slack) * photos[link.b].size.diagonal();
}

Layout lay_out(std::span<const Photo> photos, std::span<const Link> links,
               const StitchOptions& options) {
  const SpanningTree tree(static_cast<int>(photos.size()), links);
  if (options.motion == CameraMotion::turning || options.round() || options.fisheye()) {
    return {CameraMotion::turning, fit_any_lens(photos, options, tree).placements()};
  }
  const LensChange<double> lens = {0, options.camera ? 0 : kGuessedLens.distortion};
  const auto cameras =
      unposed(photos, options, [](const Photo& photo) { return centred_camera(photo.size(), 1); });
  const Bundle<FlatPose> rigid = fit_rigid(start_flat(cameras, tree), lens, tree);
  if (rigid.error < 2 * kLeastNoise) return {CameraMotion::flat, rigid.placements()};

  Bundle<FlatPose> tilted;
  Bundle<TurningPose> turning;
  parallel_for(options.motion == CameraMotion::flat ? 1 : 2, options.threads, [&](int job) {
    if (job == 0) tilted = adjust(rigid, kHomography, lens, tree);
    if (job == 1) turning = fit_any_lens(photos, options, tree);
  });
  const bool tilts =
      stretch(tilted) < kMostStretch && kSimilarityToHomography * tilted.error < rigid.error;
  const Bundle<FlatPose>& flat = tilts ? tilted : rigid;
  if (options.motion == CameraMotion::flat) return {CameraMotion::flat, flat.placements()};

  const Placement photo = turning.placements()[tree.root];
  const bool long_guess = turning.lens_sigmas.log_zoom == kGuessedLens.log_zoom &&
                          photo.camera.fx > kLongLens * photo.size.diagonal();
  const double handicap = (long_guess ? kLongLensToFlat : kTurningToFlat) *
                          (tilts ? kTiltPenalty * stretch(tilted) : 1);
  if (handicap * flat.error < turning.error) return {CameraMotion::flat, flat.placements()};
  return {CameraMotion::turning, turning.placements()};
}

}  // namespace tiepoint::stitching
