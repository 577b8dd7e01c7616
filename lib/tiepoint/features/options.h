#pragma once

#include <array>
#include <string_view>

#include "tiepoint/core/setting.h"

namespace tiepoint {

enum class FeatureKind { sift, orb };

constexpr auto names(FeatureKind) { return std::to_array<std::string_view>({"sift", "orb"}); }

struct FeatureOptions {
  FeatureKind features = FeatureKind::sift;
  int max_features = 2000;
  double detect_megapixels = 0.5;
  double ratio = 0.85;

  void validate() const;
};

Settings settings(FeatureOptions& options);

/// The way from two photos to their matches.
struct PairOptions {
  FeatureOptions features = {};
  bool subpixel = true;
  double align_megapixels = 1.5;
  bool try_harder = true;
  int threads = 0;

  void validate() const;
};

Settings settings(PairOptions& options);

}  // namespace tiepoint
