#include "tiepoint/stitch/place/layout.h"

#include <algorithm>
#include <utility>

#include "tiepoint/core/median.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/place/start.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Vector2d;

// Errors are shares of a photo's diagonal.
constexpr double kLeastNoise = 2e-5;
/// No parallax explains a link whose median error is larger.
constexpr double kGrossError = 0.04;
/// The drift that one link may add to a loop before it is closed.
constexpr double kDriftPerLink = 0.05;

double relative_error(const Link& link, std::span<const Placement> photos) {
  return link_error(link, photos) / photos[link.b].diagonal();
}

/// A bundle, the links that it accepts, and its error over all links.
struct BundleFit {
  Bundle bundle;
  Links links = {};
  double error = 0;
};

class BundleFitter {
 public:
  BundleFitter(int count, std::span<const Link> links) : links_(links), tree_(count, links) {}

  std::span<const Link> links() const { return links_; }
  const Tree& tree() const { return tree_; }

  /// Closes the loops that drift can explain, and drops the links that stay wrong.
  BundleFit close_loops(Bundle bundle) const {
    BundleFit fit{std::move(bundle)};
    accept(fit, kDriftPerLink);
    settle(fit);
    const Links before = fit.links;
    accept(fit, 0);
    if (fit.links != before) settle(fit);
    return fit;
  }

  BundleFit with(Bundle bundle, Freedom freedom) const {
    bundle.freedom = freedom;
    return close_loops(std::move(bundle));
  }

 private:
  /// Adjusts again while that lowers the noise, on which the loss and the priors depend.
  void settle(BundleFit& fit) const {
    constexpr int kMostRounds = 6;
    double noise = error_of(fit, fit.links);
    for (int round = 0; round < kMostRounds; ++round) {
      fit.bundle.adjust(fit.links, noise);
      const double before = std::exchange(noise, error_of(fit, fit.links));
      if (noise > 0.7 * before) break;
    }
    Links all;
    for (const Link& link : links_) all.push_back(&link);
    fit.error = error_of(fit, all);
  }

  /// The mean over `links`, by their strength.
  static double error_of(const BundleFit& fit, const Links& links) {
    const std::vector<Placement> photos = fit.bundle.placements();
    double sum = 0;
    double strength = 0;
    for (const Link* link : links) {
      sum += link->strength * std::min(relative_error(*link, photos), kGrossError);
      strength += link->strength;
    }
    return kLeastNoise + sum / strength;
  }

  void accept(BundleFit& fit, double drift) const {
    const std::vector<Placement> photos = fit.bundle.placements();
    fit.links.clear();
    for (const Link& link : links_) {
      const int steps = tree_.steps_between(link.a, link.b);
      if (steps == 1 || relative_error(link, photos) < kGrossError + std::min(drift * steps, 0.9)) {
        fit.links.push_back(&link);
      }
    }
  }

  std::span<const Link> links_;
  Tree tree_;
};

/// The most that a flat layout enlarges one corner of a photo beside another, by length.
double stretch(const Bundle& bundle) {
  double most = 1;
  for (const Bundle::Pose& pose : bundle.poses) {
    const double tilt = std::hypot(pose[6], pose[7]);
    most = std::max(most, tilt < 1 ? std::pow((1 + tilt) / (1 - tilt), 1.5) : 1e9);
  }
  return most;
}

BundleFit fit_flat(const BundleFitter& fitter, const std::vector<Size>& sizes) {
  const BundleFit similar = fitter.close_loops(start_flat(sizes, fitter.tree()));
  Bundle upright = similar.bundle;
  upright.lens = {};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double unit = sizes[i].diagonal() / 2;
    Bundle::Pose& pose = upright.poses[i];
    if (std::hypot(pose[0] - unit, pose[1]) > 0.01 * unit) return similar;
    pose[0] = unit;
    pose[1] = 0;
  }
  const BundleFit shifted = fitter.with(upright, Freedom::shift);
  return shifted.error < 1.25 * similar.error ? shifted : similar;
}

BundleFit fit_turning(const BundleFitter& fitter, const std::vector<Size>& sizes,
                      const std::vector<std::optional<double>>& focal_lengths) {
  const BundleFit fixed =
      fitter.close_loops(start_turning(sizes, focal_lengths, fitter.tree(), fitter.links()));
  const BundleFit zoomed = fitter.with(fixed.bundle, Freedom::rotation_and_zoom);
  return zoomed.error < 0.6 * fixed.error ? zoomed : fixed;
}

BundleFit choose(const BundleFitter& fitter, const std::vector<Size>& sizes,
                 const std::vector<std::optional<double>>& focal_lengths, CameraMotion motion,
                 int threads) {
  if (motion == CameraMotion::turning) return fit_turning(fitter, sizes, focal_lengths);
  const BundleFit rigid = fit_flat(fitter, sizes);
  if (rigid.error < 2 * kLeastNoise) return rigid;
  BundleFit tilted;
  BundleFit turning;
  parallel_for(motion == CameraMotion::flat ? 1 : 2, threads, [&](int job) {
    if (job == 0) {
      tilted = fitter.with(rigid.bundle, Freedom::homography);
    } else {
      turning = fit_turning(fitter, sizes, focal_lengths);
    }
  });
  // Homographies bend to parallax as well, so they must win clearly, and the more so the more
  // they stretch the photos.
  const double distortion = stretch(tilted.bundle);
  const BundleFit& flat = distortion < 8 && 1.4 * tilted.error < rigid.error ? tilted : rigid;
  if (motion == CameraMotion::flat) return flat;
  // A long enough lens mimics any flat subject, so it gets no benefit of the doubt.
  const Placement camera = turning.bundle.placements()[turning.bundle.reference];
  const bool likely_lens =
      turning.bundle.focal_doubt == kTaggedDoubt || camera.focal_length < 2.5 * camera.diagonal();
  const double handicap = (likely_lens ? 1.4 : 0.8) * (&flat == &tilted ? 1.5 * distortion : 1);
  return handicap * flat.error < turning.error ? flat : turning;
}

/// Photos that were only shifted, and by whole pixels, are copied rather than resampled.
void snap_to_pixels(std::vector<Placement>& photos, int reference) {
  constexpr double kWhole = 0.15;
  const auto corner = [](const Placement& photo) -> Vector2d {
    return photo.ray(Vector2d::Zero()).head<2>();
  };
  const Vector2d origin = corner(photos[reference]);
  std::vector<Placement> snapped = photos;
  for (Placement& photo : snapped) {
    const Vector2d at = corner(photo) - origin;
    const Vector2d whole = at.array().round();
    if ((at - whole).norm() > kWhole) return;
    photo.scene_from_photo.setIdentity();
    photo.scene_from_photo.col(2).head<2>() = whole + photo.centre();
  }
  photos = snapped;
}

}  // namespace

double link_error(const Link& link, std::span<const Placement> photos) {
  std::vector<double> errors(link.count(), photos[link.b].diagonal());
  for (int row = 0; row < link.count(); ++row) {
    if (const auto pixel = photos[link.b].pixel(photos[link.a].ray(link.matches.a.row(row)))) {
      errors[row] = (*pixel - link.matches.b.row(row).transpose()).norm();
    }
  }
  return median(std::move(errors));
}

Layout lay_out(const std::vector<Size>& sizes,
               const std::vector<std::optional<double>>& focal_lengths, std::span<const Link> links,
               CameraMotion motion, int threads) {
  const BundleFitter fitter(static_cast<int>(sizes.size()), links);
  const Bundle bundle = choose(fitter, sizes, focal_lengths, motion, threads).bundle;
  Layout layout{
      bundle.turning() ? CameraMotion::turning : CameraMotion::flat, bundle.placements(), {}};
  if (bundle.freedom == Freedom::shift) snap_to_pixels(layout.photos, bundle.reference);
  for (const Link& link : links) {
    layout.agrees.push_back(relative_error(link, layout.photos) < kGrossError);
  }
  return layout;
}

}  // namespace tiepoint::stitching
