#include <fmt/format.h>
#include <glib.h>

#include <opencv2/imgproc.hpp>

#include "tiepoint/stitch/compose/collage.h"

namespace tiepoint {
namespace {

using Eigen::Vector2d;
using Drawing = Panorama::Drawing;
using GlibText = std::unique_ptr<gchar, decltype(&g_free)>;

constexpr double kPanoramaPixels = 2.5e6;
constexpr double kLongestSide = 8000;
constexpr double kThumbnailPixels = 0.15e6;
constexpr int kMatchesDrawn = 40;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Panorama report</title>
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em }
svg { display: block; width: 100%; max-height: 85vh }
svg * { vector-effect: non-scaling-stroke }
table { border-collapse: collapse }
th, td { padding: .2em 1.2em .2em 0; text-align: left; border-bottom: 1px solid #8884 }
td, figcaption { overflow-wrap: anywhere }
label { margin: 0 1.5em 0 .3em }
#show-seams:not(:checked) ~ svg .seams, #show-graph:not(:checked) ~ svg .graph { display: none }
.seams { fill: none; stroke: #ff2d78; stroke-width: 1.5 }
.graph line { stroke: #ffd60a; stroke-linecap: round }
.graph circle { fill: #111; stroke: #ffd60a; stroke-width: 2 }
.graph text { fill: #fff; text-anchor: middle; dominant-baseline: central }
.pairs { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 480px), 1fr)); gap: 1em }
figure { margin: 0 }
figure path { stroke: #3ef08a; stroke-opacity: .8 }
</style>
<h1>Panorama report</h1>
)";

std::string escaped(const std::string& text) {
  const GlibText valid(g_utf8_make_valid(text.c_str(), -1), g_free);
  return GlibText(g_markup_escape_text(valid.get(), -1), g_free).get();
}

/// An SVG image of `size`, in the coordinates of pixel centres.
std::string image_element(const cv::Mat& pixels, Size size, const std::string& profile) {
  const std::string jpeg = encode_photo(pixels, ".jpg", {.quality = 82}, profile);
  const GlibText text(g_base64_encode(reinterpret_cast<const guchar*>(jpeg.data()), jpeg.size()),
                      g_free);
  return fmt::format(
      R"(<image x="-.5" y="-.5" width="{}" height="{}" preserveAspectRatio="none" href="data:image/jpeg;base64,{}"/>)",
      size.width, size.height, text.get());
}

/// The panorama, drawn strip by strip and shrunk.
cv::Mat overview(const Drawing& drawing) {
  const cv::Rect window = drawing.window;
  const int step = cvCeil(std::max(std::sqrt(1.0 * window.width * window.height / kPanoramaPixels),
                                   std::max(window.width, window.height) / kLongestSide));
  cv::Mat small;
  for (int top = 0; top < window.height; top += 16 * step) {
    const cv::Rect rows = cv::Rect(window.x, window.y + top, window.width, 16 * step) & window;
    cv::Mat strip = render(drawing.composite, rows, false, drawing.threads);
    const cv::Size size(std::max(1, rows.width / step),
                        std::max(1, cvRound(1.0 * rows.height / step)));
    cv::resize(strip, strip, size, 0, 0, cv::INTER_AREA);
    small.push_back(strip);
  }
  return small;
}

/// The edges between nodes of different owners, as an SVG path in nodes.
std::string seam_path(const cv::Mat1s& owner) {
  std::string path;
  const auto differ = [](short a, short b) { return a != b && std::min(a, b) >= 0; };
  for (int y = 0; y < owner.rows; ++y) {
    for (int x = 0; x < owner.cols; ++x) {
      if (x > 0 && differ(owner(y, x - 1), owner(y, x))) path += fmt::format("M{} {}v1", x, y);
      if (y > 0 && differ(owner(y - 1, x), owner(y, x))) path += fmt::format("M{} {}h1", x, y);
    }
  }
  return path;
}

std::string graph_elements(const Panorama& panorama) {
  const Alignment& alignment = panorama.alignment;
  const Size size = panorama.size();
  std::vector<Vector2d> centres;
  for (int i = 0; i < std::ssize(alignment.photos); ++i) {
    centres.push_back(
        alignment.to_panorama(i, alignment.photos[i].centre()).value_or(Vector2d::Zero()));
  }
  std::string svg;
  for (const Overlap& overlap : panorama.overlaps) {
    const Vector2d a = centres[overlap.a];
    const Vector2d b = centres[overlap.b];
    const auto line = [&](const Vector2d& from, const Vector2d& to) {
      svg += fmt::format(
          R"(<line x1="{:.0f}" y1="{:.0f}" x2="{:.0f}" y2="{:.0f}" stroke-width="{:.1f}"/>)",
          from.x(), from.y(), to.x(), to.y(), 0.5 + std::sqrt(overlap.matches.a.rows()) / 6);
    };
    // On a ring, the short way may lead out of one side and in at the other.
    const Vector2d turn(
        alignment.output.wraps ? size.width * std::round((b.x() - a.x()) / size.width) : 0, 0);
    line(a, b - turn);
    if (turn.x() != 0) line(a + turn, b);
  }
  const double radius = std::max(1.0 * size.width, 1.5 * size.height) / 90;
  for (std::size_t i = 0; i < centres.size(); ++i) {
    svg += fmt::format(
        R"(<circle cx="{0:.0f}" cy="{1:.0f}" r="{2:.1f}"/><text x="{0:.0f}" y="{1:.0f}" font-size="{2:.1f}">{3}</text>)",
        centres[i].x(), centres[i].y(), radius, alignment.photos[i].index + 1);
  }
  return svg;
}

std::string result_section(const Panorama& panorama, const Drawing& drawing) {
  const Size size = panorama.size();
  const int cell = drawing.composite.cell;
  return fmt::format(
      R"html(<p>{} photos of {} on a {}, {} × {} pixels.</p>
<div><input type="checkbox" id="show-seams" checked><label for="show-seams">Seams</label>
<input type="checkbox" id="show-graph" checked><label for="show-graph">Photo graph</label>
<svg viewBox="-.5 -.5 {} {}" role="img" aria-label="The panorama">{}
<path class="seams" transform="translate({} {}) scale({})" d="{}"/><g class="graph">{}</g></svg></div>
)html",
      panorama.alignment.photos.size(),
      panorama.alignment.motion == CameraMotion::turning ? "a turning camera" : "a flat subject",
      name(panorama.alignment.output.projection), size.width, size.height, size.width, size.height,
      image_element(overview(drawing), size, drawing.format.profile), -drawing.window.x - cell / 2,
      -drawing.window.y - cell / 2, cell, seam_path(drawing.composite.owner),
      graph_elements(panorama));
}

std::string photo_table(const Panorama& panorama, const Drawing& drawing) {
  const bool turning = panorama.alignment.motion == CameraMotion::turning;
  std::string html = fmt::format(
      "<h2>Photos</h2><table><tr><th><th>File<th>Size{}<th>Distortion<th>Gain (R, G, B)<th>Local "
      "warp\n",
      turning ? "<th>Focal length" : "");
  for (std::size_t i = 0; i < panorama.alignment.photos.size(); ++i) {
    const Placement& photo = panorama.alignment.photos[i];
    double warp = 0;
    for (const Vector2d& offset : photo.mesh.offsets) warp = std::max(warp, offset.norm());
    html += fmt::format("<tr><td>{}<td>{}<td>{} × {}{}<td>{:.3f}<td>{:.2f}<td>{}\n",
                        photo.index + 1, escaped(photo.name), photo.size.width, photo.size.height,
                        turning ? fmt::format("<td>{:.0f} px", photo.camera.fx) : "",
                        photo.distortion(), fmt::join(drawing.composite.layers[i].tone.gain, ", "),
                        warp > 0 ? fmt::format("up to {:.1f} px", warp) : "none");
  }
  return html + "</table>\n";
}

std::string left_out_table(const Panorama& panorama) {
  if (panorama.left_out.empty()) return {};
  std::string html = "<h2>Left out</h2><table><tr><th><th>File<th>Reason\n";
  for (const LeftOut& photo : panorama.left_out) {
    html += fmt::format("<tr><td>{}<td>{}<td>{}\n", photo.index + 1, escaped(photo.name),
                        escaped(photo.reason));
  }
  return html + "</table>\n";
}

/// Each photo once, for the pictures of all its pairs to refer to.
std::string thumbnails(const Panorama& panorama, const Drawing& drawing) {
  std::string svg = R"(<svg style="height: 0"><defs>)";
  for (std::size_t i = 0; i < panorama.alignment.photos.size(); ++i) {
    const stitching::Layer& layer = drawing.composite.layers[i];
    const Size size = shrunk_to(panorama.alignment.photos[i].size, kThumbnailPixels);
    const stitching::StoredPixels small = layer.pixels.shrunk({size.width, size.height});
    svg += fmt::format(
        R"(<g id="photo-{}">{}</g>)", i,
        image_element(small.mat(), panorama.alignment.photos[i].size, drawing.format.profile));
  }
  return svg + "</defs></svg>\n";
}

std::string pair_section(const Panorama& panorama, const Drawing& drawing) {
  if (panorama.overlaps.empty()) return {};
  std::string table =
      "<h2>Pairs</h2><p>Errors are median distances between matches.</p><table>"
      "<tr><th>Photos<th>Matches<th>Error before the local warp<th>Error\n";
  std::string figures = R"(<h2>Matches</h2><div class="pairs">)";
  for (const Overlap& overlap : panorama.overlaps) {
    const Placement& a = panorama.alignment.photos[overlap.a];
    const Placement& b = panorama.alignment.photos[overlap.b];
    const Matches& matches = overlap.matches;
    const std::string pair = fmt::format("{} and {}", a.index + 1, b.index + 1);
    table += fmt::format("<tr><td>{}<td>{}<td>{:.2f} px<td>{:.2f} px\n", pair, matches.a.rows(),
                         overlap.rigid_error, overlap.error);
    const int beside = a.size.width + a.size.width / 50;
    const Eigen::Index drawn = std::min<Eigen::Index>(kMatchesDrawn, matches.a.rows());
    std::string lines;
    for (Eigen::Index k = 0; k < drawn; ++k) {
      const Eigen::Index row = k * matches.a.rows() / drawn;
      lines += fmt::format("M{:.0f} {:.0f}L{:.0f} {:.0f}", matches.a(row, 0), matches.a(row, 1),
                           beside + matches.b(row, 0), matches.b(row, 1));
    }
    figures += fmt::format(
        R"(<figure><svg viewBox="0 0 {} {}"><use href="#photo-{}"/><use href="#photo-{}" x="{}"/><path d="{}"/></svg>
<figcaption>{}: {} of {} matches</figcaption></figure>
)",
        beside + b.size.width, std::max(a.size.height, b.size.height), overlap.a, overlap.b, beside,
        lines, pair, drawn, matches.a.rows());
  }
  return table + "</table>\n" + thumbnails(panorama, drawing) + figures + "</div>\n";
}

}  // namespace

std::string Panorama::report_html() const {
  const std::string body = ok() ? result_section(*this, drawing()) + left_out_table(*this) +
                                      photo_table(*this, drawing()) + pair_section(*this, drawing())
                                : fmt::format("<p>There is no panorama: {}.</p>\n{}",
                                              escaped(reason), left_out_table(*this));
  return fmt::format("{}{}</html>\n", kHead, body);
}

}  // namespace tiepoint
