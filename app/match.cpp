#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "command.h"
#include "report.h"
#include "tiepoint/features/two_view.h"
#include "tiepoint/io/match_file.h"
#include "tiepoint/plot/match_picture.h"

namespace tiepoint::app {
namespace {

namespace fs = std::filesystem;

class MatchCommand : public Command {
 public:
  Usage usage() override {
    return {
        "match",
        "Find the matching points of two photos, or of every pair among many",
        "tiepoint match left.jpg right.jpg -o matches.csv\n"
        "tiepoint match photos/ -o matches/ --neighbours 3",
        {{"PHOTO", &paths_, "Two photos, or more, or a folder", true},
         {"-o,--output", &output_, "Table of x1,y1,x2,y2,quality; for many photos, a folder"},
         {"--draw", &picture_, "Write a picture of the matches of two photos"},
         {"--mask", &mask_, "Picture that is black where the photos are to be ignored"},
         {"--mask-b", &mask_b_, "The same for the second of two photos, if it differs"}},
        settings(options_) + Settings{{"neighbours", &neighbours_,
                                       "Pair each photo with only so many after it; 0 for all"}}};
  }

  Report run() override {
    options_.threads = threads;
    const std::vector<Path> photos = list_photos(paths_);
    if (photos.size() < 2) {
      throw std::invalid_argument(
          fmt::format("{} gives fewer than two photos; give two or more", paths_[0].string()));
    }
    return photos == paths_ && photos.size() == 2 ? match_two() : match_many(photos);
  }

 private:
  Report match_two() const {
    const Path inputs[] = {paths_[0], paths_[1], mask_, mask_b_, config};
    check_output(output_, inputs);
    check_photo_output(picture_, inputs);
    check_distinct(output_, picture_);
    const Photo a = Photo::open(paths_[0], mask_);
    const Photo b = Photo::open(paths_[1], mask_b_.empty() ? mask_ : mask_b_);
    const Matches matches = match_photos(a, b, options_);

    Report report{.json = {{"matches", matches.a.rows()}}};
    if (matches.a.rows() == 0) {
      return {Status::too_few_points, "no features match; check that the photos show detail",
              report.json};
    }
    report.line("matches", std::to_string(matches.a.rows()));
    if (!output_.empty()) write_matches(output_, matches);
    if (!picture_.empty()) write_photo(picture_, draw_matches(a, b, matches, {}, threads));
    return report;
  }

  void prepare_folder(const std::vector<Path>& photos) const {
    if (output_.empty()) return;
    std::set<Path> names;
    for (const Path& photo : photos) {
      if (!names.insert(photo.filename()).second) {
        throw FileError(photo,
                        "has the name of another photo, so their tables would too; rename it");
      }
    }
    std::error_code error;
    fs::create_directory(output_, error);
    if (error) throw FileError::from_errno(output_, "make it a folder", error.value());
    check_output(output_ / "matches.csv");
  }

  Report match_many(const std::vector<Path>& photos) const {
    if (!picture_.empty() || !mask_b_.empty()) {
      throw std::invalid_argument("--draw and --mask-b need exactly two photos");
    }
    if (!mask_.empty()) Photo::open(mask_);
    prepare_folder(photos);
    Report report{.json = {{"pairs", Json::array()}, {"left_out", Json::array()}}};
    const auto take = [&](int a, int b, const Matches& matches) {
      Json pair = {
          {"a", photos[a].string()}, {"b", photos[b].string()}, {"matches", matches.a.rows()}};
      if (!output_.empty()) {
        const Path table = output_ / fmt::format("{}--{}.csv", photos[a].filename().string(),
                                                 photos[b].filename().string());
        write_matches(table, matches);
        pair["file"] = table.string();
      }
      report.json["pairs"].push_back(std::move(pair));
      report.text += fmt::format("{:6} matches  {}  {}\n", matches.a.rows(), photos[a].string(),
                                 photos[b].string());
    };
    const std::vector<std::string> problems = match_all(
        static_cast<int>(photos.size()), [&](int i) { return Photo::open(photos[i], mask_); }, take,
        options_, neighbours_);

    for (std::size_t i = 0; i < photos.size(); ++i) {
      if (problems[i].empty()) continue;
      warn("left out " + problems[i]);
      report.json["left_out"].push_back({{"file", photos[i].string()}, {"reason", problems[i]}});
    }
    if (report.json["pairs"].empty()) {
      throw std::invalid_argument("no pair of photos could be read");
    }
    return report;
  }

  std::vector<Path> paths_;
  Path output_;
  Path picture_;
  Path mask_;
  Path mask_b_;
  PairOptions options_;
  int neighbours_ = 0;
};

}  // namespace

std::unique_ptr<Command> match_command() { return std::make_unique<MatchCommand>(); }

}  // namespace tiepoint::app
