#include "tiepoint/stitch/place/start.h"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <algorithm>
#include <complex>

#include "tiepoint/core/median.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;

/// scene_from_photo for each photo, by chaining the `b_from_a` of the tree's links.
std::vector<Matrix3d> chain(const Tree& tree, const auto& b_from_a) {
  std::vector<Matrix3d> poses(tree.parent.size(), Matrix3d::Identity());
  for (std::size_t k = 0; k < tree.links.size(); ++k) {
    const int photo = tree.added[k];
    const Matrix3d step = b_from_a(*tree.links[k]);
    poses[photo] = poses[tree.parent[photo]] * (photo == tree.links[k]->a ? step : step.inverse());
  }
  return poses;
}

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
  return {rotation, error * stride / link.count() / bundle.sizes[link.b].diagonal()};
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
    const std::vector<Matrix3d> poses = chain(tree, b_from_a);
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

}  // namespace

Tree::Tree(int count, std::span<const Link> all) : parent(count), depth(count, -1) {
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

int Tree::steps_between(int a, int b) const {
  int steps = 0;
  for (; a != b; ++steps) {
    int& deeper = depth[a] > depth[b] ? a : b;
    deeper = parent[deeper];
  }
  return steps;
}

Bundle start_flat(const std::vector<Size>& sizes, const Tree& tree) {
  Bundle bundle{Freedom::similarity, sizes, {}, tree.root};
  const auto poses = chain(tree, [&](const Link& link) { return fit_similarity(link, sizes); });
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Vector2d turn = poses[i].col(0).head<2>() * sizes[i].diagonal() / 2;
    bundle.poses.push_back({turn.x(), turn.y(), poses[i](0, 2), poses[i](1, 2)});
  }
  return bundle;
}

Bundle start_turning(const std::vector<Size>& sizes,
                     const std::vector<std::optional<double>>& tagged, const Tree& tree,
                     std::span<const Link> links) {
  Bundle bundle{Freedom::rotation, sizes, {}, tree.root};
  std::vector<double> known;
  for (const auto& focal_length : tagged) {
    if (focal_length) known.push_back(*focal_length);
  }
  const double usual = known.empty() ? 0.8 * sizes[tree.root].diagonal() : median(known);
  for (const auto& focal_length : tagged) {
    bundle.focal_lengths.push_back(focal_length.value_or(usual));
  }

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
       chain(tree, [&](const Link& link) { return fit_rotation(link, bundle, 1).first; })) {
    const Eigen::AngleAxisd turn(pose);
    const Vector3d vector = turn.angle() * turn.axis();
    bundle.poses.push_back({vector.x(), vector.y(), vector.z()});
  }
  return bundle;
}

}  // namespace tiepoint::stitching
