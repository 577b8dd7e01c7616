#include "tiepoint/stitch/place/bundle.h"

#include <ceres/autodiff_cost_function.h>
#include <ceres/manifold.h>
#include <ceres/normal_prior.h>
#include <ceres/problem.h>
#include <ceres/rotation.h>
#include <ceres/solver.h>

#include <Eigen/LU>
#include <numeric>

#include "tiepoint/stitch/lens.h"

namespace tiepoint::stitching {
namespace {

template <class T>
using Matrix3 = Eigen::Matrix<T, 3, 3>;

// How far each unknown is expected to stray, without evidence.
constexpr double kDistortionDoubt = 0.02;
constexpr double kZoomDoubt = 0.3;
constexpr double kShearDoubt = 0.01;
constexpr double kTiltDoubt = 0.05;
constexpr double kMostDistortion = 0.45;

/// The errors along one overlap are far from independent; together they weigh as only a few.
double independent_matches(const Link& link) {
  return std::min(10.0, link.count() / 5.0) * (link.doubtful ? 0.05 : 1);
}

double half_diagonal(Size size) { return size.diagonal() / 2; }

/// A photo as the unknowns have it, in half diagonals from its centre.
template <class T>
struct View {
  Matrix3<T> scene_from_photo;
  T focal_length{1};
  T distortion;

  View(const Bundle& bundle, int photo, const T* pose, const T* lens) : distortion(lens[0]) {
    using std::exp;
    if (bundle.turning()) {
      ceres::AngleAxisToRotationMatrix(pose, scene_from_photo.data());
      focal_length = exp(lens[1] + pose[3]) *
                     (bundle.focal_lengths[photo] / half_diagonal(bundle.sizes[photo]));
      distortion += pose[4];
    } else {
      Matrix3<T> similarity;
      Matrix3<T> rest;
      similarity << pose[0], -pose[1], pose[2], pose[1], pose[0], pose[3], T(0), T(0), T(1);
      rest << 1.0 + pose[4], pose[5], T(0), pose[5], 1.0 - pose[4], T(0), pose[6], pose[7], T(1);
      scene_from_photo = similarity * rest;
    }
  }
};

/// The errors of some of one link's matches, taken alternately in b and in a.
class LinkError {
 public:
  LinkError(const Bundle& bundle, const Link& link, int count, double noise)
      : bundle_(bundle),
        photos_{link.a, link.b},
        noise_(2 * noise),
        weight_(std::sqrt(independent_matches(link) / count) / noise_) {
    const auto centred = [&](const Eigen::Vector2d& pixel, int photo) -> Eigen::Vector2d {
      const Size size = bundle.sizes[photo];
      return (pixel - Eigen::Vector2d(size.width - 1, size.height - 1) / 2) / half_diagonal(size);
    };
    for (int k = 0; k < count; ++k) {
      const int row = k * link.count() / count;
      matches_.push_back(
          {centred(link.matches.a.row(row), link.a), centred(link.matches.b.row(row), link.b)});
    }
  }

  template <class T>
  bool operator()(const T* pose_a, const T* pose_b, const T* lens, T* residuals) const {
    using std::sqrt;
    const View<T> views[] = {{bundle_, photos_[0], pose_a, lens},
                             {bundle_, photos_[1], pose_b, lens}};
    for (int side = 0; side < 2; ++side) {
      const View<T>& from = views[side];
      const View<T>& to = views[1 - side];
      if (!(abs(from.distortion) < kMostDistortion)) return false;
      Matrix3<T> h = to.scene_from_photo.inverse() * from.scene_from_photo;
      h.template topRows<2>() *= to.focal_length;
      h.col(2) *= from.focal_length;
      for (std::size_t k = side; k < matches_.size(); k += 2) {
        const Eigen::Vector2d& here = matches_[k][side];
        const Eigen::Vector2d& there = matches_[k][1 - side];
        const T stretch = undistortion_factor(from.distortion, here.squaredNorm());
        const auto row = [&](int r) {
          return (h(r, 0) * here.x() + h(r, 1) * here.y()) * stretch + h(r, 2);
        };
        const T depth = row(2);
        T x = row(0) / depth;
        T y = row(1) / depth;
        const T squared_radius = x * x + y * y;
        if (depth > 0.0 && 4.0 * to.distortion * squared_radius < 0.99) {
          const T shrink = distortion_factor(to.distortion, squared_radius);
          x = x * shrink - there.x();
          y = y * shrink - there.y();
        } else {
          x = y = T(10);
        }
        // Squared, this grows only linearly beyond the noise.
        const T robust = weight_ / sqrt(sqrt(1.0 + (x * x + y * y) / (4 * noise_ * noise_)));
        residuals[2 * k] = x * robust;
        residuals[2 * k + 1] = y * robust;
      }
    }
    return true;
  }

 private:
  const Bundle& bundle_;
  std::array<int, 2> photos_;
  double noise_;
  double weight_;
  std::vector<std::array<Eigen::Vector2d, 2>> matches_;
};

constexpr double kFixed = 0;
constexpr double kFree = std::numeric_limits<double>::infinity();

/// Adds unknowns that are each fixed, free, or drawn to zero with the given doubt.
void add_unknowns(ceres::Problem& problem, double* values, const std::vector<double>& doubts) {
  const int count = static_cast<int>(doubts.size());
  std::vector<int> fixed;
  ceres::Vector stiffness = ceres::Vector::Zero(count);
  for (int k = 0; k < count; ++k) {
    if (doubts[k] == kFixed) {
      fixed.push_back(k);
    } else {
      stiffness[k] = 1 / doubts[k];
    }
  }
  problem.AddParameterBlock(values, count, new ceres::SubsetManifold(count, fixed));
  if (stiffness.isZero()) return;
  problem.AddResidualBlock(
      new ceres::NormalPrior(ceres::Matrix(stiffness.asDiagonal()), ceres::Vector::Zero(count)),
      nullptr, values);
}

std::vector<double> pose_doubts(Freedom freedom, bool reference) {
  const double move = reference ? kFixed : kFree;
  std::vector<double> doubts;
  switch (freedom) {
    case Freedom::shift:
      doubts = {kFixed, kFixed, move, move};
      break;
    case Freedom::similarity:
      doubts = {move, move, move, move};
      break;
    case Freedom::homography:
      doubts = {move, move, move, move, kShearDoubt, kShearDoubt, kTiltDoubt, kTiltDoubt};
      break;
    case Freedom::rotation:
      doubts = {move, move, move};
      break;
    case Freedom::rotation_and_zoom:
      doubts = {move, move, move, kZoomDoubt, kDistortionDoubt / 2};
  }
  doubts.resize(Bundle::Pose().size(), kFixed);
  return doubts;
}

}  // namespace

std::vector<Placement> Bundle::placements() const {
  std::vector<Placement> result(poses.size());
  for (int i = 0; i < std::ssize(poses); ++i) {
    const View<double> view(*this, i, poses[i].data(), lens.data());
    result[i].size = sizes[i];
    result[i].distortion = view.distortion;
    result[i].scene_from_photo = view.scene_from_photo;
    if (turning()) {
      result[i].focal_length = view.focal_length * half_diagonal(sizes[i]);
    } else {
      result[i].scene_from_photo.leftCols<2>() /= half_diagonal(sizes[i]);
    }
  }
  return result;
}

void Bundle::adjust(std::span<const Link* const> links, double noise) {
  ceres::Problem problem;
  for (int i = 0; i < std::ssize(poses); ++i) {
    add_unknowns(problem, poses[i].data(), pose_doubts(freedom, i == reference));
  }
  add_unknowns(
      problem, lens.data(),
      {freedom == Freedom::shift ? kFixed : kDistortionDoubt, turning() ? focal_doubt : kFixed});
  const int per_link = std::clamp(400 / static_cast<int>(links.size()), 30, 150);
  for (const Link* link : links) {
    const int count = std::min(per_link, link->count());
    problem.AddResidualBlock(new ceres::AutoDiffCostFunction<LinkError, ceres::DYNAMIC, 8, 8, 2>(
                                 new LinkError(*this, *link, count, noise), 2 * count),
                             nullptr, poses[link->a].data(), poses[link->b].data(), lens.data());
  }
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  if (ceres::IsSparseLinearAlgebraLibraryTypeAvailable(ceres::EIGEN_SPARSE)) {
    options.sparse_linear_algebra_library_type = ceres::EIGEN_SPARSE;  // Starts no threads.
  }
  options.initial_trust_region_radius = 1e7;
  options.function_tolerance = 1e-3;
  options.max_num_iterations = 25;
  options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
}

}  // namespace tiepoint::stitching
