#include "tiepoint/plot/warped_photo.h"

#include <fmt/core.h>

#include <Eigen/LU>
#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "tiepoint/io/resizing.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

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

void write_warped(const Path& path, const Photo& a, const Matrix3d& b_from_a, Size size,
                  const SaveOptions& options) {
  constexpr int kStripRows = 64;
  constexpr int kLongestSide = 32'766;  // OpenCV's warps hold positions in 16 bits.
  // Interpolation alone would alias a photo that the warp makes much smaller. The limit is by eye.
  constexpr double kLeastScale = 0.7;
  const double scale = largest_scale(b_from_a.inverse(), a.size(), size);
  const Size read = scale > 0 && scale < kLeastScale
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
    cv::merge(std::vector{strip, covered}, strip);
    return strip;
  });
}

}  // namespace tiepoint
