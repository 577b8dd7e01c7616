#include "pair_command.h"

#include <fmt/core.h>

#include <cstdio>

#include "report.h"
#include "tiepoint/io/match_file.h"
#include "tiepoint/plot/match_picture.h"

namespace tiepoint::app {
namespace {

Size parse_size(const std::string& text) {
  Size size;
  char extra = 0;
  if (std::sscanf(text.c_str(), "%9d %*1[xX,] %9d %c", &size.width, &size.height, &extra) != 2 ||
      size.width < 1 || size.height < 1) {
    throw std::invalid_argument(fmt::format("--size is '{}'; give it as in 1920x1080", text));
  }
  return size;
}

}  // namespace

Arguments PairCommand::pair_arguments(const Arguments& own) {
  Arguments all = {{"A", &paths_[0], "The first photo"}, {"B", &paths_[1], "The second photo"}};
  all.insert(all.end(), own.begin(), own.end());
  all.insert(all.end(),
             {{"--mask", &masks_[0], "Picture that is black where the photos are to be ignored"},
              {"--mask-b", &masks_[1], "The same for B, if it differs"},
              {"--matches", &table_path_, "Table of x1,y1,x2,y2[,quality], in place of A and B"},
              {"--size", &size_, "WxH of the photos that the table comes from"}});
  return all;
}

Settings PairCommand::pair_settings() {
  return settings(pair_) + settings(ransac_) + settings(table_options_);
}

Argument PairCommand::draw_argument() {
  return {"--draw", &picture_, "Write a picture of the inliers and outliers"};
}

void PairCommand::open(std::vector<Path> outputs, std::vector<Path> more_inputs) {
  pair_.threads = table_options_.threads = threads;
  pair_.validate();
  ransac_.validate();
  if (table_path_.empty() ? paths_[1].empty() : !paths_[0].empty()) {
    throw std::invalid_argument("give either two photos, or --matches and a table");
  }
  if (table_path_.empty() && !size_.empty()) {
    throw std::invalid_argument("--size goes with --matches; photos have a size of their own");
  }
  if (!picture_.empty()) require_photos("--draw");
  if (!masks_[0].empty() || !masks_[1].empty()) require_photos("--mask");

  more_inputs.insert(more_inputs.end(),
                     {paths_[0], paths_[1], masks_[0], masks_[1], table_path_, config});
  check_photo_output(picture_, more_inputs);
  for (const Path& output : outputs) {
    check_output(output, more_inputs);
    check_distinct(output, picture_);
  }

  if (table_path_.empty()) {
    photos_ = {Photo::open(paths_[0], masks_[0]),
               Photo::open(paths_[1], masks_[masks_[1].empty() ? 0 : 1])};
    return;
  }
  MatchFile file = read_matches(table_path_, table_options_);
  for (const std::string& warning : file.warnings) warn(warning);
  table_ = std::move(file.matches);
  if (!size_.empty()) table_->size_a = table_->size_b = parse_size(size_);
}

void PairCommand::require_photos(std::string_view flag) const {
  if (table_path_.empty()) return;
  throw std::invalid_argument(fmt::format("{} needs the two photos in place of --matches", flag));
}

Report PairCommand::conclude(const Evidence& evidence, const Matches& matches) const {
  Report report = report_of(evidence);
  report.json["matches"] = matches.a.rows();
  if (!table_ && !evidence.ok() && evidence.status != Status::degenerate) {
    report.reason += fmt::format("; check that {} and {} overlap, and show detail there",
                                 photos_[0].name(), photos_[1].name());
  }
  if (evidence.ok() && !picture_.empty()) {
    write_photo(picture_, draw_matches(photos_[0], photos_[1], matches, evidence.inliers, threads));
  }
  return report;
}

}  // namespace tiepoint::app
