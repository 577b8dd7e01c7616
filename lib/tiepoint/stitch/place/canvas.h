#pragma once

#include <Eigen/Geometry>
#include <span>

#include "tiepoint/stitch/alignment.h"

namespace tiepoint::stitching {

/// A canvas that wraps is a multiple of this many pixels wide.
constexpr int kWrapStep = 16;

/// The smallest canvas that shows all of the levelled `photos` at their own resolution. Throws
/// `std::invalid_argument` if `projection` cannot show them.
Canvas choose_canvas(std::span<const Placement> photos, CameraMotion motion, Projection projection);

/// The same view with `scale` times as many pixels a side. Throws `std::invalid_argument` if that
/// is past the limits.
Canvas scaled(Canvas canvas, double scale);
Canvas cropped(Canvas canvas, cv::Rect window);

/// The pixels that a photo spans. On a canvas that wraps, they may reach past either side.
Eigen::AlignedBox2d footprint(const Placement& photo, const Canvas& canvas);

/// The XMP packet by which viewers know a panorama on a sphere; empty for other canvases.
std::string photo_sphere_metadata(const Canvas& canvas);

}  // namespace tiepoint::stitching
