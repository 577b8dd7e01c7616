#include "tiepoint/plot/figure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

constexpr int kWidth = 720;
constexpr int kHeight = 520;
constexpr double kLeft = 92;
constexpr double kRight = kWidth - 28;
constexpr double kTop = 40;
constexpr double kBottom = kHeight - 96;

std::string escaped(std::string_view text) {
  constexpr std::size_t kLongest = 110;
  std::string result;
  for (const char c : printable(text, kLongest)) {
    result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return result;
}

/// Round values, 1, 2 or 5 times a power of ten apart, in digits enough to tell them apart.
std::vector<std::pair<double, std::string>> ticks(Interval range) {
  constexpr std::array kSteps = {1.0, 2.0, 5.0, 10.0};
  const double rough = (range.high - range.low) / 7;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * *std::ranges::lower_bound(kSteps, std::min(10.0, rough / power));
  const double largest = std::max(std::abs(range.low), std::abs(range.high));
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)));
  const int digits = 2 + static_cast<int>(std::log10(largest / step));
  std::vector<std::pair<double, std::string>> result;
  for (int i = 0; i < 10; ++i) {
    const double value = (std::ceil(range.low / step) + i) * step + 0.0;
    if (value > range.high) break;
    result.emplace_back(value, largest < 1e9 && decimals <= 5
                                   ? fmt::format("{:.{}f}", value, decimals)
                                   : fmt::format("{:.{}g}", value, digits));
  }
  return result;
}

void widen(Interval& range, double length) {
  const double extra = std::max(0.0, length - (range.high - range.low)) / 2;
  range = {range.low - extra, range.high + extra};
}

}  // namespace

Interval viewing_range(const Eigen::VectorXd& all, std::span<const double> kept) {
  // By eye: how far to look, in spans of the middle half or of `kept`, and the room to spare.
  constexpr double kPastQuartiles = 8, kPastKept = 1.5, kMargin = 1.08;
  constexpr double kLargest = 1e300;
  std::vector<double> values(all.begin(), all.end());
  std::erase_if(values, [](double value) { return !(std::abs(value) < kLargest); });
  if (values.empty()) return {};
  std::ranges::sort(values);
  Interval bulk = {values[values.size() / 4], values[values.size() - 1 - values.size() / 4]};
  if (!kept.empty()) bulk = {std::ranges::min(kept), std::ranges::max(kept)};
  const double reach = (kept.empty() ? kPastQuartiles : kPastKept) * (bulk.high - bulk.low);
  Interval range = bulk;
  for (const double value : values) {
    if (reach > 0 && (value < bulk.low - reach || value > bulk.high + reach)) continue;
    range = {std::min(range.low, value), std::max(range.high, value)};
  }
  const double length = range.high - range.low;
  widen(range,
        std::max({kMargin * length, 1e-12 * std::abs(range.high), length > 1e-300 ? 0.0 : 2.0}));
  return range;
}

Figure::Figure(std::string title, Axis x, Axis y, bool to_scale)
    : title_(std::move(title)), x_(std::move(x)), y_(std::move(y)) {
  if (!to_scale) return;
  constexpr double kAspect = (kRight - kLeft) / (kBottom - kTop);
  widen(x_.range, (y_.range.high - y_.range.low) * kAspect);
  widen(y_.range, (x_.range.high - x_.range.low) / kAspect);
}

Eigen::Vector2d Figure::pixel(const Eigen::Vector2d& point) const {
  const auto share = [](double value, Interval range) {
    return (value - range.low) / (range.high - range.low);
  };
  return {kLeft + (kRight - kLeft) * share(point.x(), x_.range),
          kBottom - (kBottom - kTop) * share(point.y(), y_.range)};
}

void Figure::add(std::string_view mark, std::string_view symbol, std::string_view name) {
  constexpr double kLetterWidth = 6.8;
  (marks_ += mark) += '\n';
  if (name.empty()) return;
  const double width = 38 + kLetterWidth * static_cast<double>(name.size());
  if (legend_end_.x() + width > kWidth - kLeft) legend_end_ = {0, legend_end_.y() + 18};
  legend_ += fmt::format(
      R"svg(<g transform="translate({:.0f} {:.0f})">{}<text x="26" y="4">{}</text></g>)svg"
      "\n",
      kLeft + legend_end_.x(), kBottom + 62 + legend_end_.y(), symbol, escaped(name));
  legend_end_.x() += width;
}

void Figure::dots(const PointsView<2>& points, std::string_view colour, std::string_view name,
                  double radius) {
  std::string inside;
  std::string beyond;
  for (const auto point : points.rowwise()) {
    if (!point.allFinite()) continue;
    const Eigen::Vector2d at = pixel(point).cwiseMax(-1e9).cwiseMin(1e9);
    const Eigen::Vector2d edge(std::clamp(at.x(), kLeft, kRight),
                               std::clamp(at.y(), kTop, kBottom));
    if (edge == at) {
      inside += fmt::format("M{:.1f} {:.1f}h.01", at.x(), at.y());
    } else {
      const Eigen::Vector2d out = 2 * radius * (at - edge).cwiseSign().normalized();
      beyond += fmt::format("M{:.1f} {:.1f}l{:.1f} {:.1f}l{:.1f} {:.1f}z", edge.x() + out.x(),
                            edge.y() + out.y(), -1.5 * out.x() - 0.7 * out.y(),
                            -1.5 * out.y() + 0.7 * out.x(), 1.4 * out.y(), -1.4 * out.x());
    }
  }
  add(fmt::format(R"(<path d="{}" stroke="{}" stroke-width="{}" stroke-linecap="round" )"
                  R"(opacity=".8"/><path d="{}" fill="{}"/>)",
                  inside, colour, 2 * radius, beyond, colour),
      fmt::format(R"(<circle cx="14" r="4" fill="{}"/>)", colour), name);
}

std::pair<std::string, double> Figure::path(const Eigen::Vector2d& normal, double offset) const {
  const Eigen::Vector2d corner(x_.range.low, y_.range.low);
  const Eigen::Vector2d slope(normal.x() * (x_.range.high - x_.range.low) / (kRight - kLeft),
                              normal.y() * (y_.range.high - y_.range.low) / (kTop - kBottom));
  const double scale = 1 / std::hypot(slope.x(), slope.y());
  const Eigen::Vector2d unit = scale * slope;
  const Eigen::Vector2d foot = pixel(corner) - unit * scale * (normal.dot(corner) + offset);
  const Eigen::Vector2d half = (kWidth + kHeight) * Eigen::Vector2d(unit.y(), -unit.x());
  return {fmt::format(R"svg(d="M{:.1f} {:.1f}l{:.1f} {:.1f}" clip-path="url(#frame)")svg",
                      foot.x() - half.x(), foot.y() - half.y(), 2 * half.x(), 2 * half.y()),
          scale};
}

void Figure::straight(const Eigen::Vector2d& normal, double offset, std::string_view colour,
                      std::string_view name, bool dashed) {
  const std::string start = fmt::format(R"(<path stroke="{}" stroke-width="1.8"{} )", colour,
                                        dashed ? R"( stroke-dasharray="7 5")" : "");
  add(start + path(normal, offset).first + "/>", start + R"(d="M0 0h20"/>)", name);
}

void Figure::band(const Eigen::Vector2d& normal, double offset, double half_width,
                  std::string_view colour, std::string_view name) {
  const std::string start = fmt::format(R"(<path stroke="{}" opacity=".18" stroke-width=)", colour);
  const auto [line, scale] = path(normal, offset);
  add(fmt::format(R"({}"{:.1f}" {}/>)", start, 2 * half_width * scale, line),
      start + R"("12" d="M0 0h20"/>)", name);
}

std::string Figure::axes() const {
  std::string grid;
  std::string text;
  for (const auto& [value, label] : ticks(x_.range)) {
    const double x = pixel({value, 0}).x();
    grid += fmt::format("M{:.1f} {}V{}", x, kTop, kBottom);
    text += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x, kBottom + 20, label);
  }
  for (const auto& [value, label] : ticks(y_.range)) {
    const double y = pixel({0, value}).y();
    grid += fmt::format("M{} {:.1f}H{}", kLeft, y, kRight);
    text += fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 8, y + 4,
                        label);
  }
  return fmt::format(
      R"svg(<path d="{0}" stroke="#e6e6e6"/>
<path d="M{2} {4}H{3}V{5}H{2}z" fill="none" stroke="#888"/>
<g text-anchor="middle">{1}
<text x="{6}" y="24" font-size="15">{8}</text>
<text x="{6}" y="{11}" font-size="14">{9}</text>
<text transform="translate(18 {7}) rotate(-90)" font-size="14">{10}</text></g>
)svg",
      grid, text, kLeft, kRight, kTop, kBottom, (kLeft + kRight) / 2, (kTop + kBottom) / 2,
      escaped(title_), escaped(x_.label), escaped(y_.label), kBottom + 40);
}

std::string to_svg(std::span<const Figure> charts) {
  double height = kHeight;
  for (const Figure& figure : charts) {
    height = std::max(height, kBottom + 80 + figure.legend_end_.y());
  }
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
font-family="sans-serif" font-size="12" fill="#222"><rect width="100%" height="100%" fill="#fff"/>
<clipPath id="frame"><path d="M{2} {4}H{3}V{5}H{2}z"/></clipPath>
)",
      kWidth * charts.size(), height, kLeft, kRight, kTop, kBottom);
  for (std::size_t i = 0; i < charts.size(); ++i) {
    svg += fmt::format("<g transform=\"translate({} 0)\">\n{}{}{}</g>\n", kWidth * i,
                       charts[i].axes(), charts[i].marks_, charts[i].legend_);
  }
  return svg + "</svg>\n";
}

}  // namespace tiepoint
