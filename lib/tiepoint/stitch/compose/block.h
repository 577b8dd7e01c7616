#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/stitch/compose/tone.h"

// The vector code that resamples, tones and blends the photos, one small block at a time.

namespace tiepoint::stitching {

constexpr int kBlockWidth = 128;
constexpr int kLargestCell = 16;
/// A row with room for the widest vector to run over its end.
constexpr int kPaddedWidth = kBlockWidth + 16;

/// One row of cells of the panorama, while photos are added to it.
struct Block {
  /// For each row, the weighted sums of the three colours, and the sum of the weights.
  alignas(64) float sums[kLargestCell][4][kPaddedWidth];
};

/// What is interpolated between the nodes.
enum Field { kX, kY, kWeight, kGain, kCorrection, kFields = kCorrection + 3 };

/// A run of cells of one photo, within a block.
struct Run {
  const std::uint8_t* pixels;
  std::ptrdiff_t row_bytes;
  int width;
  int height;
  int colours;
  /// Whether alpha follows the colours, which are multiplied by it.
  bool masked;
  bool sixteen_bits;
  Tone tone;
  /// The side of a cell in pixels, the first cell, and how many there are.
  int cell;
  int first;
  int count;
  /// The nodes above and below the cells, from the first on.
  float nodes[2][kFields][kBlockWidth / 4 + 1];
};

/// Adds the photo to the block, by bicubic interpolation.
void add_run(const Run& run, Block& block);

/// Writes the `kBlockWidth` pixels of one row. Those with no photo are zero, in alpha too.
void finish_row(const Block& block, int row, int colours, bool alpha, bool sixteen_bits, void* out);

}  // namespace tiepoint::stitching
