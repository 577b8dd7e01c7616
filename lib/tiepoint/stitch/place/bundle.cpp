#include "tiepoint/stitch/place/bundle.h"

#include <ceres/autodiff_cost_function.h>
#include <ceres/manifold.h>
#include <ceres/normal_prior.h>
#include <ceres/problem.h>
#include <ceres/rotation.h>
#include <ceres/solver.h>

#include <Eigen/LU>

namespace tiepoint::stitching {
namespace {

// Set by trial, on handheld panoramas.
/// The errors along one overlap are far from independent; together they weigh as only so many.
constexpr double kObservationsPerLink = 10;
constexpr double kUnsureWeight = 0.05;
/// The matches that are used: about so many in all, and between these many of each link.
constexpr int kUsedMatches = 400;
constexpr std::array kUsedPerLink = {30, 150};

template <class Block>
constexpr int kSizeOf = sizeof(Block) / sizeof(double);

template <class T>
struct PosedCamera {
  BasicCamera<T> camera;
  Eigen::Matrix<T, 3, 3> scene_from_photo = {};
};

template <class T>
BasicCamera<T> changed(const Placement& photo, const LensChange<T>& change) {
  using std::exp;
  BasicCamera<T> camera = photo.camera.cast<T>();
  for (T* length : {&camera.fx, &camera.fy}) *length *= exp(change.log_zoom);
  const T half_diagonal = photo.size.diagonal() / 2 / camera.fx;
  camera.distortion[0] += change.distortion / (half_diagonal * half_diagonal);
  return camera;
}

template <class T>
PosedCamera<T> posed(const Placement& photo, const TurningPose<T>& pose,
                     const LensChange<T>& lens) {
  PosedCamera<T> view{changed<T>(
      photo, {lens.log_zoom + pose.lens.log_zoom, lens.distortion + pose.lens.distortion})};
  ceres::AngleAxisToRotationMatrix(pose.angle_axis.data(), view.scene_from_photo.data());
  return view;
}

template <class T>
PosedCamera<T> posed(const Placement& photo, const FlatPose<T>& pose, const LensChange<T>& lens) {
  Eigen::Matrix<T, 3, 3> similarity;
  Eigen::Matrix<T, 3, 3> rest;
  similarity << pose.cosine, -pose.sine, pose.x, pose.sine, pose.cosine, pose.y, T(0), T(0), T(1);
  rest << 1.0 + pose.stretch, pose.shear, T(0), pose.shear, 1.0 - pose.stretch, T(0), pose.tilt_x,
      pose.tilt_y, T(1);
  rest.template leftCols<2>() *= T(photo.camera.fx / (photo.size.diagonal() / 2));
  return {changed(photo, lens), similarity * rest};
}

/// The transfer errors of some of one link's matches, taken alternately in b and in a.
template <template <class> class Pose>
struct TransferCost {
  std::array<const Placement*, 2> photos;
  const Link& link;
  int count;
  /// In half diagonals.
  double noise;

  template <class T>
  bool operator()(const T* pose_a, const T* pose_b, const T* shared, T* residuals) const {
    using std::sqrt;
    using Vector = Eigen::Matrix<T, 2, 1>;
    const auto& lens = *reinterpret_cast<const LensChange<T>*>(shared);
    const PosedCamera<T> views[] = {
        posed(*photos[0], *reinterpret_cast<const Pose<T>*>(pose_a), lens),
        posed(*photos[1], *reinterpret_cast<const Pose<T>*>(pose_b), lens)};
    const double observations = kObservationsPerLink * (link.sure ? 1 : kUnsureWeight);
    const double weight = std::sqrt(observations / count) / noise;
    for (int side = 0; side < 2; ++side) {
      const PosedCamera<T>& from = views[side];
      const PosedCamera<T>& to = views[1 - side];
      const Eigen::Matrix<T, 3, 3> h = to.scene_from_photo.inverse() * from.scene_from_photo;
      const double per_pixel = 2 / photos[1 - side]->size.diagonal();
      for (int k = side; k < count; k += 2) {
        const AffineMatch& match = link.matches[k * link.matches.size() / count];
        const auto ray = from.camera.unproject((side == 0 ? match.a : match.b).template cast<T>());
        const auto pixel = ray ? to.camera.project(h * *ray) : std::nullopt;
        const Vector miss = pixel ? Vector((*pixel - (side == 0 ? match.b : match.a)) * per_pixel)
                                  : Vector(T(10), T(10));
        // Squared, this grows only linearly beyond the noise, as under a pseudo-Huber loss.
        Vector::Map(residuals + 2 * k) =
            miss * (weight / sqrt(sqrt(1.0 + miss.squaredNorm() / (4 * noise * noise))));
      }
    }
    return true;
  }
};

/// Adds a block whose parameters are each fixed, free, or drawn to zero. The gauge has none free.
template <class Block>
double* add_block(ceres::Problem& problem, Block& block, const Block& sigmas, bool gauge) {
  constexpr int kCount = kSizeOf<Block>;
  double* values = reinterpret_cast<double*>(&block);
  std::vector<int> fixed;
  ceres::Matrix stiffness = ceres::Matrix::Zero(kCount, kCount);
  for (int k = 0; k < kCount; ++k) {
    const double sigma = reinterpret_cast<const double*>(&sigmas)[k];
    if (sigma == 0 || (gauge && sigma == kFree)) fixed.push_back(k);
    if (sigma > 0) stiffness(k, k) = 1 / sigma;
  }
  problem.AddParameterBlock(values, kCount, new ceres::SubsetManifold(kCount, fixed));
  if (stiffness.isZero()) return values;
  problem.AddResidualBlock(new ceres::NormalPrior(stiffness, ceres::Vector::Zero(kCount)), nullptr,
                           values);
  return values;
}

}  // namespace

template <template <class> class Pose>
std::vector<Placement> Bundle<Pose>::placements() const {
  std::vector<Placement> placed = photos;
  for (std::size_t i = 0; i < photos.size(); ++i) {
    const PosedCamera<double> view = posed(photos[i], poses[i], lens);
    placed[i].camera = view.camera;
    placed[i].scene_from_photo = view.scene_from_photo;
  }
  return placed;
}

template <template <class> class Pose>
Bundle<Pose> Bundle<Pose>::adjusted(const Links& links, double noise) const {
  Bundle result = *this;
  ceres::Problem problem;
  std::vector<double*> blocks;
  for (int i = 0; i < std::ssize(poses); ++i) {
    blocks.push_back(add_block(problem, result.poses[i], pose_sigmas, i == reference));
  }
  double* shared = add_block(problem, result.lens, lens_sigmas, false);
  constexpr int kPoseSize = kSizeOf<Pose<double>>;
  using Cost = ceres::AutoDiffCostFunction<TransferCost<Pose>, ceres::DYNAMIC, kPoseSize, kPoseSize,
                                           kSizeOf<LensChange<double>>>;
  const int per_link =
      std::clamp<int>(kUsedMatches / links.size(), kUsedPerLink[0], kUsedPerLink[1]);
  for (const Link* link : links) {
    const int count = std::min<int>(per_link, link->matches.size());
    auto* cost =
        new TransferCost<Pose>{{&photos[link->a], &photos[link->b]}, *link, count, 2 * noise};
    problem.AddResidualBlock(new Cost(cost, 2 * count), nullptr, blocks[link->a], blocks[link->b],
                             shared);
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
  return summary.IsSolutionUsable() ? result : *this;
}

template struct Bundle<FlatPose>;
template struct Bundle<TurningPose>;

}  // namespace tiepoint::stitching
