#include "tiepoint/stitch/place/canvas.h"

#include <fmt/core.h>

#include <numbers>
#include <stdexcept>

#include "tiepoint/core/median.h"
#include "tiepoint/core/require.h"

namespace tiepoint::stitching {
namespace {

using Eigen::AlignedBox2d;
using Eigen::AngleAxisd;
using Eigen::Vector2d;
using Eigen::Vector3d;

constexpr double kPi = std::numbers::pi;
constexpr double kDegree = kPi / 180;
// Set by trial.
/// The widest angle from the middle that is chosen for a plane, or along a cylinder's axis.
constexpr double kWidestChosen = 50 * kDegree;
/// A surface that makes walls lean is chosen only for a view that is this narrow one way.
constexpr double kWidestLeaning = 35 * kDegree;
constexpr double kLeaning = 10 * kDegree;
/// The widest that may be asked for.
constexpr double kWidestAllowed = 80 * kDegree;
constexpr double kMostPixels = 4e9;
constexpr double kLongestSide = 2e6;

AlignedBox2d extent(std::span<const Placement> photos, const Canvas& canvas) {
  AlignedBox2d box;
  for (const Placement& photo : photos) box.extend(footprint(photo, canvas));
  return box;
}

/// A sphere at one pixel to a radian, turned about its axis to face away from the widest gap
/// between the photos. If there is no gap, it wraps.
Canvas facing_sphere(std::span<const Placement> photos, bool sideways) {
  Canvas sphere;
  sphere.projection = Projection::sphere;
  sphere.sideways = sideways;
  const int along = sideways ? 1 : 0;
  std::vector<std::pair<double, double>> spans;
  for (const Placement& photo : photos) {
    const AlignedBox2d box = footprint(photo, sphere);
    for (const double turn : {-2 * kPi, 0.0, 2 * kPi}) {
      spans.emplace_back(box.min()[along] + turn, box.max()[along] + turn);
    }
  }
  std::ranges::sort(spans);
  double reach = spans[0].second;
  double widest = 0;
  double facing = 0;
  for (const auto& [from, to] : spans) {
    if (from - reach > widest && std::abs(from) <= kPi) {
      widest = from - reach;
      facing = (from + reach) / 2 + kPi;
    }
    reach = std::max(reach, to);
  }
  sphere.wraps = widest == 0;
  sphere.surface_from_scene =
      AngleAxisd(facing, sideways ? Vector3d(1, 0, 0) : Vector3d(0, -1, 0)).matrix();
  return sphere;
}

/// The widest angles from the middle, across and up, that a canvas with one pixel to a unit
/// stretches without bound: both on a plane, and the one along a cylinder's axis.
Eigen::Array2d reach_of(std::span<const Placement> photos, const Canvas& canvas) {
  const AlignedBox2d box = extent(photos, canvas);
  const Eigen::Array2d reach = box.max().cwiseMax(-box.min()).array().atan();
  if (canvas.projection == Projection::plane) return reach;
  return Eigen::Array2d::Constant(reach[canvas.sideways ? 0 : 1]);
}

Canvas choose_surface(std::span<const Placement> photos, Projection wanted) {
  Canvas sphere = facing_sphere(photos, false);
  const Canvas column = facing_sphere(photos, true);
  // Viewers show a full ring only on a sphere. A column that passes a pole wraps too, but is none.
  const AlignedBox2d across = extent(photos, column);
  const bool narrow =
      !column.wraps && std::max(-across.min().x(), across.max().x()) < kWidestLeaning;
  if (wanted == Projection::sphere ||
      (wanted == Projection::automatic && sphere.wraps && !narrow)) {
    return sphere;
  }

  // An upright plane keeps walls upright. It is tilted only as far as it must be to stay compact.
  Canvas plane = sphere;
  plane.projection = Projection::plane;
  plane.wraps = false;
  const AlignedBox2d angles = extent(photos, sphere);
  const double spare = std::max(0.0, kWidestLeaning - angles.sizes().y() / 2);
  const double pitch = angles.center().y() - std::clamp(angles.center().y(), -spare, spare);
  plane.surface_from_scene = AngleAxisd(pitch, Vector3d::UnitX()) * sphere.surface_from_scene;

  Canvas upright = sphere;
  upright.projection = Projection::cylinder;
  Canvas lying = column;
  lying.projection = Projection::cylinder;
  lying.wraps = false;

  const std::pair<const Canvas&, bool> choices[] = {
      {plane, std::abs(pitch) > kLeaning}, {upright, false}, {lying, true}};
  for (const auto& [canvas, leans] : choices) {
    const Eigen::Array2d reach = reach_of(photos, canvas);
    const bool suits = (reach < kWidestChosen).all() && (!leans || (reach < kWidestLeaning).any());
    if (suits && (wanted == Projection::automatic || wanted == canvas.projection)) return canvas;
  }
  if (wanted == Projection::automatic) return sphere;
  for (const auto& [canvas, leans] : choices) {
    if (wanted == canvas.projection && (reach_of(photos, canvas) < kWidestAllowed).all()) {
      return canvas;
    }
  }
  throw std::invalid_argument(fmt::format(
      "the photos span {:.0f} by {:.0f} degrees, too much for a {}; use the projection auto or "
      "sphere",
      std::min(360.0, angles.sizes().x() / kDegree), angles.sizes().y() / kDegree, name(wanted)));
}

double wrap_width(double width) { return kWrapStep * std::max(1.0, std::round(width / kWrapStep)); }

}  // namespace

AlignedBox2d footprint(const Placement& photo, const Canvas& canvas) {
  constexpr double kEndless = 1e9;
  const AlignedBox2d everything(Vector2d::Constant(-kEndless), Vector2d::Constant(kEndless));
  const bool round = canvas.projection != Projection::plane;
  const int along = canvas.sideways ? 1 : 0;
  const double turn = 2 * kPi * canvas.resolution;
  const auto middle = canvas.pixel(photo.ray(photo.centre()));
  if (!middle) return everything;
  AlignedBox2d box;
  for (const Vector3d& ray : photo.outline()) {
    auto pixel = canvas.pixel(ray);
    if (!pixel) return everything;
    if (round) (*pixel)[along] += turn * std::round(((*middle)[along] - (*pixel)[along]) / turn);
    box.extend(*pixel);
  }
  for (const double sign : {-1.0, 1.0}) {
    const auto pole = photo.pixel(sign * canvas.surface_from_scene.row(1 - along));
    if (!round || !pole || !photo.contains(*pole)) continue;
    if (canvas.projection == Projection::cylinder) return everything;
    for (const double side : {-0.5, 0.5}) {
      Vector2d corner = *middle;
      corner[along] += side * turn;
      corner[1 - along] = canvas.origin[1 - along] + sign * turn / 4;
      box.extend(corner);
    }
  }
  return box;
}

Canvas choose_canvas(std::span<const Placement> photos, CameraMotion motion,
                     Projection projection) {
  const bool turning = motion == CameraMotion::turning;
  detail::require(turning || projection == Projection::automatic || projection == Projection::plane,
                  "projection is {}, but the alignment is of a flat subject, which can only be "
                  "shown on a plane",
                  name(projection));
  Canvas canvas = turning ? choose_surface(photos, projection) : Canvas();
  std::vector<double> focal_lengths;
  for (const Placement& photo : photos) focal_lengths.push_back(photo.camera.fx);
  if (turning) canvas.resolution = median(focal_lengths);
  const double around = wrap_width(2 * kPi * canvas.resolution);
  if (canvas.wraps) canvas.resolution = around / (2 * kPi);
  const AlignedBox2d box = extent(photos, canvas);
  canvas.origin = -box.min().array().round();
  Vector2d sides = box.max().array().round() + canvas.origin.array() + 1;
  if (canvas.wraps) {
    // Pixel edges, not centres, lie on the horizon and the poles.
    canvas.origin << (around - 1) / 2, -std::round(box.min().y()) - 0.5;
    sides << around, std::max(1.0, sides.y() - 1);
  }
  constexpr double kLargestInt = 2e9;  // `scaled` applies the real limits.
  canvas.size = {static_cast<int>(std::min(sides.x(), kLargestInt)),
                 static_cast<int>(std::min(sides.y(), kLargestInt))};
  return canvas;
}

Canvas scaled(Canvas canvas, double scale) {
  if (canvas.wraps) scale = wrap_width(canvas.size.width * scale) / canvas.size.width;
  const Vector2d sides =
      (scale * Vector2d(canvas.size.width, canvas.size.height)).array().round().max(1);
  detail::require(
      sides.prod() <= kMostPixels && sides.maxCoeff() <= kLongestSide,
      "the panorama would be {:.0f} x {:.0f} pixels, past the limit of {:.0f} gigapixels or "
      "{:.0f} a side; lower the scale",
      sides.x(), sides.y(), kMostPixels / 1e9, kLongestSide);
  canvas.size = {static_cast<int>(sides.x()), static_cast<int>(sides.y())};
  canvas.resolution *= scale;
  canvas.origin = (canvas.origin.array() + 0.5) * scale - 0.5;
  return canvas;
}

Canvas cropped(Canvas canvas, cv::Rect window) {
  canvas.wraps = canvas.wraps && window.width == canvas.size.width;
  canvas.origin -= Vector2d(window.x, window.y);
  canvas.size = {window.width, window.height};
  return canvas;
}

std::string photo_sphere_metadata(const Canvas& canvas) {
  if (canvas.projection != Projection::sphere || canvas.sideways) return {};
  const long width = std::max<long>(std::lround(2 * kPi * canvas.resolution), canvas.size.width);
  const long height = std::max<long>(width / 2, canvas.size.height);
  const auto start = [](long whole, double origin, int part) {
    return std::clamp(std::lround((whole - 1) / 2.0 - origin), 0L, whole - part);
  };
  return fmt::format(
      R"(<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
 GPano:ProjectionType="equirectangular" GPano:UsePanoramaViewer="True"
 GPano:StitchingSoftware="Tiepoint"
 GPano:FullPanoWidthPixels="{}" GPano:FullPanoHeightPixels="{}"
 GPano:CroppedAreaImageWidthPixels="{}" GPano:CroppedAreaImageHeightPixels="{}"
 GPano:CroppedAreaLeftPixels="{}" GPano:CroppedAreaTopPixels="{}"/>
</rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>)",
      width, height, canvas.size.width, canvas.size.height,
      start(width, canvas.origin.x(), canvas.size.width),
      start(height, canvas.origin.y(), canvas.size.height));
}

}  // namespace tiepoint::stitching
