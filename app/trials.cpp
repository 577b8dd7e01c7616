#include <fmt/core.h>

#include <cmath>

#include "command.h"
#include "report.h"
#include "tiepoint/ransac/options.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint::app {
namespace {

class TrialsCommand : public Command {
 public:
  Usage usage() override {
    return {"trials",
            "Count the random samples needed to draw one without outliers",
            "tiepoint trials --inlier-ratio 0.5 --sample-size 4 --confidence 0.99",
            {{"--inlier-ratio", &inlier_ratio_, "Share of the rows that are inliers", true},
             {"--sample-size", &sample_size_, "Rows in one sample", true}},
            {{"confidence", &confidence_, "Wanted probability of drawing one clean sample"}}};
  }

  Report run() override {
    const double trials = required_trials(inlier_ratio_, sample_size_, confidence_);
    Report report;
    report.json["trials"] = trials < 0x1p63 ? Json(std::llround(trials)) : Json(trials);
    report.line("trials", fmt::format("{:.15g}", trials));
    return report;
  }

 private:
  double inlier_ratio_ = 0;
  int sample_size_ = 0;
  double confidence_ = RansacOptions().confidence;
};

}  // namespace

std::unique_ptr<Command> trials_command() { return std::make_unique<TrialsCommand>(); }

}  // namespace tiepoint::app
