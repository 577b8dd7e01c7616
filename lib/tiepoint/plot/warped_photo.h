#pragma once

#include "tiepoint/io/photo_output.h"

namespace tiepoint {

/// Writes photo `a` as it lies in a frame of `size`, at its own depth and with its profile. What it
/// does not cover is transparent, or black in a JPEG.
void write_warped(const Path& path, const Photo& a, const Eigen::Matrix3d& b_from_a, Size size,
                  const SaveOptions& options = {});

}  // namespace tiepoint
