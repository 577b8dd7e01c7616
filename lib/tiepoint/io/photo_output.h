#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tiepoint/core/setting.h"
#include "tiepoint/io/photo.h"

namespace tiepoint {

struct SaveOptions {
  int quality = 92;
  bool keep_location = false;

  void validate() const;
};

Settings settings(SaveOptions& options);

/// A picture to be written. The path's extension picks JPEG, PNG, TIFF, WebP, HEIC or AVIF.
struct PhotoOutput {
  Path path;
  Size size;
  /// Of the rows that are handed over. A file type that holds only 8 bits gets 8.
  PixelFormat format;
  /// Whether the rows have alpha as one more channel. Only where `holds_alpha(path)`.
  bool alpha = false;
  /// The photo whose camera, date and copyright tags are carried over.
  std::optional<Photo> tags_from = {};
  /// A whole XMP packet, such as GPano's.
  std::string xmp = {};
  SaveOptions options = {};
};

bool holds_alpha(const Path& path);

/// `check_output`, and that the extension names a file type that can hold a picture of `size`.
void check_photo_output(const Path& path, std::span<const Path> inputs, Size size = {1, 1});

/// Returns one or more whole rows, from row `top` on. It is called from top to bottom, once for
/// each strip and never twice at once, while earlier rows are being encoded on another thread. The
/// rows must not be changed afterwards: return a new matrix each time.
using StripSource = std::function<cv::Mat(int top)>;

/// Streams the strips to the encoder, through an `OutputFile`. Passes on what `strips` throws.
void write_photo(const PhotoOutput& output, const StripSource& strips);

/// Writes grey, grey and alpha, RGB or RGBA pixels as sRGB, with no tags.
void write_photo(const Path& path, const cv::Mat& pixels, const SaveOptions& options = {});

/// The bytes of such a file, of the type that `extension` names, as ".jpg".
std::string encode_photo(const cv::Mat& pixels, std::string_view extension,
                         const SaveOptions& options = {}, const std::string& profile = {});

}  // namespace tiepoint
