#pragma once

#include <limits>

#include "tiepoint/stitch/alignment.h"
#include "tiepoint/stitch/link.h"

namespace tiepoint::stitching {

// The parameter blocks of bundle adjustment, of doubles or jets. Lengths in a photo are in half
// diagonals from its principal point. Each block also serves to list the sigmas of its own priors.

/// A photo of a flat subject: a similarity into the scene, after the rest of a homography.
template <class T>
struct FlatPose {
  T cosine{}, sine{}, x{}, y{};
  T stretch{}, shear{}, tilt_x{}, tilt_y{};
};

/// What is added to the camera that a photo started with.
template <class T>
struct LensChange {
  T log_zoom{};
  T distortion{};
};

template <class T>
struct TurningPose {
  std::array<T, 3> angle_axis{};
  LensChange<T> lens{};
};

/// The sigma of a parameter with no prior. One with a sigma of 0 is fixed.
constexpr double kFree = std::numeric_limits<double>::infinity();

using Links = std::vector<const Link*>;

template <template <class> class Pose>
struct Bundle {
  /// With the cameras that they started with, and no poses.
  std::vector<Placement> photos;
  std::vector<Pose<double>> poses;
  /// The photo that holds the scene in place (the gauge).
  int reference = 0;
  /// Shared by all photos.
  LensChange<double> lens = {};
  // Priors draw parameters to zero, which settles whatever the matches leave open.
  Pose<double> pose_sigmas = {};
  LensChange<double> lens_sigmas = {};
  /// What is left over all links, in diagonals, once it is adjusted.
  double error = 0;

  std::vector<Placement> placements() const;
  /// Minimises the robust transfer error of matches that are taken to be off by `noise` diagonals.
  Bundle adjusted(const Links& links, double noise) const;
};

/// The strongest links that join all photos (Prim), each after the one that leads to it.
struct SpanningTree {
  SpanningTree(int count, std::span<const Link> among);

  int steps_between(int a, int b) const;

  Links all;
  Links links;
  int root = 0;
  std::vector<int> parent;
  std::vector<int> depth;
};

// Bundles to start from, by chaining the pairs of the tree.

Bundle<FlatPose> start_flat(const std::vector<Placement>& photos, const SpanningTree& tree);
Bundle<TurningPose> start_turning(const std::vector<Placement>& photos, const SpanningTree& tree,
                                  double zoom);

/// The factor on the focal lengths that suits the links best, if it brings their error below
/// `doubt` times what it was. Otherwise 1.
double find_zoom(const std::vector<Placement>& photos, const SpanningTree& tree, double doubt);

}  // namespace tiepoint::stitching
