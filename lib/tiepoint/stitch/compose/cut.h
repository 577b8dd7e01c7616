#pragma once

#include <opencv2/core/mat.hpp>

namespace tiepoint::stitching {

/// What a node of a grid belongs to. As bits, an open node could be either.
enum Side : std::uint8_t { kNeither = 0, kOld = 1, kNew = 2, kOpen = kOld | kNew };

/// Makes each open node old or new, so that the sum of `cost` along the border between old and new
/// is about the least (graph cut; Kwatra et al. 2003). Open nodes that no new one reaches become
/// old.
void cut(cv::Mat1b& sides, const cv::Mat1f& cost);

}  // namespace tiepoint::stitching
