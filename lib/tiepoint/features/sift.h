#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/features/scale_space.h"

namespace tiepoint {

/// Each blob turned to its strongest gradient direction, and followed by a copy if a second
/// direction is nearly as strong.
std::vector<Blob> orient(const ScaleSpace& space, std::span<const Blob> blobs);

/// 128 bytes for each blob: RootSIFT (Arandjelović and Zisserman 2012), scaled to a length of 512.
std::vector<std::uint8_t> describe(const ScaleSpace& space, std::span<const Blob> blobs);

}  // namespace tiepoint
