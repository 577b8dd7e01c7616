#pragma once

#include <optional>

#include "tiepoint/features/detect.h"
#include "tiepoint/features/patches.h"
#include "tiepoint/stitch/options.h"

namespace tiepoint::stitching {

/// Two photos that overlap.
struct Link {
  int a = 0;
  int b = 0;
  /// Sub-pixel matches all over the overlap, parallax included.
  Matches matches;
  /// How far the link is trusted beside others.
  double strength = 0;
  /// Much of the overlap disagrees, so the link serves only where there is no other.
  bool doubtful = false;
  /// The photos show all but the same thing.
  bool same_view = false;

  bool sure() const { return !doubtful; }
  int count() const { return static_cast<int>(matches.a.rows()); }
};

/// What is known of a photo for matching it.
struct Landmarks {
  Pyramid pyramid;
  Features features;
  Points<2> corners;
};

/// The link between two photos, with `a` and `b` left for the caller to number.
std::optional<Link> find_link(const Landmarks& a, const Landmarks& b, const StitchOptions& options);

}  // namespace tiepoint::stitching
