#include "tiepoint/plot/match_picture.h"

#include <fmt/core.h>

#include <Eigen/LU>
#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/parallel.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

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

/// Maps the pixels of a picture at one size to those at another.
Matrix3d resizing(Size from, Size to) {
  const double x = 1.0 * to.width / from.width;
  const double y = 1.0 * to.height / from.height;
  return Matrix3d{{x, 0, (x - 1) / 2}, {0, y, (y - 1) / 2}, {0, 0, 1}};
}

/// The most pixels of b that one of a spans, among the points of b's frame that a covers.
double largest_scale(const Matrix3d& a_from_b, Size a, Size b) {
  constexpr int kSteps = 32;
  double largest = 0;
  for (int row = 0; row <= kSteps; ++row) {
    for (int column = 0; column <= kSteps; ++column) {
      const Vector3d p =
          a_from_b * Vector3d(1.0 * column * b.width / kSteps, 1.0 * row * b.height / kSteps, 1);
      if (cv::Rect2d(0, 0, a.width, a.height).contains({p.x() / p.z(), p.y() / p.z()})) {
        largest =
            std::max(largest, std::sqrt(std::abs(std::pow(p.z(), 3) / a_from_b.determinant())));
      }
    }
  }
  return largest;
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

void write_warped(const Path& path, const Photo& a, const Matrix3d& b_from_a, Size size,
                  const SaveOptions& options) {
  constexpr int kStripRows = 64;
  constexpr int kLongestSide = 32'766;  // OpenCV's warps hold positions in 16 bits.
  // Interpolation alone would alias a photo that the warp makes much smaller.
  const double scale = largest_scale(b_from_a.inverse(), a.size(), size);
  const Size read = scale > 0 && scale < 0.7
                        ? shrunk_to(a.size(), scale * scale * a.size().width * a.size().height)
                        : a.size();
  if (std::max(read.width, read.height) > kLongestSide) {
    throw FileError(
        a.name(), fmt::format("is too large to warp; the limit is {} pixels a side", kLongestSide));
  }
  Picture source = a.read(read, a.format());
  if (source.mask.empty()) source.mask = cv::Mat(source.pixels.size(), CV_8U, 255);
  const Matrix3d source_from_b = resizing(a.size(), read) * b_from_a.inverse();

  const PhotoOutput output{path, size, a.format(), holds_alpha(path), a, "", options};
  write_photo(output, [&](int top) {
    const auto warp = [&](const cv::Mat& from, cv::Mat to, cv::Point corner, int interpolation,
                          int border) {
      const Matrix3d map =
          source_from_b * Matrix3d{{1, 0, 1.0 * corner.x}, {0, 1, 1.0 * corner.y + top}, {0, 0, 1}};
      cv::warpPerspective(from, to, cv::Matx33d(map.data()).t(), to.size(),
                          interpolation | cv::WARP_INVERSE_MAP, border);
    };
    cv::Mat covered(std::min(kStripRows, size.height - top), size.width, CV_8U);
    warp(source.mask, covered, {}, cv::INTER_NEAREST, cv::BORDER_CONSTANT);
    cv::Mat strip(covered.size(), source.pixels.type());
    if (const cv::Rect part = cv::boundingRect(covered); !part.empty()) {
      warp(source.pixels, strip(part), part.tl(), cv::INTER_CUBIC, cv::BORDER_REPLICATE);
    }
    strip.setTo(0, covered == 0);
    if (!output.alpha) return strip;
    covered.convertTo(covered, strip.depth(), output.format.bits == 8 ? 1 : 257);
    cv::Mat both;
    cv::merge(std::vector{strip, covered}, both);
    return both;
  });
}

}  // namespace tiepoint
