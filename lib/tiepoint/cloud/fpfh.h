#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/cloud/voxels.h"

namespace tiepoint {

inline constexpr int kFpfhBytes = 64;

/// Describes the shape around each point of a surface sampled at unit spacing, in a row of bytes.
///
/// These are fast point feature histograms (FPFH; Rusu, Blodow and Beetz 2009) with two changes.
/// Near and far neighbours are counted apart. And no feature depends on the sign of a neighbour's
/// normal, so the position of the scanner need not be known.
std::vector<std::uint8_t> fpfh(const Surface& surface, const KdTree& tree);

}  // namespace tiepoint
