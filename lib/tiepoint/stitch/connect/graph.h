#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tiepoint/stitch/connect/link.h"
#include "tiepoint/stitch/source.h"

namespace tiepoint::stitching {

/// Finds which photos overlap, matching only a few pairs for each photo.
std::vector<Link> connect(std::span<const Source> sources, const StitchOptions& options,
                          const Progress& progress);

/// For each of `count` photos, the lowest number among those that `links` join it to. Given
/// `joins`, only the links that it accepts count.
std::vector<int> groups(int count, std::span<const Link> links,
                        const std::function<bool(const Link&)>& joins = {});

/// For each photo, all the others, those likeliest to overlap it first.
std::vector<std::vector<int>> likely_partners(std::span<const Landmarks> photos, int threads);

}  // namespace tiepoint::stitching
