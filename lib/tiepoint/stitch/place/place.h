#pragma once

#include "tiepoint/stitch/link.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint::stitching {

struct Layout {
  CameraMotion motion = CameraMotion::flat;
  std::vector<Placement> photos = {};
};

/// The photos that could be placed together.
struct Group {
  Layout layout = {};
  /// The links that the layout meets, numbered by the photos' positions in it.
  LinkGraph graph = {};
  std::vector<LeftOut> left_out = {};
};

/// Lays out the main group among the photos, and says why each other one is left out.
Group place(std::span<const Photo> photos, const LinkGraph& graph, const StitchOptions& options);

/// Places photos that `links` join into one group, by the simplest motion that explains them.
Layout lay_out(std::span<const Photo> photos, std::span<const Link> links,
               const StitchOptions& options);

/// The median distance that the placements leave between the matches of a link, in pixels of b.
double link_error(const Link& link, std::span<const Placement> photos);

/// Whether parallax could explain that error, given a further `slack` in diagonals.
bool meets(const Link& link, std::span<const Placement> photos, double slack = 0);

/// Turns the scene so that y points down. A flat one is also scaled to the photos' own pixels.
std::vector<Placement> level(std::vector<Placement> photos, CameraMotion motion);

/// Gives each photo whose matches are still apart a mesh that takes them half way to their
/// partners. The mesh resists bending, and fades out beyond the overlaps.
std::vector<Placement> absorb_parallax(std::vector<Placement> photos, std::span<const Link> links,
                                       int threads);

}  // namespace tiepoint::stitching
