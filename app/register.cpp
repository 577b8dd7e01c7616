#include <fmt/core.h>

#include <algorithm>

#include "command.h"
#include "report.h"
#include "tiepoint/cloud/registration.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/estimate/rigid.h"
#include "tiepoint/io/cloud_file.h"
#include "tiepoint/plot/fit_plots.h"

namespace tiepoint::app {
namespace {

std::string reason_for(Status status) {
  if (status == Status::too_few_points) return "a scan has too few points to show a surface";
  if (status == Status::degenerate) {
    return "the scans fit together in more than one way, as flat, round or symmetric shapes do; "
           "scan more of what is around them";
  }
  return "the scans do not overlap enough; check that they show the same thing in the same unit";
}

class RegisterCommand : public Command {
 public:
  Usage usage() override {
    return {"register",
            "Align two 3D scans, from any start",
            "tiepoint register first.ply second.ply -o moved.ply --plot alignment.svg",
            {{"A", &paths_[0], "The scan to move: PLY, PCD, XYZ or CSV", true},
             {"B", &paths_[1], "The scan that stays", true},
             {"-o,--output", &output_, "Write A, moved onto B"},
             {"--plot", &plot_, "Draw the scans before and after, as SVG"}},
            settings(options_) + settings(table_options_)};
  }

  Report run() override {
    options_.threads = table_options_.threads = threads;
    options_.validate();
    if (!output_.empty()) check_cloud_extension(output_);
    check_output(output_, std::array{paths_[0], paths_[1], config});
    check_plot_output(plot_, std::array{paths_[0], paths_[1], config});
    std::array<Cloud, 2> clouds;
    parallel_for(2, threads, [&](int i) { clouds[i] = read_cloud(paths_[i], table_options_); });
    for (const Cloud& cloud : clouds) std::ranges::for_each(cloud.warnings, warn);

    auto& [a, b] = clouds;
    const Registration found = register_clouds(a.points, b.points, options_);
    Report report{found.status};
    for (const char* key : {"matrix", "overlap", "rms", "voxel"}) report.json[key] = nullptr;
    if (!found.model) {
      report.reason = reason_for(found.status);
      return report;
    }
    const Eigen::Matrix4d matrix = Motion{found.model->rotation, found.model->translation}.matrix();
    report.json = {{"matrix", matrix_json(matrix)},
                   {"overlap", found.overlap},
                   {"rms", found.rms},
                   {"voxel", found.voxel}};
    report.line("b_from_a", matrix_text(matrix));
    report.line("overlap", fmt::format("{:.0f}% of the smaller scan", 100 * found.overlap));
    report.line("rms", fmt::format("{:.3g}", found.rms));
    report.line("voxel", fmt::format("{:.3g}", found.voxel));

    if (!plot_.empty()) write_file(plot_, plot_registration(a.points, b.points, *found.model));
    if (!output_.empty()) {
      for (auto point : a.points.rowwise()) point = *found.model * point;
      write_cloud(output_, a.points, {.colours = a.colours});
    }
    return report;
  }

 private:
  std::array<Path, 2> paths_;
  Path output_;
  Path plot_;
  RegistrationOptions options_;
  TableOptions table_options_;
};

}  // namespace

std::unique_ptr<Command> register_command() { return std::make_unique<RegisterCommand>(); }

}  // namespace tiepoint::app
