#include "tiepoint/stitch/stitch.h"

#include <fmt/core.h>

#include "command.h"
#include "progress_bar.h"
#include "report.h"
#include "tiepoint/stitch/alignment_file.h"
#include "tiepoint/stitch/outputs.h"

namespace tiepoint::app {
namespace {

Json photo_json(const Alignment& alignment, int index) {
  const Placement& photo = alignment.photos[index];
  Json json = {{"file", photo.name}};
  if (alignment.motion == CameraMotion::turning) {
    json["rotation"] = matrix_json(photo.scene_from_photo);
    json["focal_length"] = photo.camera.fx;
    json["lens"] = photo.camera.lens == Lens::fisheye ? "fisheye" : "rectilinear";
  }
  if (const auto matrix = alignment.homography(index)) json["matrix"] = matrix_json(*matrix);
  json["distortion"] = photo.distortion();
  json["local_warp"] = !photo.mesh.offsets.empty();
  return json;
}

Report report_on(const Panorama& panorama, const Path& output) {
  Report report{panorama.status, panorama.reason};
  if (panorama.ok()) {
    const Alignment& alignment = panorama.alignment;
    const auto [width, height] = panorama.size();
    report.json = {{"width", width},
                   {"height", height},
                   {"projection", name(alignment.output.projection)},
                   {"motion", name(alignment.motion)},
                   {"photos", Json::array()}};
    for (int i = 0; i < std::ssize(alignment.photos); ++i) {
      report.json["photos"].push_back(photo_json(alignment, i));
    }
    report.line("panorama", fmt::format("{}, {} x {}", output.string(), width, height));
    report.line("photos",
                fmt::format("{} of {}, {}", alignment.photos.size(),
                            alignment.photos.size() + panorama.left_out.size(),
                            alignment.motion == CameraMotion::turning ? "from a turning camera"
                                                                      : "of a flat subject"));
    report.line("projection", fmt::format("{}{}", name(alignment.output.projection),
                                          alignment.output.wraps ? ", all the way round" : ""));
  }
  for (const std::string& warning : panorama.warnings) warn(warning);
  report.json["left_out"] = Json::array();
  for (const LeftOut& photo : panorama.left_out) {
    report.json["left_out"].push_back({{"file", photo.name}, {"reason", photo.reason}});
    warn(fmt::format("{} is left out: {}", photo.name, photo.reason));
  }
  return report;
}

class StitchCommand : public Command {
 public:
  Usage usage() override {
    return {
        "stitch",
        "Join overlapping photos into a panorama",
        "tiepoint stitch assets/panorama-left.jpg assets/panorama-right.jpg -o panorama.jpg\n"
        "tiepoint stitch holiday/ -o panorama.tif --crop --report panorama.html",
        {{"PHOTO", &inputs_, "Photos or folders of photos, in any order", true},
         {"-o,--output", &outputs_.panorama,
          "The panorama: .jpg, .png, .tif, .webp, .heic or .avif", true},
         {"--camera", &camera_, "fx,fy,cx,cy or an OpenCV calibration file; else it is estimated"},
         {"--mask", &masks_,
          "Picture that is black where a photo is to be ignored; once for all photos, or once "
          "for each"},
         {"--layers", &outputs_.layers,
          "Folder for each warped photo, as a PNG of the whole canvas"},
         {"--report", &outputs_.report, "HTML page with the result, seams, matches and errors"},
         {"--save-alignment", &outputs_.alignment, "JSON file to keep the alignment in"},
         {"--alignment", &alignment_, "Saved alignment to use instead of matching"}},
        settings(options_) + settings(outputs_.options)};
  }

  Report run() override {
    options_.threads = threads;
    if (outputs_.panorama.empty()) throw std::invalid_argument("--output is empty; name a file");
    if (!camera_.empty()) options_.camera = calibration_from(camera_, options_.lens);
    const std::vector<Path> files = list_photos(inputs_);
    std::vector<Path> read = {alignment_, camera_, config};
    read.insert(read.end(), files.begin(), files.end());
    read.insert(read.end(), masks_.begin(), masks_.end());
    outputs_.check(read, static_cast<int>(files.size()));
    options_.on_size = [&](Size size) { check_photo_output(outputs_.panorama, read, size); };
    const std::vector<Photo> photos = open_photos(files, masks_);

    ProgressBar bar;
    const Progress progress = [&](std::string_view stage, double share) { bar.show(stage, share); };
    const Panorama panorama = alignment_.empty()
                                  ? stitch(photos, options_, progress)
                                  : stitch(photos, read_alignment(alignment_), options_, progress);
    outputs_.write(panorama, progress);
    bar.clear();
    return report_on(panorama, outputs_.panorama);
  }

 private:
  std::vector<Path> inputs_;
  std::vector<Path> masks_;
  std::string camera_;
  Path alignment_;
  StitchOptions options_;
  StitchOutputs outputs_;
};

}  // namespace

std::unique_ptr<Command> stitch_command() { return std::make_unique<StitchCommand>(); }

}  // namespace tiepoint::app
