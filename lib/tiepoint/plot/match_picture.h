#pragma once

#include <cstdint>
#include <span>

#include "tiepoint/io/photo_output.h"

namespace tiepoint {

/// The two photos side by side, in RGB, with inliers in green and outliers in red. Lines join an
/// even selection of them. With no `inliers`, all matches are yellow.
cv::Mat draw_matches(const Photo& a, const Photo& b, const Matches& matches,
                     std::span<const std::uint8_t> inliers = {}, int threads = 0);

}  // namespace tiepoint
