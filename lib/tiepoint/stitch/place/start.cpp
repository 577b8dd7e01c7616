#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <complex>

#include "tiepoint/stitch/place/bundle.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;

/// scene_from_photo for each photo, by chaining the `b_from_a` of the tree's links.
std::vector<Matrix3d> chain(const SpanningTree& tree, const auto& b_from_a) {
  std::vector<Matrix3d> poses(tree.parent.size(), Matrix3d::Identity());
  for (const Link* link : tree.links) {
    if (tree.depth[link->a] > tree.depth[link->b]) {
      poses[link->a] = poses[link->b] * b_from_a(*link);
    } else {
      poses[link->b] = poses[link->a] * b_from_a(*link).inverse();
    }
  }
  return poses;
}

/// The least-squares similarity between pixels, measured from the principal points.
Matrix3d fit_similarity(const Link& link, const std::vector<Placement>& photos) {
  const Camera& from = photos[link.a].camera;
  const Camera& to = photos[link.b].camera;
  Eigen::ArrayXcd a(link.matches.size());
  Eigen::ArrayXcd b(a.size());
  for (int k = 0; k < a.size(); ++k) {
    a[k] = {link.matches[k].a.x() - from.cx, link.matches[k].a.y() - from.cy};
    b[k] = {link.matches[k].b.x() - to.cx, link.matches[k].b.y() - to.cy};
  }
  const auto turn = ((a - a.mean()).conjugate() * b).sum() / (a - a.mean()).abs2().sum();
  const auto shift = b.mean() - turn * a.mean();
  return Matrix3d{{turn.real(), -turn.imag(), shift.real()},
                  {turn.imag(), turn.real(), shift.imag()},
                  {0, 0, 1}};
}

Camera zoomed(Camera camera, double zoom) {
  camera.fx *= zoom;
  camera.fy *= zoom;
  return camera;
}

/// The least-squares rotation between the photos' rays (Kabsch), and the mean error that it leaves,
/// in diagonals.
std::pair<Matrix3d, double> fit_rotation(const Link& link, const std::vector<Placement>& photos,
                                         double zoom) {
  constexpr std::size_t kSampled = 50;
  const Camera a = zoomed(photos[link.a].camera, zoom);
  const Camera b = zoomed(photos[link.b].camera, zoom);
  const auto ray = [](const Camera& camera, const Vector2d& pixel) {
    return camera.unproject(pixel).value_or(Vector3d::Zero());
  };
  AffineMatches sample;
  for (std::size_t k = 0; k < link.matches.size(); k += 1 + link.matches.size() / kSampled) {
    sample.push_back(link.matches[k]);
  }
  Matrix3d covariance = Matrix3d::Zero();
  for (const AffineMatch& match : sample) {
    covariance += ray(b, match.b) * ray(a, match.a).transpose();
  }
  const Eigen::JacobiSVD<Matrix3d> svd(covariance, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Vector3d signs(1, 1, (svd.matrixU() * svd.matrixV()).determinant());
  const Matrix3d rotation = svd.matrixU() * signs.asDiagonal() * svd.matrixV().transpose();
  double error = 0;
  for (const AffineMatch& match : sample) {
    const auto pixel = b.project(rotation * ray(a, match.a));
    error += pixel ? (*pixel - match.b).norm() / photos[link.b].size.diagonal() : 1;
  }
  return {rotation, error / sample.size()};
}

/// The zoom of least `cost`, in steps of a factor, if that is below `least`. Otherwise 1.
double cheapest_zoom(double from, double to, double step, double least, const auto& cost) {
  double best = 1;
  for (double zoom = from; zoom < to; zoom *= step) {
    if (const double value = cost(zoom); value < least) {
      std::tie(least, best) = std::pair(value, zoom);
    }
  }
  return best;
}

}  // namespace

SpanningTree::SpanningTree(int count, std::span<const Link> among)
    : parent(count), depth(count, -1) {
  std::vector<double> support(count);
  for (const Link& link : among) {
    all.push_back(&link);
    for (const int photo : {link.a, link.b}) support[photo] += link.strength;
  }
  root = static_cast<int>(std::ranges::max_element(support) - support.begin());
  depth[root] = 0;
  while (std::ssize(links) + 1 < count) {
    const Link& best = *std::ranges::max_element(among, {}, [&](const Link& link) {
      return (depth[link.a] < 0) != (depth[link.b] < 0) ? link.strength : -1;
    });
    const int photo = depth[best.a] < 0 ? best.a : best.b;
    parent[photo] = best.a + best.b - photo;
    depth[photo] = depth[parent[photo]] + 1;
    links.push_back(&best);
  }
}

int SpanningTree::steps_between(int a, int b) const {
  int steps = 0;
  for (; a != b; ++steps) {
    int& deeper = depth[a] > depth[b] ? a : b;
    deeper = parent[deeper];
  }
  return steps;
}

Bundle<FlatPose> start_flat(const std::vector<Placement>& photos, const SpanningTree& tree) {
  Bundle<FlatPose> bundle{photos, {}, tree.root};
  const auto poses = chain(tree, [&](const Link& link) { return fit_similarity(link, photos); });
  for (std::size_t i = 0; i < photos.size(); ++i) {
    const Vector2d turn = poses[i].col(0).head<2>() * photos[i].size.diagonal() / 2;
    bundle.poses.push_back({turn.x(), turn.y(), poses[i](0, 2), poses[i](1, 2)});
  }
  return bundle;
}

Bundle<TurningPose> start_turning(const std::vector<Placement>& photos, const SpanningTree& tree,
                                  double zoom) {
  Bundle<TurningPose> bundle{photos, {}, tree.root};
  for (Placement& photo : bundle.photos) photo.camera = zoomed(photo.camera, zoom);
  for (const Matrix3d& pose :
       chain(tree, [&](const Link& link) { return fit_rotation(link, photos, zoom).first; })) {
    const Eigen::AngleAxisd turn(pose);
    Vector3d::Map(bundle.poses.emplace_back().angle_axis.data()) = turn.angle() * turn.axis();
  }
  return bundle;
}

double find_zoom(const std::vector<Placement>& photos, const SpanningTree& tree, double doubt) {
  const auto error_at = [&](double zoom) {
    double sum = 0;
    for (const Link* link : tree.links) sum += fit_rotation(*link, photos, zoom).second;
    return sum;
  };
  const double rough = cheapest_zoom(0.2, 8, 1.15, doubt * error_at(1), error_at);

  // Parallax can mislead each link by a fifth, but a full ring measures the focal length exactly.
  constexpr int kShortestRing = 4;
  constexpr double kClosed = 0.15;  // Radians; set by trial.
  Links closing = tree.all;
  std::erase_if(closing, [&](const Link* link) {
    return tree.steps_between(link->a, link->b) < kShortestRing - 1;
  });
  if (closing.empty()) return rough;
  const auto unclosed_at = [&](double zoom) {
    const auto b_from_a = [&](const Link& link) {
      return fit_rotation(link, photos, rough * zoom).first;
    };
    const std::vector<Matrix3d> poses = chain(tree, b_from_a);
    double strength = 0;
    for (const Link* link : closing) {
      const Eigen::AngleAxisd gap(poses[link->b] * b_from_a(*link) * poses[link->a].transpose());
      strength += gap.angle() < kClosed ? 0 : link->strength;
    }
    return strength;
  };
  const double weakest = std::ranges::min(tree.links, {}, &Link::strength)->strength;
  return rough * cheapest_zoom(0.7, 1.4, 1.03, unclosed_at(1) - weakest / 4, unclosed_at);
}

}  // namespace tiepoint::stitching
