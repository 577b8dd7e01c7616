#pragma once

#include "tiepoint/cloud/voxels.h"
#include "tiepoint/geometry/rigid.h"

namespace tiepoint {

/// A surface that others are aligned to.
struct Target {
  explicit Target(Surface given) : surface(std::move(given)), tree(surface.points) {}

  Surface surface;
  KdTree tree;
};

/// A point of the source, moved, and the nearest one of the target.
struct Correspondence {
  Point place;
  Point source_normal;
  Point target_normal;
  /// The signed distance between the two points, along `normal`.
  float gap;
  /// The whole distance between them.
  float distance;

  /// The mean of both, which is right even where the surface curves (Rusinkiewicz 2019).
  Point normal() const { return (source_normal + target_normal).normalized(); }
};

/// The pairs within `reach` at which the two surfaces face the same way.
std::vector<Correspondence> find_correspondences(const Surface& source, const Target& target,
                                                 const Rigid& target_from_source, float reach,
                                                 int threads = 1);

/// The median size of the gaps or of the distances; 0 if there are none.
float median(const std::vector<Correspondence>& pairs, float Correspondence::*measure);

struct IcpPlan {
  float reach;
  int steps;
  /// A step that moves the points by less than this is the last.
  float settled;
  int threads = 1;
};

/// Point-to-plane ICP (Chen and Medioni 1992), by IRLS with Tukey's loss scaled to the median gap.
/// Leaves the pairs of the last step in `pairs`.
Rigid icp(const Surface& source, const Target& target, Rigid target_from_source,
          const IcpPlan& plan, std::vector<Correspondence>& pairs);

/// The geometric stability of the pairs within `gap` (Gelfand et al. 2003): the least mean square
/// by which a unit slide or turn would widen them. It is 0 for planes, spheres and cylinders, and
/// at most 1/3.
double stability(const std::vector<Correspondence>& pairs, float gap);

}  // namespace tiepoint
