#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/features/nearest.h"
#include "tiepoint/features/options.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/io/photo.h"

namespace tiepoint {

/// The features of one photo, in pixels of the full-size photo. They are ordered so that the first
/// n are strong and spread over the photo, for any n.
struct Features {
  FeatureKind kind = FeatureKind::sift;
  Size size;
  Points<2> points;
  /// For each feature, the map from its own upright unit frame to offsets in the photo.
  std::vector<Eigen::Matrix2f> frames;
  /// `descriptor_bytes(kind)` for each feature: RootSIFT scaled to a length of 512, or ORB's bits.
  std::vector<std::uint8_t> descriptors;
  /// Several sets from one photo are numbered through, so that a number never changes its meaning.
  int first_number = 0;

  int count() const { return static_cast<int>(points.rows()); }
  /// What matches and tracks know row `i` by. The two orientations of one blob share a number.
  int number(int i) const {
    return first_number + i - (i > 0 && points.row(i) == points.row(i - 1));
  }
  /// The first `count` features, or all if there are fewer.
  Features first(int count) const;
};

constexpr int descriptor_bytes(FeatureKind kind) { return kind == FeatureKind::sift ? 128 : 32; }
constexpr Metric metric_of(FeatureKind kind) {
  return kind == FeatureKind::sift ? Metric::euclidean : Metric::hamming;
}

/// Finds features in `grey`, an 8-bit copy at any resolution of a photo of `size`, on the calling
/// thread. It is first brought to `options.detect_megapixels`, by at most doubling its sides. The
/// contrast threshold follows the photo's, so a faint photo also gives features. A `distortion`
/// shows the detector the photo as from another viewpoint (ASIFT; Morel and Yu 2009).
Features detect(const Picture& grey, Size size, const FeatureOptions& options = {},
                const Eigen::Matrix2d& distortion = Eigen::Matrix2d::Identity());

}  // namespace tiepoint
