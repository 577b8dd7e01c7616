// The commands that take a table of paired points: `rigid` and `absolute-pose`.

#include <fmt/format.h>

#include <algorithm>

#include "command.h"
#include "report.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/rigid.h"
#include "tiepoint/io/camera_file.h"
#include "tiepoint/io/table.h"

namespace tiepoint::app {
namespace {

/// A command on the rows of one table, which it can write back labelled.
class RowsCommand : public Command {
 protected:
  Argument output_argument() { return {"-o,--output", &output_, "Write the rows back, labelled"}; }

  Points<Eigen::Dynamic> read(const std::vector<std::string_view>& names,
                              const Path& other_input = {}) {
    check_output(output_, std::array{path_, config, other_input});
    table_options_.threads = threads;
    table_.emplace(path_, table_options_);
    Numbers numbers = table_->numbers(table_->columns(names));
    std::ranges::for_each(numbers.warnings, warn);
    return std::move(numbers.values);
  }

  Report conclude(const Evidence& evidence, std::string_view unit) const {
    if (evidence.ok() && !output_.empty()) {
      const std::vector<double> inliers(evidence.inliers.begin(), evidence.inliers.end());
      table_->write_with(
          output_, std::vector<AddedColumn>{{"residual", evidence.residuals}, {"inlier", inliers}});
    }
    return report_of(evidence, "pairs", unit);
  }

  Path path_;
  TableOptions table_options_;

 private:
  Path output_;
  std::optional<Table> table_;
};

class RigidCommand : public RowsCommand {
 public:
  Usage usage() override {
    return {"rigid",
            "Find the 3D motion between paired points",
            "tiepoint rigid pairs.csv --scale",
            {{"PAIRS", &path_, "A table of x1,y1,z1,x2,y2,z2; - for standard input", true},
             output_argument()},
            settings(options_) + settings(table_options_)};
  }

  Report run() override {
    const auto values = read({"x1", "y1", "z1", "x2", "y2", "z2"});
    const auto found =
        find_rigid(Points<3>(values.leftCols(3)), Points<3>(values.rightCols(3)), options_);
    Report report = conclude(found, "");
    report.json["matrix"] = report.json["scale"] = nullptr;
    if (!found.model) return report;
    report.json["matrix"] = matrix_json(found.model->matrix());
    report.json["scale"] = found.model->scale;
    report.line("b_from_a", matrix_text(found.model->matrix()));
    if (options_.scale) report.line("scale", fmt::format("{:.9g}", found.model->scale));
    return report;
  }

 private:
  RigidOptions options_;
};

class AbsolutePoseCommand : public RowsCommand {
 public:
  Usage usage() override {
    return {"absolute-pose",
            "Find a camera's pose from known 3D points and their pixels",
            "tiepoint absolute-pose points.csv --camera 900,900,479.5,359.5",
            {{"POINTS", &path_,
              "A table of x,y,z in the world and u,v in pixels; - for standard input", true},
             {"--camera", &camera_, "fx,fy,cx,cy or a calibration file", true},
             output_argument()},
            settings(options_) + settings(table_options_) +
                Settings{{"lens", &lens_, "The lens that the camera's coefficients describe"}}};
  }

  Report run() override {
    const Calibration calibration = calibration_from(camera_, lens_);
    const auto values = read({"x", "y", "z", "u", "v"}, camera_);
    const auto found =
        find_absolute_pose(Points<3>(values.leftCols(3)), Points<2>(values.rightCols(2)),
                           calibration.camera, {.size_b = calibration.size}, options_);
    Report report = conclude(found, " px");
    for (const char* key : {"rotation", "translation", "position"}) report.json[key] = nullptr;
    if (!found.model) return report;
    const auto& [rotation, translation] = *found.model;
    const Eigen::Vector3d position = found.model->inverse().translation;
    report.json["rotation"] = matrix_json(rotation);
    report.json["translation"] = vector_json(translation);
    report.json["position"] = vector_json(position);
    report.line("rotation", matrix_text(rotation));
    report.line("translation", matrix_text(translation.transpose()));
    report.line("position", matrix_text(position.transpose()));
    return report;
  }

 private:
  std::string camera_;
  LensChoice lens_ = LensChoice::automatic;
  RansacOptions options_;
};

}  // namespace

std::unique_ptr<Command> rigid_command() { return std::make_unique<RigidCommand>(); }

std::unique_ptr<Command> absolute_pose_command() { return std::make_unique<AbsolutePoseCommand>(); }

}  // namespace tiepoint::app
