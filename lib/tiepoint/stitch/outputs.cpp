#include "tiepoint/stitch/outputs.h"

#include "tiepoint/stitch/alignment_file.h"

namespace tiepoint {
namespace {

void check_layers(const Path& folder, int count, std::span<const Path> inputs) {
  std::error_code ignored;
  if (std::filesystem::exists(folder, ignored)) {
    for (int i = 0; i < count; ++i) check_output(layer_path(folder, i), inputs);
    return;
  }
  Path first_new = std::filesystem::absolute(folder).lexically_normal();
  while (!std::filesystem::exists(first_new.parent_path(), ignored)) {
    first_new = first_new.parent_path();
  }
  check_output(first_new);
}

}  // namespace

void StitchOutputs::check(std::span<const Path> inputs, int photo_count) const {
  options.validate();
  if (!panorama.empty()) check_photo_output(panorama, inputs);
  check_output(report, inputs);
  check_output(alignment, inputs);
  std::vector<Path> others = {layers};
  if (!layers.empty()) {
    check_layers(layers, photo_count, inputs);
    for (int i = 0; i < photo_count; ++i) others.push_back(layer_path(layers, i));
  }
  for (const Path& path : {panorama, report, alignment}) {
    for (const Path& other : others) check_distinct(path, other);
    others.push_back(path);
  }
}

void StitchOutputs::write(const Panorama& result, const Progress& progress) const {
  if (result.ok()) {
    if (!panorama.empty()) result.write(panorama, options, progress);
    if (!alignment.empty()) write_alignment(alignment, result.alignment);
    if (!layers.empty()) result.write_layers(layers, progress);
  }
  if (!report.empty()) write_file(report, result.report_html());
}

}  // namespace tiepoint
