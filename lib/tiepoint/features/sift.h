#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace tiepoint {

/// Borrowed 8-bit pixels.
struct GreyView {
  const std::uint8_t* pixels;
  int width;
  int height;
  std::ptrdiff_t stride;
};

/// One blurred copy of the picture, as a part of `ScaleSpace::values`.
struct Layer {
  int start;
  int width;
  int height;
  int stride;
  /// Pixel x of this layer is pixel x * step of the picture.
  int step;
};

/// An extremum of the difference of Gaussians, in pixels of its layer.
struct Blob {
  int layer;
  float x;
  float y;
  float sigma;
  /// In grey levels.
  float contrast;
  /// The direction of its x axis, in radians from the picture's x towards y.
  float angle = 0;
};

/// SIFT's Gaussian pyramid (Lowe 2004). It holds 16-bit fixed point, which is precise to a
/// hundredth of a grey level and fits twice as many pixels in a vector as floats do.
struct ScaleSpace {
  explicit ScaleSpace(const GreyView& picture);

  /// All blobs of at least `contrast` grey levels that do not lie along an edge.
  std::vector<Blob> find_blobs(float contrast) const;

  std::vector<Layer> layers;
  std::unique_ptr<std::int16_t[], void (*)(void*)> values = {nullptr, std::free};
};

/// Each blob turned to its strongest gradient direction, and followed by a copy if a second
/// direction is nearly as strong.
std::vector<Blob> orient(const ScaleSpace& space, std::span<const Blob> blobs);

/// 128 bytes for each blob: RootSIFT (Arandjelović and Zisserman 2012), scaled to a length of 512.
std::vector<std::uint8_t> describe(const ScaleSpace& space, std::span<const Blob> blobs);

}  // namespace tiepoint
