#pragma once

#include "tiepoint/io/photo.h"
#include "tiepoint/io/photo/libvips.h"
#include "tiepoint/io/resizing.h"

namespace tiepoint {

/// What a photo's header says, and where its pixels are.
struct PhotoSource {
  static const PhotoSource& of(const Photo& photo) { return *photo.source_; }

  std::string name;
  /// Empty for a photo in memory, which has `pixels` instead.
  Path path = {};
  cv::Mat pixels = {};
  /// The libvips operation that reads the file.
  std::string loader = {};
  /// Upright.
  Size size = {};
  /// EXIF's code, from 1 to 8.
  int orientation = 1;
  PixelFormat format = {};
  bool alpha = false;
  std::optional<double> focal_length = {};
  std::optional<Photo> mask = {};

  bool transposed() const { return orientation >= 5; }

  /// The most that the decoder itself can shrink on the way to `wanted`. It drops the columns and
  /// rows that do not fill a last pixel; `exact` allows only factors that leave none.
  int quick_shrink(Size wanted, bool exact) const;

  /// The picture as it is stored, to be decoded once, from top to bottom.
  libvips::Image load(int shrink = 1) const;

  void reporting_damage(const auto& step) const {
    try {
      step();
    } catch (const libvips::Error& error) {
      throw FileError(name, std::string("is damaged or cut off (") + error.what() + ")");
    }
  }
};

/// In pixels of the stored image, where its EXIF tags determine it.
std::optional<double> exif_focal_length(const libvips::Image& image);

}  // namespace tiepoint
