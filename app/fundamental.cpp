#include "tiepoint/estimate/fundamental.h"

#include "pair_command.h"
#include "report.h"

namespace tiepoint::app {
namespace {

class FundamentalCommand : public PairCommand {
 public:
  Usage usage() override {
    return {"fundamental", "Find the epipolar geometry of two photos from unknown cameras",
            "tiepoint fundamental left.jpg right.jpg --draw matches.jpg",
            pair_arguments({draw_argument()}), pair_settings()};
  }

  Report run() override {
    open();
    const auto found =
        estimate([&] { return fundamental_between(photos_[0], photos_[1], pair_, ransac_); },
                 [&] { return find_fundamental(table_->a, table_->b, table_->hints(), ransac_); });

    Report report = conclude(found, found.matches);
    report.json["matrix"] = found.model ? matrix_json(*found.model) : Json();
    if (found.model) report.line("matrix", matrix_text(*found.model));
    if (found.status == Status::degenerate) {
      report.reason += "; for a flat scene or a camera that only turned, use `tiepoint homography`";
    }
    return report;
  }
};

}  // namespace

std::unique_ptr<Command> fundamental_command() { return std::make_unique<FundamentalCommand>(); }

}  // namespace tiepoint::app
