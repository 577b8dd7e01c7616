#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tiepoint/core/status.h"
#include "tiepoint/io/photo_output.h"
#include "tiepoint/stitch/alignment.h"
#include "tiepoint/stitch/options.h"

namespace tiepoint {

constexpr int kMostStitchedPhotos = 2000;

struct LeftOut {
  /// Which of the photos that were given this is.
  int index = 0;
  std::string name;
  std::string reason;
};

/// Two photos of a panorama that were matched.
struct Overlap {
  /// Positions in `Alignment::photos`.
  int a = 0;
  int b = 0;
  Matches matches;
  /// The median distance between matches, in pixels of b: before the local warp, and after.
  double rigid_error = 0;
  double error = 0;
};

/// Which photos make a panorama, and where they lie. Unless it is `ok`, only `status`, `reason` and
/// `left_out` mean anything.
struct PanoramaGeometry {
  Status status = Status::no_consensus;
  /// Why there is no panorama, and what to try.
  std::string reason = {};
  std::vector<LeftOut> left_out = {};
  /// Sentences about joins that deserve a look.
  std::vector<std::string> warnings = {};
  Alignment alignment = {};
  /// None if the alignment was given.
  std::vector<Overlap> overlaps = {};

  bool ok() const { return status == Status::ok; }
  Size size() const { return alignment.output.size; }
};

/// A panorama that is ready to be drawn. It holds the decoded photos, but not its own pixels.
/// Unless it is `ok`, drawing throws.
class Panorama : public PanoramaGeometry {
 public:
  /// Defined in compose/collage.h.
  struct Drawing;

  Panorama() = default;
  explicit Panorama(PanoramaGeometry geometry, std::shared_ptr<const Drawing> drawing = {})
      : PanoramaGeometry(std::move(geometry)), drawing_(std::move(drawing)) {}

  /// All the pixels, with the most channels and bits among the photos. `alpha` adds a channel that
  /// is 0 where no photo reaches.
  cv::Mat image(bool alpha = true, const Progress& progress = {}) const;

  /// Draws and encodes strip by strip, so the pixels are never all in memory.
  void write(const Path& path, const SaveOptions& options = {},
             const Progress& progress = {}) const;

  /// Writes each photo, warped and evened out but not blended, as a transparent PNG of the whole
  /// panorama, to the paths that `layer_path` gives. Makes the folder if need be.
  void write_layers(const Path& folder, const Progress& progress = {}) const;

  /// One HTML page that needs no other file: the panorama with its seams, the graph of the photos,
  /// each pair's matches and errors, and the photos left out. Without a panorama, it says why.
  std::string report_html() const;

 private:
  const Drawing& drawing() const;

  std::shared_ptr<const Drawing> drawing_;
};

/// Stitches the largest group of `photos` that overlap, in whatever order they come.
Panorama stitch(std::span<const Photo> photos, const StitchOptions& options = {},
                const Progress& progress = {});

/// Stitches `photos` where an earlier alignment put them, or others taken by the same cameras. They
/// are paired up by file name if all names agree, and otherwise by their order.
Panorama stitch(std::span<const Photo> photos, const Alignment& alignment,
                const StitchOptions& options = {}, const Progress& progress = {});

/// Where `write_layers` puts the photo that was given at `index`.
Path layer_path(const Path& folder, int index);

}  // namespace tiepoint
