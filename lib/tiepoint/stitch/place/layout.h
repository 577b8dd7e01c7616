#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tiepoint/stitch/alignment.h"
#include "tiepoint/stitch/connect/link.h"

namespace tiepoint::stitching {

struct Layout {
  CameraMotion motion = CameraMotion::flat;
  std::vector<Placement> photos;
  /// For each link, whether it agrees with the placements.
  std::vector<bool> agrees;
};

/// Places photos that `links` join into one group, by the simplest motion that explains them.
/// `focal_lengths` are those known from EXIF, in pixels.
Layout lay_out(const std::vector<Size>& sizes,
               const std::vector<std::optional<double>>& focal_lengths, std::span<const Link> links,
               CameraMotion motion, int threads);

/// The median distance that the placements leave between the matches of a link, in pixels of b.
double link_error(const Link& link, std::span<const Placement> photos);

}  // namespace tiepoint::stitching
