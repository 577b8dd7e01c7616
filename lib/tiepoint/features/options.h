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

}  // namespace tiepoint
