#include "tiepoint/stitch/layout.h"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <algorithm>
#include <complex>
#include <numeric>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/bundle.h"
#include "tiepoint/stitch/median.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;
using Links = std::vector<const Link*>;

// Errors are shares of a photo's diagonal.
constexpr double kLeastNoise = 2e-5;
/// No parallax explains a link whose median error is larger.
constexpr double kGrossError = 0.04;
/// The drift that one link may add to a loop before it is closed.
constexpr double kDriftPerLink = 0.05;
// The relative error of a focal length from EXIF, and of one from the matches.
constexpr double kTaggedDoubt = 0.02;
constexpr double kGuessedDoubt = 0.3;

/// The strongest links that join all photos (Prim), each after the one that leads to it.
struct Tree {
  int root = 0;
  Links links;
  /// The photo that each link adds.
  std::vector<int> added;
  std::vector<int> parent;
  std::vector<int> depth;

  Tree(int count, std::span<const Link> all) : parent(count), depth(count, -1) {
    std::vector<double> support(count);
    for (const Link& link : all) {
      for (const int photo : {link.a, link.b}) support[photo] += link.strength;
    }
    root = static_cast<int>(std::ranges::max_element(support) - support.begin());
    depth[root] = 0;
    while (std::ssize(links) + 1 < count) {
      const Link& best = *std::ranges::max_element(all, {}, [&](const Link& link) {
        return (depth[link.a] < 0) != (depth[link.b] < 0) ? link.strength : -1;
      });
      const int photo = depth[best.a] < 0 ? best.a : best.b;
      parent[photo] = best.a + best.b - photo;
      depth[photo] = depth[parent[photo]] + 1;
      links.push_back(&best);
      added.push_back(photo);
    }
  }

  int steps_between(int a, int b) const {
    int steps = 0;
    for (; a != b; ++steps) {
      int& deeper = depth[a] > depth[b] ? a : b;
      deeper = parent[deeper];
    }
    return steps;
  }

  /// scene_from_photo for each photo, by chaining the `b_from_a` of the links.
  std::vector<Matrix3d> chain(const auto& b_from_a) const {
    std::vector<Matrix3d> poses(parent.size(), Matrix3d::Identity());
    for (std::size_t k = 0; k < links.size(); ++k) {
      const Matrix3d step = b_from_a(*links[k]);
      poses[added[k]] = poses[parent[added[k]]] * (added[k] == links[k]->a ? step : step.inverse());
    }
    return poses;
  }
};

double diagonal(Size size) { return std::hypot(size.width, size.height); }

Points<2> centred(const Points<2>& pixels, Size size) {
  return pixels.rowwise() - Eigen::RowVector2d(size.width - 1, size.height - 1) / 2;
}

/// The least-squares similarity between the photos' centred pixels.
Matrix3d fit_similarity(const Link& link, const std::vector<Size>& sizes) {
  const auto complex = [](const Points<2>& points) -> Eigen::ArrayXcd {
    return points.col(0).array() + std::complex(0.0, 1.0) * points.col(1).array();
  };
  const Eigen::ArrayXcd a = complex(centred(link.matches.a, sizes[link.a]));
  const Eigen::ArrayXcd b = complex(centred(link.matches.b, sizes[link.b]));
  const Eigen::ArrayXcd spread = a - a.mean();
  const std::complex<double> turn = (spread.conjugate() * b).sum() / spread.abs2().sum();
  const std::complex<double> shift = b.mean() - turn * a.mean();
  return Matrix3d{{turn.real(), -turn.imag(), shift.real()},
                  {turn.imag(), turn.real(), shift.imag()},
                  {0, 0, 1}};
}

/// The least-squares rotation between the photos' rays (Kabsch), and the mean error it leaves.
std::pair<Matrix3d, double> fit_rotation(const Link& link, const Bundle& bundle, double zoom) {
  const auto ray = [&](const Points<2>& pixels, int row, int photo) {
    const Size size = bundle.sizes[photo];
    return Vector3d(pixels(row, 0) - (size.width - 1) / 2.0,
                    pixels(row, 1) - (size.height - 1) / 2.0, zoom * bundle.focal_lengths[photo]);
  };
  const int stride = 1 + link.count() / 50;
  Matrix3d covariance = Matrix3d::Zero();
  for (int row = 0; row < link.count(); row += stride) {
    covariance += ray(link.matches.b, row, link.b).normalized() *
                  ray(link.matches.a, row, link.a).normalized().transpose();
  }
  const Eigen::JacobiSVD<Matrix3d> svd(covariance, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Vector3d signs(1, 1, (svd.matrixU() * svd.matrixV()).determinant());
  const Matrix3d rotation = svd.matrixU() * signs.asDiagonal() * svd.matrixV().transpose();
  double error = 0;
  for (int row = 0; row < link.count(); row += stride) {
    const Vector3d b = ray(link.matches.b, row, link.b);
    error += b.z() *
             ((rotation * ray(link.matches.a, row, link.a)).hnormalized() - b.hnormalized()).norm();
  }
  return {rotation, error * stride / link.count() / diagonal(bundle.sizes[link.b])};
}

Bundle start_flat(const std::vector<Size>& sizes, const Tree& tree) {
  Bundle bundle{Freedom::similarity, sizes, {}, tree.root};
  const auto poses = tree.chain([&](const Link& link) { return fit_similarity(link, sizes); });
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Vector2d turn = poses[i].col(0).head<2>() * diagonal(sizes[i]) / 2;
    bundle.poses.push_back({turn.x(), turn.y(), poses[i](0, 2), poses[i](1, 2)});
  }
  return bundle;
}

/// The factor on the focal lengths, near 1, under which the long loops close best. Parallax can
/// mislead each link by a fifth, but a full ring measures the focal length exactly.
double zoom_to_close_rings(const Bundle& bundle, const Tree& tree, std::span<const Link> links) {
  constexpr int kShortestRing = 4;
  constexpr double kClosed = 0.15;  // Radians.
  Links closing;
  for (const Link& link : links) {
    if (tree.steps_between(link.a, link.b) >= kShortestRing - 1) closing.push_back(&link);
  }
  if (closing.empty()) return 1;
  const auto closed_at = [&](double zoom) {
    const auto b_from_a = [&](const Link& link) { return fit_rotation(link, bundle, zoom).first; };
    const std::vector<Matrix3d> poses = tree.chain(b_from_a);
    double strength = 0;
    for (const Link* link : closing) {
      const Eigen::AngleAxisd gap(poses[link->b] * b_from_a(*link) * poses[link->a].transpose());
      strength += gap.angle() < kClosed ? link->strength : 0;
    }
    return strength;
  };
  const double weakest = std::ranges::min(tree.links, {}, &Link::strength)->strength;
  double most = closed_at(1) + weakest / 4;
  double best = 1;
  for (double zoom = 0.7; zoom < 1.4; zoom *= 1.03) {
    if (const double strength = closed_at(zoom); strength > most) {
      most = strength;
      best = zoom;
    }
  }
  return best;
}

Bundle start_turning(const std::vector<Size>& sizes,
                     const std::vector<std::optional<double>>& tagged, const Tree& tree,
                     std::span<const Link> links) {
  Bundle bundle{Freedom::rotation, sizes, {}, tree.root};
  std::vector<double> known;
  for (const auto& focal_length : tagged) {
    if (focal_length) known.push_back(*focal_length);
  }
  const double usual = known.empty() ? 0.8 * diagonal(sizes[tree.root]) : median(known);
  for (const auto& focal_length : tagged)
    bundle.focal_lengths.push_back(focal_length.value_or(usual));

  // EXIF is believed unless another focal length is far better, as after cropping.
  const auto error_at = [&](double zoom) {
    double sum = 0;
    for (const Link* link : tree.links) sum += fit_rotation(*link, bundle, zoom).second;
    return sum;
  };
  double best_zoom = 1;
  double least = error_at(1) * (known.empty() ? 0.9 : 0.4);
  for (double zoom = 0.3; zoom < 8; zoom *= 1.15) {
    if (const double error = error_at(zoom); error < least) {
      least = error;
      best_zoom = zoom;
    }
  }
  for (double& focal_length : bundle.focal_lengths) focal_length *= best_zoom;
  const double closing = zoom_to_close_rings(bundle, tree, links);
  for (double& focal_length : bundle.focal_lengths) focal_length *= closing;
  bundle.focal_doubt = !known.empty() && best_zoom * closing == 1 ? kTaggedDoubt : kGuessedDoubt;

  for (const Matrix3d& pose :
       tree.chain([&](const Link& link) { return fit_rotation(link, bundle, 1).first; })) {
    const Eigen::AngleAxisd turn(pose);
    const Vector3d vector = turn.angle() * turn.axis();
    bundle.poses.push_back({vector.x(), vector.y(), vector.z()});
  }
  return bundle;
}

/// A bundle, the links that it accepts, and its error over all links.
struct Fit {
  Bundle bundle;
  Links links = {};
  double error = 0;
};

class Fitter {
 public:
  Fitter(int count, std::span<const Link> links) : links_(links), tree_(count, links) {}

  std::span<const Link> links() const { return links_; }
  const Tree& tree() const { return tree_; }

  /// Closes the loops that drift can explain, and drops the links that stay wrong.
  Fit close_loops(Bundle bundle) const {
    Fit fit{std::move(bundle)};
    accept(fit, kDriftPerLink);
    settle(fit);
    const Links before = fit.links;
    accept(fit, 0);
    if (fit.links != before) settle(fit);
    return fit;
  }

  Fit with(Bundle bundle, Freedom freedom) const {
    bundle.freedom = freedom;
    return close_loops(std::move(bundle));
  }

  static double median_error(const Link& link, std::span<const Placement> photos) {
    return link_errors(link, photos)[link.count() / 2] / photos[link.b].diagonal();
  }

 private:
  /// Adjusts again while that lowers the noise, on which the loss and the priors depend.
  void settle(Fit& fit) const {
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
  static double error_of(const Fit& fit, const Links& links) {
    const std::vector<Placement> photos = fit.bundle.placements();
    double sum = 0;
    double strength = 0;
    for (const Link* link : links) {
      sum += link->strength * std::min(median_error(*link, photos), kGrossError);
      strength += link->strength;
    }
    return kLeastNoise + sum / strength;
  }

  void accept(Fit& fit, double drift) const {
    const std::vector<Placement> photos = fit.bundle.placements();
    fit.links.clear();
    for (const Link& link : links_) {
      const int steps = tree_.steps_between(link.a, link.b);
      if (steps == 1 || median_error(link, photos) < kGrossError + std::min(drift * steps, 0.9)) {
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

Fit fit_flat(const Fitter& fitter, const std::vector<Size>& sizes) {
  const Fit similar = fitter.close_loops(start_flat(sizes, fitter.tree()));
  Bundle upright = similar.bundle;
  upright.lens = {};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double unit = diagonal(sizes[i]) / 2;
    Bundle::Pose& pose = upright.poses[i];
    if (std::hypot(pose[0] - unit, pose[1]) > 0.01 * unit) return similar;
    pose[0] = unit;
    pose[1] = 0;
  }
  const Fit shifted = fitter.with(upright, Freedom::shift);
  return shifted.error < 1.25 * similar.error ? shifted : similar;
}

Fit fit_turning(const Fitter& fitter, const std::vector<Size>& sizes,
                const std::vector<std::optional<double>>& focal_lengths) {
  const Fit fixed =
      fitter.close_loops(start_turning(sizes, focal_lengths, fitter.tree(), fitter.links()));
  const Fit zoomed = fitter.with(fixed.bundle, Freedom::rotation_and_zoom);
  return zoomed.error < 0.6 * fixed.error ? zoomed : fixed;
}

Fit choose(const Fitter& fitter, const std::vector<Size>& sizes,
           const std::vector<std::optional<double>>& focal_lengths, CameraMotion motion,
           int threads) {
  if (motion == CameraMotion::turning) return fit_turning(fitter, sizes, focal_lengths);
  const Fit rigid = fit_flat(fitter, sizes);
  if (rigid.error < 2 * kLeastNoise) return rigid;
  Fit tilted;
  Fit turning;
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
  const Fit& flat = distortion < 8 && 1.4 * tilted.error < rigid.error ? tilted : rigid;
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

std::vector<double> link_errors(const Link& link, std::span<const Placement> photos) {
  std::vector<double> errors(link.count(), photos[link.b].diagonal());
  for (int row = 0; row < link.count(); ++row) {
    if (const auto pixel = photos[link.b].pixel(photos[link.a].ray(link.matches.a.row(row)))) {
      errors[row] = (*pixel - link.matches.b.row(row).transpose()).norm();
    }
  }
  std::ranges::sort(errors);
  return errors;
}

Layout lay_out(const std::vector<Size>& sizes,
               const std::vector<std::optional<double>>& focal_lengths, std::span<const Link> links,
               CameraMotion motion, int threads) {
  const Fitter fitter(static_cast<int>(sizes.size()), links);
  const Bundle bundle = choose(fitter, sizes, focal_lengths, motion, threads).bundle;
  Layout layout{
      bundle.turning() ? CameraMotion::turning : CameraMotion::flat, bundle.placements(), {}};
  if (bundle.freedom == Freedom::shift) snap_to_pixels(layout.photos, bundle.reference);
  for (const Link& link : links) {
    layout.agrees.push_back(Fitter::median_error(link, layout.photos) < kGrossError);
  }
  return layout;
}

}  // namespace tiepoint::stitching
