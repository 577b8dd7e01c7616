#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pair_command.h"
#include "report.h"
#include "tiepoint/io/camera_file.h"
#include "tiepoint/io/cloud_file.h"

namespace tiepoint::app {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr double kDegrees = 180 / std::numbers::pi;

/// Pan, then tilt, then roll, as the photographer would do them.
std::string turn_in_words(const Matrix3d& rotation) {
  const Matrix3d axes = rotation.transpose();  // B's axes in A's frame.
  const auto part = [](double angle, const char* positive, const char* negative) {
    return fmt::format("{:.2f}° {}", std::abs(angle) * kDegrees, angle >= 0 ? positive : negative);
  };
  return fmt::format("{:.2f}° in all: {}, {}, rolled {}",
                     std::acos(std::clamp((rotation.trace() - 1) / 2, -1.0, 1.0)) * kDegrees,
                     part(std::atan2(axes(0, 2), axes(2, 2)), "right", "left"),
                     part(std::asin(std::clamp(axes(1, 2), -1.0, 1.0)), "down", "up"),
                     part(std::atan2(axes(1, 0), axes(1, 1)), "clockwise", "anticlockwise"));
}

std::string move_in_words(const Rigid& b_from_a) {
  constexpr const char* kWays[3][2] = {{"right", "left"}, {"down", "up"}, {"forward", "back"}};
  const Vector3d centre = b_from_a.inverse().translation;
  std::array axes = {0, 1, 2};
  std::ranges::sort(axes, std::greater(), [&](int axis) { return std::abs(centre[axis]); });
  std::vector<std::string> parts;
  for (const int axis : axes) {
    parts.push_back(
        fmt::format("{:.2f} {}", std::abs(centre[axis]), kWays[axis][centre[axis] < 0]));
  }
  return fmt::format("{} (a direction: photos give no distance)", fmt::join(parts, ", "));
}

void add_pose(Report& report, const RelativePose& pose) {
  report.json["rotation"] = matrix_json(pose.rotation);
  report.json["scene"] = name(pose.scene);
  report.line("scene", name(pose.scene));
  if (pose.focal_length) {
    report.json["focal_length"] = *pose.focal_length;
    report.line("focal length", fmt::format("{:.4g} px, estimated", *pose.focal_length));
  }
  report.line("rotation", matrix_text(pose.rotation));
  if (pose.translation) {
    report.json["translation"] = vector_json(*pose.translation);
    report.line("translation", matrix_text(pose.translation->transpose()));
  }
  report.line("B turned", turn_in_words(pose.rotation));
  report.line("B moved", pose.translation ? move_in_words({pose.rotation, *pose.translation})
                                          : "too little to measure");
  for (const Rigid& other : pose.alternatives) {
    report.json["alternatives"].push_back({{"rotation", matrix_json(other.rotation)},
                                           {"translation", vector_json(other.translation)}});
    report.line("or B turned", turn_in_words(other.rotation));
    report.line("and moved", move_in_words(other));
  }
  if (!pose.alternatives.empty()) warn("another pose fits as well; a third view would decide");
}

std::vector<Colour> colours_at(const Photo& photo, const Points<2>& points) {
  const cv::Mat pixels = photo.read(photo.quick_size(0.5e6), {}).pixels;
  const double scale = 1.0 * pixels.cols / photo.size().width;
  std::vector<Colour> colours;
  for (const auto& point : points.rowwise()) {
    const auto& rgb =
        pixels.at<cv::Vec3b>(std::clamp(cvFloor(point.y() * scale), 0, pixels.rows - 1),
                             std::clamp(cvFloor(point.x() * scale), 0, pixels.cols - 1));
    colours.push_back({rgb[0], rgb[1], rgb[2]});
  }
  return colours;
}

class PoseCommand : public PairCommand {
 public:
  Usage usage() override {
    return {"pose", "Find how the camera turned and moved between two photos",
            "tiepoint pose left.jpg right.jpg --camera 900,900,479.5,359.5 --points cloud.ply",
            pair_arguments({{"--camera", &cameras_[0],
                             "fx,fy,cx,cy or a calibration file; else from EXIF, or estimated"},
                            {"--camera-b", &cameras_[1], "The same for B, if it differs"},
                            {"--points", &cloud_, "Write the triangulated inliers, as PLY"},
                            draw_argument()}),
            pair_settings() +
                Settings{{"lens", &lens_, "The lens that the camera's coefficients describe"}}};
  }

  Report run() override {
    if (!cloud_.empty()) check_cloud_extension(cloud_);
    open({cloud_}, {cameras_[0], cameras_[1]});
    return has_cameras() ? with_cameras() : with_shared_focal();
  }

 private:
  bool has_cameras() const {
    const auto has_exif = [](const Photo& photo) { return photo.focal_length().has_value(); };
    if (!cameras_[0].empty()) return true;
    if (lens_ == LensChoice::fisheye) throw std::invalid_argument("--lens fisheye needs --camera");
    return !cameras_[1].empty() || std::ranges::any_of(photos_, has_exif);
  }

  Size size(int side) const { return table_ ? *table_->size_a : photos_[side].size(); }

  Report with_cameras() const {
    const Camera a = camera(0);
    const Camera b = camera(1);
    const auto found = estimate(
        [&] { return pose_between(photos_[0], photos_[1], a, b, pair_, ransac_); },
        [&] { return find_relative_pose(table_->a, table_->b, a, b, table_->hints(), ransac_); });
    if (found.ok()) write_points(found, a, b);
    return report_on(found);
  }

  Report with_shared_focal() const {
    if (table_ && !table_->size_a) {
      throw std::invalid_argument(
          "--matches needs --camera fx,fy,cx,cy or --camera FILE, or --size WxH to estimate the "
          "focal length");
    }
    if (size(0).diagonal() != size(1).diagonal()) {
      throw std::invalid_argument(
          fmt::format("{} and {} have no focal length in EXIF, and differ in size; give --camera "
                      "and --camera-b",
                      photos_[0].name(), photos_[1].name()));
    }
    const auto found = estimate(
        [&] { return pose_between(photos_[0], photos_[1], pair_, ransac_); },
        [&] { return find_relative_pose(table_->a, table_->b, table_->hints(), ransac_); });
    if (found.ok()) {
      const double focal = *found.model->focal_length;
      write_points(found, centred_camera(focal, size(0)), centred_camera(focal, size(1)));
    }
    Report report = report_on(found);
    if (found.status == Status::degenerate) {
      report.reason = "these two views do not fix the focal length; give it with --camera";
    }
    return report;
  }

  Report report_on(const PairEstimate<RelativePose>& found) const {
    Report report = conclude(found, found.matches);
    for (const char* key : {"rotation", "translation", "scene", "focal_length"})
      report.json[key] = nullptr;
    report.json["alternatives"] = Json::array();
    if (found.model) add_pose(report, *found.model);
    return report;
  }

  Camera camera(int side) const {
    const std::string& given = cameras_[cameras_[side].empty() ? 0 : side];
    if (!given.empty()) {
      return calibration_from(given, lens_).at_size(table_ ? table_->size_a : photos_[side].size());
    }
    if (table_) throw std::invalid_argument("--camera-b needs --camera too");
    try {
      return camera_of(photos_[side]);
    } catch (const FileError& error) {
      throw std::invalid_argument(
          fmt::format("{}, with {}", error.what(), side == 0 ? "--camera" : "--camera-b"));
    }
  }

  void write_points(const PairEstimate<RelativePose>& found, const Camera& a,
                    const Camera& b) const {
    if (cloud_.empty()) return;
    if (!found.model->translation) {
      return warn(fmt::format("{} is not written: a camera that only turned sees no depth",
                              cloud_.string()));
    }
    const Points<3> points = triangulate(found.matches.a, found.matches.b, a, b,
                                         {found.model->rotation, *found.model->translation});
    std::vector<int> kept;
    for (int row = 0; row < points.rows(); ++row) {
      if (found.inliers[row] && points.row(row).allFinite()) kept.push_back(row);
    }
    const std::vector<Colour> colours =
        table_ ? std::vector<Colour>() : colours_at(photos_[0], found.matches.a(kept, Eigen::all));
    write_cloud(cloud_, points(kept, Eigen::all), {colours});
  }

  std::string cameras_[2];
  LensChoice lens_ = LensChoice::automatic;
  Path cloud_;
};

}  // namespace

std::unique_ptr<Command> pose_command() { return std::make_unique<PoseCommand>(); }

}  // namespace tiepoint::app
