#include "tiepoint/views/view.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/core/parallel.h"

namespace tiepoint::matching {
namespace {

// Set by trial: one ring of ASIFT's tilts, as from 64° off the normal.
constexpr double kTilt = 2.3;
constexpr int kTiltDirections = 5;
/// A factor on the ratio. Without it, so many tries would bury true matches under chance ones.
constexpr double kTiltedStrictness = 0.92;

/// Squeezes along a direction, and keeps the area.
Eigen::Matrix2d tilt(double direction) {
  const double cosine = std::cos(direction);
  const double sine = std::sin(direction);
  return Eigen::Matrix2d{{cosine / kTilt, sine / kTilt}, {-sine, cosine}} * std::sqrt(kTilt);
}

}  // namespace

void View::detect_upright(const PairOptions& options) {
  const double megapixels =
      std::max(options.subpixel ? options.align_megapixels : 0, options.features.detect_megapixels);
  if (photo && photo->quick_size(megapixels * 1e6).width > grey.size().width) {
    grey = photo->read_grey(photo->quick_size(megapixels * 1e6));
    pyramid = {};
  }
  if (options.subpixel && pyramid.levels.empty()) pyramid = Pyramid(grey, size);
  if (corner_count > 0 && corners.rows() == 0) corners = find_corners(pyramid, corner_count);
  const int next_number = features.first_number + features.count();
  features = detect(grey, size, options.features);
  features.first_number = next_number;
}

void View::detect_tilted(FeatureOptions options, int threads) {
  options.detect_megapixels = std::max(0.01, options.detect_megapixels / 2);
  options.max_features = std::max(4, options.max_features / 2);
  tilted.resize(kTiltDirections);
  parallel_for(kTiltDirections, threads, [&](int i) {
    tilted[i] = detect(grey, size, options, tilt(i * std::numbers::pi / kTiltDirections));
    tilted[i].first_number = features.first_number + features.count() + i * options.max_features;
  });
}

AffineMatches match_upright(const View& a, const View& b, const FeatureOptions& options,
                            int threads) {
  return match_features(a.features, b.features, options.ratio, threads);
}

AffineMatches match_tilted(const View& a, const View& b, const FeatureOptions& options,
                           int threads) {
  const Features upright_a = a.features.first(options.max_features);
  const Features upright_b = b.features.first(options.max_features);
  AffineMatches matches;
  const auto add = [&](const Features& of_a, const Features& of_b) {
    std::ranges::copy(match_features(of_a, of_b, kTiltedStrictness * options.ratio, threads),
                      std::back_inserter(matches));
  };
  for (int i = 0; i < kTiltDirections; ++i) {
    add(a.tilted[i], upright_b);
    add(upright_a, b.tilted[i]);
  }
  return matches;
}

}  // namespace tiepoint::matching
