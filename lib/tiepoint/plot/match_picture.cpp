#include "tiepoint/plot/match_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/parallel.h"
#include "tiepoint/io/resizing.h"

namespace tiepoint {
namespace {

constexpr double kPanelPixels = 0.8e6;
constexpr int kGap = 8;
constexpr int kLegendHeight = 40;
/// OpenCV draws at positions with this many fractional bits.
constexpr int kShift = 4;

const cv::Scalar kPaper = cv::Scalar::all(24);

struct Group {
  const char* name;
  cv::Scalar colour;
  /// At most one line starts in each square of this side.
  int line_spacing;
  std::vector<int> rows = {};
};

void draw_group(cv::Mat& picture, const Points<2> (&ends)[2], const Group& group) {
  std::vector<cv::Point> squares;
  for (const int row : group.rows) {
    const cv::Point2d from(ends[0](row, 0), ends[0](row, 1)), to(ends[1](row, 0), ends[1](row, 1));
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
  const Size sizes[] = {shrunk_to(a.size(), kPanelPixels), shrunk_to(b.size(), kPanelPixels)};
  const int height = std::max(sizes[0].height, sizes[1].height);
  cv::Mat picture(height + kLegendHeight, sizes[0].width + kGap + sizes[1].width, CV_8UC3, kPaper);
  Points<2> ends[] = {matches.a, matches.b};
  parallel_for(2, threads, [&](int i) {
    const cv::Rect panel(i * (sizes[0].width + kGap), 0, sizes[i].width, sizes[i].height);
    const Picture photo = photos[i].read(sizes[i], {});
    photo.pixels.copyTo(picture(panel), photo.mask);
    const Eigen::Matrix<double, 2, 3> map = resizing(photos[i].size(), sizes[i]).topRows<2>();
    for (auto end : ends[i].rowwise()) end = map * Eigen::Vector3d(end.x(), end.y(), 1);
    ends[i].col(0).array() += panel.x;
  });

  std::vector<Group> groups = {{"inliers", {70, 255, 130}, 90}, {"outliers", {255, 60, 70}, 400}};
  if (inliers.empty()) groups = {{"matches", {255, 220, 50}, 110}};
  for (int row = 0; row < matches.a.rows(); ++row) {
    groups[inliers.empty() || inliers[row] ? 0 : 1].rows.push_back(row);
  }
  std::for_each(groups.rbegin(), groups.rend(),
                [&](const Group& group) { draw_group(picture, ends, group); });

  cv::Point pen(12, height + 27);
  for (const Group& group : groups) {
    const std::string text = fmt::format("{} {}", group.rows.size(), group.name);
    cv::putText(picture, text, pen, cv::FONT_HERSHEY_DUPLEX, 0.7, group.colour, 1, cv::LINE_AA);
    pen.x += cv::getTextSize(text, cv::FONT_HERSHEY_DUPLEX, 0.7, 1, nullptr).width + 30;
  }
  return picture;
}

}  // namespace tiepoint
