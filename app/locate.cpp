#include <fmt/core.h>

#include <cmath>

#include "command.h"
#include "report.h"
#include "tiepoint/stitch/alignment_file.h"

namespace tiepoint::app {
namespace {

class LocateCommand : public Command {
 public:
  Usage usage() override {
    return {"locate",
            "Find a point of a panorama in its photos, or a photo's point in the panorama",
            "tiepoint locate alignment.json 900 400\n"
            "tiepoint locate alignment.json 120 35.5 --photo left.jpg",
            {{"ALIGNMENT", &alignment_, "Saved by stitch --save-alignment", true},
             {"X", &point_.x(), "Pixels from the left", true},
             {"Y", &point_.y(), "Pixels from the top", true},
             {"--photo", &photo_, "The photo that the point is in; the panorama by default"}}};
  }

  Report run() override {
    if (!point_.allFinite()) throw std::invalid_argument("X and Y must be finite numbers");
    const Alignment alignment = read_alignment(alignment_);
    const auto point =
        photo_.empty() ? point_ : alignment.to_panorama(alignment.find(photo_), point_);
    if (!point) return {Status::degenerate, "the panorama's projection cannot show that point"};
    const auto text = [](const Eigen::Vector2d& p) {
      return fmt::format("{:.2f} {:.2f}", p.x(), p.y());
    };
    Report report;
    report.json = {{"panorama", vector_json(*point)}, {"photos", Json::array()}};
    report.line("panorama", text(*point));
    for (int i = 0; i < std::ssize(alignment.photos); ++i) {
      const auto pixel = alignment.to_photo(i, *point);
      if (!pixel) continue;
      const std::string& file = alignment.photos[i].name;
      report.json["photos"].push_back({{"file", file}, {"point", vector_json(*pixel)}});
      report.line("photo", fmt::format("{} in {}", text(*pixel), file));
    }
    return report;
  }

 private:
  Path alignment_;
  Eigen::Vector2d point_ = Eigen::Vector2d::Zero();
  std::string photo_;
};

}  // namespace

std::unique_ptr<Command> locate_command() { return std::make_unique<LocateCommand>(); }

}  // namespace tiepoint::app
