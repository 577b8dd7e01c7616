#include <fmt/core.h>

#include <stdexcept>

#include "tiepoint/stitch/compose/collage.h"
#include "tiepoint/stitch/place/canvas.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint {
namespace {

/// Draws about a megapixel at a time, in whole rows of cells.
StripSource strips_of(const Panorama::Drawing& drawing, bool alpha, int threads,
                      const Progress& progress, std::optional<int> only = {}) {
  const cv::Rect window = drawing.window;
  const int cell = drawing.composite.cell;
  const int height = cell * (1 + (1 << 20) / cell / window.width);
  return [=, &drawing](int top) {
    if (progress) progress("drawing", static_cast<double>(top) / window.height);
    const int y = window.y + top;
    const cv::Rect strip = cv::Rect(window.x, y, window.width, height - y % cell) & window;
    return render(drawing.composite, strip, alpha, threads, only);
  };
}

}  // namespace

const Panorama::Drawing& Panorama::drawing() const {
  if (!drawing_) throw std::invalid_argument("there is no panorama: " + reason);
  return *drawing_;
}

cv::Mat Panorama::image(bool alpha, const Progress& progress) const {
  const auto& [composite, window, format, first_photo, threads] = drawing();
  cv::Mat pixels(window.size(),
                 CV_MAKETYPE(CV_MAT_DEPTH(format.cv_type()), format.channels + (alpha ? 1 : 0)));
  const StripSource strips = strips_of(drawing(), alpha, threads, progress);
  for (int top = 0; top < pixels.rows;) {
    const cv::Mat strip = strips(top);
    strip.copyTo(pixels.rowRange(top, top + strip.rows));
    top += strip.rows;
  }
  return pixels;
}

void Panorama::write(const Path& path, const SaveOptions& options, const Progress& progress) const {
  const auto& [composite, window, format, first_photo, threads] = drawing();
  check_photo_output(path, {}, size());
  const bool alpha = holds_alpha(path);
  write_photo({path, size(), format, alpha, first_photo,
               stitching::photo_sphere_metadata(alignment.output), options},
              strips_of(drawing(), alpha, threads, progress));
}

void Panorama::write_layers(const Path& folder, const Progress& progress) const {
  const PixelFormat& format = drawing().format;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError::from_errno(folder, "make this folder", error.value());
  const int count = static_cast<int>(alignment.photos.size());
  detail::run_stage("writing layers", count, drawing().threads, progress, [&](int i) {
    write_photo({layer_path(folder, alignment.photos[i].index), size(), format, true},
                strips_of(drawing(), true, 1, {}, i));
  });
}

Path layer_path(const Path& folder, int index) {
  return folder / fmt::format("layer-{:04}.png", index + 1);
}

}  // namespace tiepoint
