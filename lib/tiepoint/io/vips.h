// What the files that use libvips share. Nothing else includes this.
#pragma once

#include <vips/vips8>

#include "tiepoint/io/photo.h"

namespace tiepoint {

struct Photo::Source {
  std::string name;
  /// Empty for a photo in memory, which has `pixels` instead.
  Path path;
  cv::Mat pixels;
  /// The libvips operation that reads the file.
  std::string loader;
  /// Upright.
  Size size;
  /// EXIF's code, from 1 to 8.
  int orientation = 1;
  PixelFormat format;
  bool alpha = false;
  std::optional<double> focal_length;
  std::optional<Photo> mask;

  bool transposed() const { return orientation >= 5; }

  /// The most that the decoder itself can shrink on the way to `wanted`.
  int quick_shrink(Size wanted) const;

  /// The picture as it is stored, to be decoded once, from top to bottom.
  vips::VImage load(int shrink = 1) const;
};

/// Starts libvips, once.
void start_vips();

/// Loads the plug-in for HEIC and AVIF, if `defer_photo_plugins` left it out.
void start_heif();

/// The first complaint in `error`, which it then forgets.
std::string complaint(const vips::VError& error);

/// `pixels`, which must be continuous and outlive the result.
vips::VImage borrow(const cv::Mat& pixels);

VipsInterpretation interpretation(int colour_channels, int bits);

/// In pixels of the stored image, where its EXIF tags determine it.
std::optional<double> exif_focal_length(const vips::VImage& image);

}  // namespace tiepoint
