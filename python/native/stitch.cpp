#include "tiepoint/stitch/stitch.h"

#include <fmt/core.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include <future>
#include <limits>
#include <mutex>

#include "photo.h"
#include "results.h"
#include "tiepoint/stitch/alignment_file.h"
#include "tiepoint/stitch/outputs.h"

// tiepoint/panorama.py puts the results together and documents them.

namespace tiepoint::python {
namespace {

using namespace nb::literals;

/// Runs `work` on another thread, while this one passes its progress on and heeds Ctrl-C.
template <class Work>
auto supervised(nb::handle callback, Work work) {
  std::mutex mutex;
  std::pair<std::string, double> latest;
  bool cancelled = false;
  const Progress progress = [&](std::string_view stage, double share) {
    const std::lock_guard lock(mutex);
    if (cancelled) throw std::runtime_error("cancelled");
    latest = {std::string(stage), share};
  };
  const auto read_latest = [&] {
    const std::lock_guard lock(mutex);
    return latest;
  };
  auto result = std::async(std::launch::async, [&] { return work(progress); });
  try {
    std::pair<std::string, double> told;
    for (bool done = false; !done;) {
      done = released([&] { return result.wait_for(std::chrono::milliseconds(30)); }) ==
             std::future_status::ready;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (const auto now = read_latest(); !callback.is_none() && std::exchange(told, now) != now) {
        callback(now.first, now.second);
      }
    }
  } catch (...) {
    released([&] {
      {
        const std::lock_guard lock(mutex);
        cancelled = true;
      }
      result.wait();
    });
    throw;
  }
  return result.get();
}

/// The position in `alignment.photos` of a photo, by its name or its number among those given.
int find_photo(const Alignment& alignment, nb::handle photo) {
  if (int index = 0; nb::try_cast(photo, index)) {
    const auto found = std::ranges::find(alignment.photos, index, &Placement::index);
    if (found != alignment.photos.end()) return static_cast<int>(found - alignment.photos.begin());
    throw std::invalid_argument(fmt::format("photo {} is not part of the panorama", index));
  }
  if (const auto name = to_path(photo)) return alignment.find(*name);
  throw nb::type_error(
      fmt::format("photo is {}; give its number or its file", nb::repr(photo).c_str()).c_str());
}

template <auto Map>
Points<2> map_points(const Alignment& alignment, nb::handle photo, nb::handle points) {
  const int position = find_photo(alignment, photo);
  Points<2> mapped = Array("points", points, 2).points<2>();
  const nb::gil_scoped_release unlocked;
  for (auto point : mapped.rowwise()) {
    point = (alignment.*Map)(position, point)
                .value_or(Eigen::Vector2d::Constant(std::numeric_limits<double>::quiet_NaN()));
  }
  return mapped;
}

nb::list placed_photos(const Alignment& alignment) {
  nb::list photos;
  const bool turning = alignment.motion == CameraMotion::turning;
  for (int i = 0; i < std::ssize(alignment.photos); ++i) {
    const Placement& photo = alignment.photos[i];
    photos.append(nb::make_tuple<nb::rv_policy::copy>(
        photo.index, to_text(photo.name), alignment.homography(i),
        turning ? std::optional(photo.scene_from_photo) : std::nullopt,
        turning ? std::optional(photo.camera.fx) : std::nullopt, photo.distortion(),
        photo.camera.lens == Lens::fisheye ? "fisheye" : "rectilinear"));
  }
  return photos;
}

/// From None, the path of a calibration file, or a matrix and its distortion.
std::optional<Calibration> to_calibration(nb::handle camera, nb::handle distortion,
                                          LensChoice lens) {
  const std::optional<Path> path = to_path(camera);
  if (path || camera.is_none()) {
    if (!distortion.is_none()) throw std::invalid_argument("a distortion needs camera as a matrix");
    return path ? std::optional(read_calibration(*path, lens)) : std::nullopt;
  }
  return Calibration{to_camera("camera", camera, distortion,
                               lens == LensChoice::fisheye ? nb::cast("fisheye") : nb::none())};
}

void bind_alignment(nb::module_& module) {
  nb::class_<Alignment>(module, "Alignment", "Where each photo lies in a panorama.")
      .def_static("load", &read_alignment, "path"_a, "Read an alignment that was saved as JSON.")
      .def(
          "save", [](const Alignment& self, const Path& path) { write_alignment(path, self); },
          "path"_a, "Write it as JSON, which later versions will read too.")
      .def("to_panorama", &map_points<&Alignment::to_panorama>, "photo"_a, "points"_a,
           "Where (N, 2) pixels of a photo, given by number or file, lie in the panorama.")
      .def("to_photo", &map_points<&Alignment::to_photo>, "photo"_a, "points"_a,
           "The pixels of a photo at (N, 2) points of the panorama; NaN where it shows nothing.")
      .def_ro("motion", &Alignment::motion, "'turning' or 'flat'.")
      .def_prop_ro(
          "projection", [](const Alignment& self) { return self.output.projection; },
          "'plane', 'cylinder' or 'sphere'.")
      .def_prop_ro(
          "size",
          [](const Alignment& self) {
            return nb::make_tuple(self.output.size.width, self.output.size.height);
          },
          "The panorama's width and height.")
      .def("__getstate__", &alignment_to_json)
      .def("__setstate__", [](Alignment& self, std::string_view json) {
        new (&self) Alignment(alignment_from_json(json));
      });
}

}  // namespace

void bind_stitch(nb::module_& module) {
  bind_alignment(module);
  module.def("list_photos", [](const std::vector<Path>& inputs) { return list_photos(inputs); });
  module.def(
      "stitch",
      [](const nb::list& given, const nb::list& masks, const std::vector<Path>& files,
         const std::array<std::optional<Path>, 3>& paths, const Alignment* alignment, bool alpha,
         nb::handle camera, nb::handle distortion, nb::handle callback, const nb::dict& keywords) {
        StitchOptions options;
        StitchOutputs outputs{paths[0].value_or(""), paths[1].value_or(""), paths[2].value_or("")};
        apply_keywords(settings(options) + settings(outputs.options) +
                           Settings{{"threads", &options.threads, ""}},
                       keywords);
        options.camera = to_calibration(camera, distortion, options.lens);
        std::vector<Photo> photos;
        for (std::size_t i = 0; i < given.size(); ++i) {
          photos.push_back(to_photo(fmt::format("photos[{}]", i), given[i], masks[i]));
        }
        outputs.check(files, static_cast<int>(photos.size()));
        cv::Mat image;
        const Panorama panorama = supervised(callback, [&](const Progress& progress) {
          Panorama made = alignment ? stitch(photos, *alignment, options, progress)
                                    : stitch(photos, options, progress);
          outputs.write(made, progress);
          if (made.ok() && !paths[0]) image = made.image(alpha, progress);
          return made;
        });
        nb::list warnings;
        for (const std::string& warning : panorama.warnings) warnings.append(to_text(warning));
        nb::list left_out;
        for (const LeftOut& photo : panorama.left_out) {
          left_out.append(nb::make_tuple(photo.index, to_text(photo.name), to_text(photo.reason)));
        }
        return nb::make_tuple(panorama.status, panorama.reason,
                              image.empty() ? nb::none() : to_array(image),
                              placed_photos(panorama.alignment), left_out, warnings,
                              panorama.ok() ? std::optional(panorama.alignment) : std::nullopt);
      },
      "photos"_a, "masks"_a, "files"_a, "outputs"_a, "alignment"_a.none(), "alpha"_a,
      "camera"_a.none(), "distortion"_a.none(), "progress"_a.none(), "options"_a);
}

}  // namespace tiepoint::python
