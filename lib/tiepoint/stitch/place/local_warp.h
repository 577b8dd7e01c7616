#pragma once

#include <span>

#include "tiepoint/stitch/alignment.h"
#include "tiepoint/stitch/connect/link.h"

namespace tiepoint::stitching {

/// Gives each photo whose matches are still apart a mesh that takes them half way to their
/// partners. The mesh resists bending, and fades out beyond the overlaps.
void absorb_parallax(std::span<Placement> photos, std::span<const Link> links, int threads);

}  // namespace tiepoint::stitching
