#pragma once

#include <functional>
#include <string>

#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/features/options.h"
#include "tiepoint/io/photo.h"

// The calls on photos. Each is a view graph with a verifier of its own, in views/two_view.cpp.

namespace tiepoint {

/// An estimate with the matches that its inliers and residuals refer to.
template <class Model>
struct PairEstimate : Estimate<Model> {
  Matches matches;
};

/// The kinds of map from one plane to another.
enum class PlaneMap { homography, affine, similarity };

constexpr auto names(PlaneMap) {
  return std::to_array<std::string_view>({"homography", "affine", "similarity"});
}

/// `find_homography`, `find_affine` or `find_similarity`.
Estimate<Eigen::Matrix3d> find_plane_map(PlaneMap kind, const Matches& matches,
                                         const RansacOptions& options = {});

// From two photos to their geometry: match features, fit a model, align patches where the model
// puts them, and fit again. Where support is thin, all of it is repeated with more effort.

PairEstimate<Eigen::Matrix3d> homography_between(const Photo& a, const Photo& b,
                                                 const PairOptions& options = {},
                                                 const RansacOptions& ransac = {},
                                                 PlaneMap kind = PlaneMap::homography);

PairEstimate<Eigen::Matrix3d> fundamental_between(const Photo& a, const Photo& b,
                                                  const PairOptions& options = {},
                                                  const RansacOptions& ransac = {});

PairEstimate<RelativePose> pose_between(const Photo& a, const Photo& b, const Camera& camera_a,
                                        const Camera& camera_b, const PairOptions& options = {},
                                        const RansacOptions& ransac = {});

/// For two photos from one camera of unknown focal length; see `find_relative_pose`.
PairEstimate<RelativePose> pose_between(const Photo& a, const Photo& b,
                                        const PairOptions& options = {},
                                        const RansacOptions& ransac = {});

/// Matches that pass the ratio test, aligned where their patches agree. No model has checked them,
/// so some are wrong.
Matches match_photos(const Photo& a, const Photo& b, const PairOptions& options = {});

/// Matches every photo with each later one, or with only the next `neighbours` if that is positive.
/// Each is decoded and detected once, and no pair is tried harder. `open(i)` gives photo i, and
/// `take` gets each pair in order, on the calling thread. Returns for each photo why it could not
/// be read, or nothing; the pairs of such a photo are skipped.
std::vector<std::string> match_all(int count, const std::function<Photo(int)>& open,
                                   const std::function<void(int a, int b, Matches)>& take,
                                   const PairOptions& options = {}, int neighbours = 0);

}  // namespace tiepoint
