#include "tiepoint/features/options.h"

#include "tiepoint/core/require.h"

namespace tiepoint {

void FeatureOptions::validate() const {
  detail::require(max_features >= 4 && max_features <= 200'000,
                  "max_features is {}; give a count from 4 to 200000", max_features);
  detail::require(detect_megapixels >= 0.01 && detect_megapixels <= 25,
                  "detect_megapixels is {}; give a size from 0.01 to 25", detect_megapixels);
  detail::require(ratio > 0 && ratio <= 1,
                  "ratio is {}; give a number above 0 and up to 1, such as 0.8", ratio);
}

Settings settings(FeatureOptions& options) {
  return {
      {"features", &options.features, "Kind of feature to match"},
      {"max_features", &options.max_features, "Most features in each photo, at the first try"},
      {"detect_megapixels", &options.detect_megapixels,
       "Size at which features are found, at the first try"},
      {"ratio", &options.ratio, "Largest distance of a match, relative to the second best"},
  };
}

void PairOptions::validate() const {
  features.validate();
  detail::require(align_megapixels >= 0.01 && align_megapixels <= 100,
                  "align_megapixels is {}; give a size from 0.01 to 100", align_megapixels);
}

Settings settings(PairOptions& options) {
  return settings(options.features) +
         Settings{
             {"subpixel", &options.subpixel, "Align a patch around each match"},
             {"align_megapixels", &options.align_megapixels,
              "Least size at which patches are aligned"},
             {"try_harder", &options.try_harder,
              "Where matches are few, try a higher resolution and tilted views"},
         };
}

}  // namespace tiepoint
