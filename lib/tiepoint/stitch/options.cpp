#include "tiepoint/stitch/options.h"

#include "tiepoint/core/require.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

void StitchOptions::validate() const {
  matching.validate();
  RansacOptions{.threshold = threshold}.validate();
  if (camera) camera->camera.validate();
  detail::require(scale >= 0.001 && scale <= 4,
                  "scale is {}; give a factor from 0.001 to 4, such as 0.5 for half the width",
                  scale);
  detail::require(cache_megabytes >= 0, "cache_megabytes is {}; give 0 or more", cache_megabytes);
  detail::require(motion != CameraMotion::flat || !round(),
                  "projection is {}, but a flat subject can only be shown on a plane",
                  name(projection));
  detail::require(motion != CameraMotion::flat || !fisheye(),
                  "motion is flat, but a fisheye can only be stitched as turning");
  detail::require(lens == LensChoice::automatic || fisheye() == (lens == LensChoice::fisheye),
                  "lens is {}, but the camera's is not; leave lens at auto", name(lens));
}

Settings settings(StitchOptions& options) {
  const Settings own = {
      {"projection", &options.projection, "Surface that the panorama is drawn on"},
      {"motion", &options.motion, "A camera that turned on the spot, or a flat subject"},
      {"lens", &options.lens, "Kind of lens; found from the camera or the photos by default"},
      {"scale", &options.scale, "Size of the panorama; 1 is the photos' own resolution"},
      {"crop", &options.crop, "Keep only the largest rectangle that photos cover"},
      {"local_warp", &options.local_warp, "Bend overlaps a little to absorb parallax"},
      {"even_exposure", &options.even_exposure, "Even out exposure, white balance and vignetting"},
      {"strict", &options.strict, "Fail if any photo is left out"},
      {"threshold", &options.threshold,
       "Largest error of a match between two photos, in pixels; follows their size by default"},
      {"seed", &options.seed, "Seed of the random samples"},
      {"cache_megabytes", &options.cache_megabytes,
       "Memory for decoded photos; the rest wait in temporary files"},
  };
  return own + settings(options.matching);
}

}  // namespace tiepoint
