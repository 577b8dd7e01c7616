#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "tiepoint/io/photo/source.h"

namespace tiepoint {
namespace {

/// A tag's value, or 0. libvips gives it as text that starts with "48" or "435/100".
double tag(const libvips::Image& image, const char* name) {
  const char* const text = libvips::text_of(image, name);
  if (text == nullptr) return 0;
  char* end = nullptr;
  const double top = std::strtoll(text, &end, 10);
  const double bottom = *end == '/' ? std::strtoll(end + 1, nullptr, 10) : 1;
  return top > 0 && bottom > 0 ? top / bottom : 0;
}

/// The longer side first.
Size landscape(double a, double b) {
  const auto side = [](double value) { return static_cast<int>(std::min(value, 1e9)); };
  return {side(std::max(a, b)), side(std::min(a, b))};
}

bool near(double a, double b, double share) { return std::abs(a - b) <= share * b; }

double pixels_per_mm(const libvips::Image& image) {
  constexpr std::array kUnitsInMm = {25.4, 25.4, 25.4, 10.0, 1.0, 0.001};
  const double unit = tag(image, "exif-ifd2-FocalPlaneResolutionUnit");
  if (unit >= kUnitsInMm.size()) return 0;
  return tag(image, "exif-ifd2-FocalPlaneXResolution") / kUnitsInMm[static_cast<int>(unit)];
}

bool is_sensor_width(double mm) {
  // From a phone's to medium format. Makers' sensors of one format differ by up to 3%.
  constexpr double kSpread = 0.03;
  constexpr std::array kWidths = {6.17, 7.5, 13.2, 17.3, 22.3, 23.6, 36.0, 43.8};
  return std::ranges::any_of(kWidths, [&](double width) { return near(mm, width, kSpread); });
}

}  // namespace

std::optional<double> exif_focal_length(const libvips::Image& image) {
  // Editors often leave the camera's size in one of these pairs of tags.
  const Size now = landscape(image->Xsize, image->Ysize);
  Size original =
      landscape(tag(image, "exif-ifd2-PixelXDimension"), tag(image, "exif-ifd2-PixelYDimension"));
  const Size other =
      landscape(tag(image, "exif-ifd0-ImageWidth"), tag(image, "exif-ifd0-ImageLength"));
  if (other.width > original.width) original = other;
  if (original.height == 0) original = now;

  const bool resized = same_shape(now, original);
  const bool trimmed = now.width == original.width || now.height == original.height;
  if (!resized && !trimmed) return std::nullopt;  // Cropped, and perhaps resized as well.
  const double scale = resized ? 1.0 * now.width / original.width : 1;

  const double by_film = tag(image, "exif-ifd2-FocalLengthIn35mmFilm") *
                         std::hypot(original.width, original.height) / std::hypot(36, 24);
  const double density = pixels_per_mm(image);
  const double by_sensor = tag(image, "exif-ifd2-FocalLength") * density;
  constexpr double kRounding = 0.05;  // The 35 mm figure is a whole number, and often a round one.
  // The sensor's density is the more precise, but an editor that resizes leaves it stale.
  const bool sensor_holds = by_film > 0 ? near(by_sensor, by_film, kRounding)
                                        : by_sensor > 0 && (original.width > now.width ||
                                                            is_sensor_width(now.width / density));
  const double focal = sensor_holds ? by_sensor : by_film;
  return focal > 0 ? std::optional(focal * scale) : std::nullopt;
}

}  // namespace tiepoint
