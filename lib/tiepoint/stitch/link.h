#pragma once

#include "tiepoint/stitch/options.h"
#include "tiepoint/views/graph.h"

namespace tiepoint::stitching {

/// What the verifier learns of two photos, beside their matches.
struct LinkModel {
  /// They show all but the same thing.
  bool same_view = false;
  /// They fit best as seen through a fisheye lens.
  bool fisheye = false;
};

/// Two photos that overlap, with sub-pixel matches all over the overlap, parallax included. Unless
/// it is sure, much of the overlap disagrees, and it serves only where there is no other link.
using Link = matching::Edge<LinkModel>;
using LinkGraph = matching::ViewGraph<LinkModel>;

template <class Items>
auto pick(const Items& all, const std::vector<int>& indices) {
  std::vector<typename Items::value_type> picked;
  for (const int index : indices) picked.push_back(all[index]);
  return picked;
}

/// The verifier for panoramas: homographies for a few planes that meet, confirmed by patches.
matching::Verifier<LinkModel> overlap_verifier(std::span<const Photo> photos,
                                               const StitchOptions& options);

}  // namespace tiepoint::stitching
