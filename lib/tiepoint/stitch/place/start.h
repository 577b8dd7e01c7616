#pragma once

#include <optional>

#include "tiepoint/stitch/place/bundle.h"

// First guesses for bundle adjustment, by chaining pairs of photos.

namespace tiepoint::stitching {

using Links = std::vector<const Link*>;

// The relative error of a focal length from EXIF, and of one from the matches.
constexpr double kTaggedDoubt = 0.02;
constexpr double kGuessedDoubt = 0.3;

/// The strongest links that join all photos (Prim), each after the one that leads to it.
struct Tree {
  int root = 0;
  Links links;
  /// The photo that each link adds.
  std::vector<int> added;
  std::vector<int> parent;
  std::vector<int> depth;

  Tree(int count, std::span<const Link> all);

  int steps_between(int a, int b) const;
};

Bundle start_flat(const std::vector<Size>& sizes, const Tree& tree);

/// `tagged` are the focal lengths that EXIF gives.
Bundle start_turning(const std::vector<Size>& sizes,
                     const std::vector<std::optional<double>>& tagged, const Tree& tree,
                     std::span<const Link> links);

}  // namespace tiepoint::stitching
