#pragma once

#include "tiepoint/stitch/place/layout.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint::stitching {

/// The photos that could be placed together.
struct Group {
  std::vector<int> members;
  /// Numbered by the photos' positions in `members`.
  std::vector<Link> links = {};
  Layout layout = {};
  std::vector<LeftOut> left_out = {};
};

/// Lays out the main group among the photos that `links` join, and says why each other one is left
/// out.
Group place(std::span<const Photo> photos, const std::vector<Link>& links,
            const StitchOptions& options);

}  // namespace tiepoint::stitching
