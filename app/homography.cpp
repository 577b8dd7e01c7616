#include "pair_command.h"
#include "report.h"
#include "tiepoint/plot/warped_photo.h"

namespace tiepoint::app {
namespace {

class HomographyCommand : public PairCommand {
 public:
  Usage usage() override {
    return {"homography",
            "Find the map from photo A to photo B, for a flat scene or a turning camera",
            "tiepoint homography left.jpg right.jpg -o warped.png --draw matches.jpg",
            pair_arguments(
                {{"-o,--output", &output_, "Write A warped into B's frame"}, draw_argument()}),
            Settings{{"model", &model_, "Kind of map"}} + pair_settings() + settings(save_)};
  }

  Report run() override {
    save_.validate();
    open({output_});
    if (!output_.empty()) {
      require_photos("--output");
      check_photo_output(output_, {}, photos_[1].size());
    }
    const auto found =
        estimate([&] { return homography_between(photos_[0], photos_[1], pair_, ransac_, model_); },
                 [&] { return find_plane_map(model_, *table_, ransac_); });

    Report report = conclude(found, found.matches);
    report.json["matrix"] = found.model ? matrix_json(*found.model) : Json();
    if (!found.model) return report;
    report.line("b_from_a", matrix_text(*found.model));
    if (!output_.empty()) write_warped(output_, photos_[0], *found.model, photos_[1].size(), save_);
    return report;
  }

 private:
  Path output_;
  PlaneMap model_ = PlaneMap::homography;
  SaveOptions save_;
};

}  // namespace

std::unique_ptr<Command> homography_command() { return std::make_unique<HomographyCommand>(); }

}  // namespace tiepoint::app
