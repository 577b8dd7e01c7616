#include "tiepoint/features/detect.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>
#include <stdexcept>

#include "tiepoint/features/sift.h"

namespace tiepoint {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;

// The least contrast of a feature, as a share of the deviation of the photo's grey levels. These,
// and the other numbers here, were set by trial.
constexpr double kBlobContrast = 1.0 / 80;
constexpr double kCornerContrast = 1.0 / 4;
/// Between these factors, resampling would blur more than it gains.
constexpr std::array kUnscaled = {0.9, 1.2};

/// The picture that a detector sees.
class DetectorInput {
 public:
  DetectorInput(const Picture& grey, Size photo, double pixels, const Matrix2d& distortion) {
    resample(grey, photo, pixels);
    cv::Scalar mean;
    cv::Scalar deviation;
    cv::meanStdDev(pixels_, mean, deviation, mask_);
    contrast_ = deviation[0];
    if (!mask_.empty()) {
      pixels_ = pixels_.clone().setTo(mean, ~mask_);
      cv::distanceTransform(mask_, clearance_, cv::DIST_L1, 3, CV_8U);
    }
    undistorted_ = pixels_.size();
    if (!distortion.isIdentity()) distort(distortion);
  }

  const cv::Mat& pixels() const { return pixels_; }
  /// The deviation of the grey levels.
  double contrast() const { return contrast_; }

  /// Whether `point` is in the photo, and at least `radius` from anything masked.
  bool shows(const Vector2d& point, double radius) const {
    const Vector2d place = undo_ * (point - origin_);
    const cv::Point pixel(cvRound(place.x()), cvRound(place.y()));
    return cv::Rect({}, undistorted_).contains(pixel) &&
           (mask_.empty() || clearance_.at<std::uint8_t>(pixel) > std::min(radius, 254.0));
  }

  /// Sets the place and frame of a feature from those in `pixels`.
  void place(Features& features, int i, const Vector2d& point, double radius, double angle) const {
    const Matrix2d stretch = step_.asDiagonal() * undo_;
    const Matrix2d turn{{std::cos(angle), -std::sin(angle)}, {std::sin(angle), std::cos(angle)}};
    features.points.row(i) = (stretch * (point - origin_) + step_ / 2).array() - 0.5;
    features.frames[i] = (radius * stretch * turn).cast<float>();
  }

 private:
  /// Halving is quick and removes what a linear interpolation would alias.
  void resample(const Picture& grey, Size photo, double pixels) {
    pixels_ = grey.pixels;
    mask_ = grey.mask;
    step_ = {1.0 * photo.width / pixels_.cols, 1.0 * photo.height / pixels_.rows};
    const auto resize = [&](cv::Rect part, cv::Size size, int interpolation) {
      cv::resize(pixels_(part), pixels_, size, 0, 0, interpolation);
      if (!mask_.empty()) cv::resize(mask_(part), mask_, size, 0, 0, interpolation);
      step_.array() *=
          Eigen::Array2d(1.0 * part.width / size.width, 1.0 * part.height / size.height);
    };
    while (pixels_.total() > 3 * pixels && std::min(pixels_.cols, pixels_.rows) >= 2) {
      const cv::Size half = pixels_.size() / 2;
      resize({{}, half * 2}, half, cv::INTER_AREA);
    }
    const double scale = std::min(2.0, std::sqrt(pixels / pixels_.total()));
    if (scale < kUnscaled[0] || scale > kUnscaled[1]) {
      resize({{}, pixels_.size()}, {cvCeil(pixels_.cols * scale), cvCeil(pixels_.rows * scale)},
             cv::INTER_LINEAR);
    }
    if (!mask_.empty()) mask_ = mask_ == 255;
  }

  void distort(const Matrix2d& distortion) {
    const Vector2d sides(pixels_.cols, pixels_.rows);
    const Vector2d extent = distortion.cwiseAbs() * sides;
    origin_ = (extent - distortion * sides) / 2;
    undo_ = distortion.inverse();
    const cv::Matx23d map(distortion(0, 0), distortion(0, 1), origin_.x(), distortion(1, 0),
                          distortion(1, 1), origin_.y());
    cv::Mat distorted;
    cv::warpAffine(pixels_, distorted, map, {cvCeil(extent.x()), cvCeil(extent.y())},
                   cv::INTER_LINEAR, cv::BORDER_CONSTANT, cv::mean(pixels_));
    pixels_ = distorted;
  }

  cv::Mat pixels_;
  cv::Mat mask_;
  cv::Mat clearance_;
  double contrast_ = 0;
  /// Pixels of the photo for each of the undistorted input.
  Vector2d step_;
  cv::Size undistorted_;
  Matrix2d undo_ = Matrix2d::Identity();
  Vector2d origin_ = Vector2d::Zero();
};

struct Keypoint {
  int index;
  Vector2d point;
  double strength;
};

/// Keeps the best `count`, where each stronger candidate in the same part of the picture counts
/// against one.
void spread(std::vector<Keypoint>& candidates, cv::Size size, int count) {
  constexpr int kCellsPerSide = 8;
  std::ranges::stable_sort(candidates, std::greater(), &Keypoint::strength);
  int taken[kCellsPerSide][kCellsPerSide] = {};
  const auto cell = [](double place, int side) {
    return std::clamp(static_cast<int>(place * kCellsPerSide / side), 0, kCellsPerSide - 1);
  };
  for (auto& [index, point, strength] : candidates) {
    strength /= ++taken[cell(point.y(), size.height)][cell(point.x(), size.width)];
  }
  std::ranges::stable_sort(candidates, std::greater(), &Keypoint::strength);
  if (std::ssize(candidates) > count) candidates.resize(count);
}

Features blank(FeatureKind kind, Size size, int count) {
  return {kind, size, Points<2>(count, 2), std::vector<Eigen::Matrix2f>(count), {}};
}

Features detect_sift(const DetectorInput& input, Size size, int count) {
  const cv::Mat& pixels = input.pixels();
  const ScaleSpace space(
      {pixels.data, pixels.cols, pixels.rows, static_cast<std::ptrdiff_t>(pixels.step)});
  const std::vector<Blob> found = space.find_blobs(std::max(0.1, kBlobContrast * input.contrast()));
  const auto step = [&](const Blob& blob) { return space.layers[blob.layer].step; };
  const auto centre = [&](const Blob& blob) -> Vector2d {
    return Vector2d(blob.x, blob.y) * step(blob);
  };

  std::vector<Keypoint> candidates;
  for (int i = 0; i < std::ssize(found); ++i) {
    const double sigma = found[i].sigma * step(found[i]);
    if (input.shows(centre(found[i]), 4 * sigma)) {
      candidates.push_back({i, centre(found[i]), found[i].contrast * std::sqrt(sigma)});
    }
  }
  spread(candidates, pixels.size(), count);
  std::vector<Blob> blobs;
  for (const Keypoint& candidate : candidates) blobs.push_back(found[candidate.index]);
  blobs = orient(space, blobs);
  if (std::ssize(blobs) > count) blobs.resize(count);

  Features features = blank(FeatureKind::sift, size, static_cast<int>(blobs.size()));
  features.descriptors = describe(space, blobs);
  for (int i = 0; i < features.count(); ++i) {
    input.place(features, i, centre(blobs[i]), blobs[i].sigma * step(blobs[i]), blobs[i].angle);
  }
  return features;
}

Features detect_orb(const DetectorInput& input, Size size, int count) {
  constexpr float kScaleStep = 1.25F;
  constexpr int kLevels = 8;
  constexpr int kBorder = 19;
  const cv::Mat& pixels = input.pixels();
  if (std::min(pixels.cols, pixels.rows) <= 2 * kBorder) return blank(FeatureKind::orb, size, 0);
  const cv::Ptr<cv::ORB> orb =
      cv::ORB::create(4 * count, kScaleStep, kLevels, kBorder, 0, 2, cv::ORB::FAST_SCORE, 31,
                      std::clamp(cvRound(kCornerContrast * input.contrast()), 2, 20));
  std::vector<cv::KeyPoint> found;
  orb->detect(pixels, found);

  // OpenCV scales a corner's place without regard to pixel centres or its level's rounded size.
  const auto centre = [&](const cv::KeyPoint& corner) {
    const auto scale = static_cast<float>(std::pow(kScaleStep, corner.octave));
    const auto exact = [&](double place, int side) {
      return (place / scale + 0.5) * side / cvRound(side / scale) - 0.5;
    };
    return Vector2d(exact(corner.pt.x, pixels.cols), exact(corner.pt.y, pixels.rows));
  };
  std::vector<Keypoint> candidates;
  for (int i = 0; i < std::ssize(found); ++i) {
    if (input.shows(centre(found[i]), found[i].size / 3)) {
      candidates.push_back({i, centre(found[i]), found[i].response * found[i].size});
    }
  }
  spread(candidates, pixels.size(), count);
  std::vector<cv::KeyPoint> corners;
  for (const Keypoint& candidate : candidates) {
    corners.push_back(found[candidate.index]);
    corners.back().class_id = static_cast<int>(corners.size());
  }
  cv::Mat bits;
  orb->compute(pixels, corners, bits);  // This reorders the corners.
  std::vector<int> order(corners.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return corners[i].class_id; });

  Features features = blank(FeatureKind::orb, size, static_cast<int>(corners.size()));
  for (int i = 0; i < features.count(); ++i) {
    const cv::KeyPoint& corner = corners[order[i]];
    input.place(features, i, centre(corner), corner.size / 12,
                corner.angle * std::numbers::pi / 180);
    features.descriptors.insert(features.descriptors.end(), bits.ptr(order[i]),
                                bits.ptr(order[i]) + bits.cols);
  }
  return features;
}

}  // namespace

Features Features::first(int count) const {
  count = std::clamp(count, 0, this->count());
  return {kind,
          size,
          points.topRows(count),
          {frames.begin(), frames.begin() + count},
          {descriptors.begin(), descriptors.begin() + count * descriptor_bytes(kind)},
          first_number};
}

Features detect(const Picture& grey, Size size, const FeatureOptions& options,
                const Matrix2d& distortion) {
  options.validate();
  if (grey.pixels.empty() || grey.pixels.type() != CV_8U) {
    throw std::invalid_argument("features need an 8-bit grey picture; use Photo::read_grey");
  }
  const DetectorInput input(grey, size, options.detect_megapixels * 1e6, distortion);
  return options.features == FeatureKind::sift ? detect_sift(input, size, options.max_features)
                                               : detect_orb(input, size, options.max_features);
}

}  // namespace tiepoint
