#include "tiepoint/plot/match_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/parallel.h"

namespace tiepoint {
namespace {

constexpr double kPanelPixels = 0.8e6;
constexpr int kGap = 8;
constexpr int kLegendHeight = 40;
/// OpenCV draws at positions with this many fractional bits.
constexpr int kShift = 4;

const cv::Scalar kPaper = cv::Scalar::all(24);

struct Panel {
  cv::Rect place;
  Size photo;

  cv::Point2d locate(const Eigen::RowVector2d& point) const {
    return {place.x + (point.x() + 0.5) * place.width / photo.width - 0.5,
            place.y + (point.y() + 0.5) * place.height / photo.height - 0.5};
  }
};

struct Group {
  const char* name;
  cv::Scalar colour;
  /// At most one line starts in each square of this side.
  int line_spacing;
  std::vector<int> rows = {};
};

void draw_group(cv::Mat& picture, const Panel (&panels)[2], const Matches& matches,
                const Group& group) {
  std::vector<cv::Point> squares;
  for (const int row : group.rows) {
    const cv::Point2d from = panels[0].locate(matches.a.row(row));
    const cv::Point2d to = panels[1].locate(matches.b.row(row));
    for (const cv::Point2d& end : {from, to}) {
      cv::circle(picture, end * (1 << kShift), 2 << kShift, group.colour, cv::FILLED, cv::LINE_AA,
                 kShift);
    }
    const cv::Point square = from / group.line_spacing;
    if (std::ranges::count(squares, square) > 0) continue;
    squares.push_back(square);
    cv::line(picture, from * (1 << kShift), to * (1 << kShift), group.colour, 1, cv::LINE_AA,
             kShift);
  }
}

}  // namespace

cv::Mat draw_matches(const Photo& a, const Photo& b, const Matches& matches,
                     std::span<const std::uint8_t> inliers, int threads) {
  const Photo photos[] = {a, b};
  Panel panels[2];
  int width = -kGap;
  int height = 0;
  for (int i = 0; i < 2; ++i) {
    const Size size = shrunk_to(photos[i].size(), kPanelPixels);
    panels[i] = {{width + kGap, 0, size.width, size.height}, photos[i].size()};
    width += kGap + size.width;
    height = std::max(height, size.height);
  }
  cv::Mat picture(height + kLegendHeight, width, CV_8UC3, kPaper);
  parallel_for(2, threads, [&](int i) {
    const Picture photo = photos[i].read({panels[i].place.width, panels[i].place.height}, {});
    photo.pixels.copyTo(picture(panels[i].place), photo.mask);
  });

  std::vector<Group> groups = {{"inliers", {70, 255, 130}, 90}, {"outliers", {255, 60, 70}, 400}};
  if (inliers.empty()) groups = {{"matches", {255, 220, 50}, 110}};
  for (int row = 0; row < matches.a.rows(); ++row) {
    groups[inliers.empty() || inliers[row] ? 0 : 1].rows.push_back(row);
  }
  std::for_each(groups.rbegin(), groups.rend(),
                [&](const Group& group) { draw_group(picture, panels, matches, group); });

  cv::Point pen(12, height + 27);
  for (const Group& group : groups) {
    const std::string text = fmt::format("{} {}", group.rows.size(), group.name);
    cv::putText(picture, text, pen, cv::FONT_HERSHEY_DUPLEX, 0.7, group.colour, 1, cv::LINE_AA);
    pen.x += cv::getTextSize(text, cv::FONT_HERSHEY_DUPLEX, 0.7, 1, nullptr).width + 30;
  }
  return picture;
}

}  // namespace tiepoint
