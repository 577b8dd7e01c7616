#pragma once

#include "tiepoint/core/points.h"
#include "tiepoint/io/photo.h"

namespace tiepoint {

// `a` and `b` are 8-bit grey copies of two photos, at any resolution. Points and homographies are
// in pixels of the full-size photos.

/// Moves each point in b to where the patch around its partner in a fits best, to a fraction of a
/// pixel. Each must start within about 3 pixels of `b`. `b_from_a` gives only the shape of the
/// patches, so parallax does no harm. Matches whose patches do not agree are dropped, and `quality`
/// becomes the precision of the fit. `matches` must have both sizes.
Matches align_patches(const Picture& a, const Picture& b, const Matches& matches,
                      const Eigen::Matrix3d& b_from_a, int threads = 1);

/// Up to `count` well-textured points, spread evenly over a photo of `size`. Send them through a
/// model and `align_patches`, to get many more matches than descriptors give.
Points<2> find_corners(const Picture& grey, Size size, int count);

}  // namespace tiepoint
