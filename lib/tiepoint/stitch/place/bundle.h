#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "tiepoint/stitch/alignment.h"
#include "tiepoint/stitch/connect/link.h"

namespace tiepoint::stitching {

/// What the photos may do. The first three are for a flat subject.
enum class Freedom { shift, similarity, homography, rotation, rotation_and_zoom };

/// The unknowns of a bundle adjustment.
struct Bundle {
  /// Flat: the similarity (a, b, x, y) from half diagonals to the scene, then two shears and two
  /// tilts. Turning: a rotation vector, the log of a zoom, and the photo's own extra distortion.
  using Pose = std::array<double, 8>;

  Freedom freedom = Freedom::similarity;
  std::vector<Size> sizes;
  std::vector<Pose> poses;
  /// The photo that holds the scene in place.
  int reference = 0;
  /// The focal lengths at the start, in pixels, and the relative error that they may have.
  std::vector<double> focal_lengths = {};
  double focal_doubt = 1;
  /// Shared by all photos: the distortion, and the log of a factor on the focal lengths.
  std::array<double, 2> lens = {};

  bool turning() const { return freedom >= Freedom::rotation; }
  std::vector<Placement> placements() const;

  /// Minimises the robust transfer error of the links' matches, which are taken to be off by
  /// `noise` diagonals. Weak priors settle whatever the matches leave open.
  void adjust(std::span<const Link* const> links, double noise);
};

}  // namespace tiepoint::stitching
