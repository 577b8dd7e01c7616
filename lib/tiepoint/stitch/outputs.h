#pragma once

#include <span>

#include "tiepoint/stitch/stitch.h"

namespace tiepoint {

/// The files that a stitch is to leave. An empty path is one that is not wanted.
struct StitchOutputs {
  Path panorama = {};
  /// A folder, for `Panorama::write_layers`.
  Path layers = {};
  Path report = {};
  Path alignment = {};
  SaveOptions options = {};

  /// Call it before the work. Throws `FileError` if an output cannot be written, is one of
  /// `inputs`, or is another output.
  void check(std::span<const Path> inputs, int photo_count) const;

  /// Without a panorama, only the report is written.
  void write(const Panorama& result, const Progress& progress = {}) const;
};

}  // namespace tiepoint
