#pragma once

#include <numbers>

#include "support/pictures.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint::testing {

constexpr double kDegree = std::numbers::pi / 180;

/// A simulated camera, turned right, up and clockwise by angles in degrees.
struct Shot {
  double yaw = 0;
  double pitch = 0;
  double roll = 0;
  double focal_length = 400;
  double distortion = 0;
  cv::Size size = {400, 300};
  /// In place of the focal length and distortion.
  std::optional<Camera> camera = {};

  Eigen::Matrix3d scene_from_photo() const {
    using Eigen::AngleAxisd, Eigen::Vector3d;
    return (AngleAxisd(yaw * kDegree, Vector3d::UnitY()) *
            AngleAxisd(pitch * kDegree, Vector3d::UnitX()) *
            AngleAxisd(roll * kDegree, Vector3d::UnitZ()))
        .matrix();
  }

  /// The view from the centre of a textured sphere.
  cv::Mat take() const {
    static const cv::Mat world = colour_texture({2000, 1000});
    const Eigen::Matrix3d rotation = scene_from_photo();
    const double half_diagonal = std::hypot(size.width, size.height) / 2;
    cv::Mat2f where(size);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        Eigen::Vector2d offset(x - (size.width - 1) / 2.0, y - (size.height - 1) / 2.0);
        offset /= 1 + distortion * (offset / half_diagonal).squaredNorm();
        const Eigen::Vector3d ray =
            rotation * (camera ? camera->unproject({x, y}).value()
                               : (offset / focal_length).homogeneous().normalized());
        where(y, x) = cv::Vec2f(std::atan2(ray.x(), ray.z()) / kDegree + 180,
                                std::asin(ray.y()) / kDegree + 90) *
                      (world.cols / 360.0);
      }
    }
    cv::Mat view;
    cv::remap(world, view, where, {}, cv::INTER_CUBIC, cv::BORDER_WRAP);
    return view;
  }
};

/// `count` shots through `camera`, `step` degrees apart and not quite level.
inline std::vector<Shot> row_through(const Camera& camera, int count, double step) {
  std::vector<Shot> shots;
  for (int k = 0; k < count; ++k) {
    shots.push_back({.yaw = k * step, .pitch = k % 3 - 1.0, .roll = k % 2 * 2.0, .camera = camera});
  }
  return shots;
}

inline std::vector<Photo> photos_of(const std::vector<cv::Mat>& pictures) {
  std::vector<Photo> photos;
  for (const cv::Mat& pixels : pictures) {
    photos.push_back(Photo::from_pixels(pixels, "photo " + std::to_string(photos.size())));
  }
  return photos;
}

inline std::vector<Photo> photos_of(const std::vector<Shot>& shots) {
  std::vector<cv::Mat> pictures;
  for (const Shot& shot : shots) pictures.push_back(shot.take());
  return photos_of(pictures);
}

/// The picture that the flat subjects are cut from.
inline const cv::Mat& subject() {
  static const cv::Mat whole = colour_texture({700, 400});
  return whole;
}

/// Copies of the left and right 450 columns of a picture like `subject`.
inline std::vector<cv::Mat> halves(const cv::Mat& whole = subject()) {
  return {whole.colRange(0, 450).clone(), whole.colRange(250, 700).clone()};
}

inline double largest_difference(const cv::Mat& a, const cv::Mat& b) {
  return a.size() == b.size() && a.type() == b.type() ? cv::norm(a, b, cv::NORM_INF) : 1e9;
}

}  // namespace tiepoint::testing
