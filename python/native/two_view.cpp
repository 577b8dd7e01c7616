#include "tiepoint/features/two_view.h"

#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "photo.h"
#include "results.h"
#include "tiepoint/io/camera_file.h"

namespace tiepoint::python {

using namespace nb::literals;

namespace {

using Sides = std::optional<std::pair<int, int>>;

Sides to_sides(std::optional<Size> size) {
  return size ? Sides({size->width, size->height}) : std::nullopt;
}
std::optional<Size> to_size(const Sides& sides) {
  return sides ? std::optional(Size{sides->first, sides->second}) : std::nullopt;
}

Eigen::VectorXd quality_of(const Matches& matches) {
  return Eigen::VectorXd::Map(matches.quality.data(), std::ssize(matches.quality));
}

void bind_matches(nb::module_& module) {
  nb::class_<Matches>(module, "Matches",
                      "Row i of `a` and row i of `b` seem to show the same thing.")
      .def_prop_ro(
          "ok", [](const Matches& m) { return m.a.rows() > 0; }, "Whether there are any.")
      .def_prop_ro(
          "status",
          [](const Matches& m) { return m.a.rows() > 0 ? Status::ok : Status::too_few_points; },
          "'ok' or 'too_few_points'.")
      .def_prop_ro(
          "a", [](Matches& m) -> Points<2>& { return m.a; },
          "Pixels of the first photo, of shape (N, 2).")
      .def_prop_ro(
          "b", [](Matches& m) -> Points<2>& { return m.b; }, "Pixels of the second photo.")
      .def_prop_ro("quality", quality_of, nb::rv_policy::move, "Higher means likelier.")
      .def_prop_ro(
          "size_a", [](const Matches& m) { return to_sides(m.size_a); },
          "The first photo's (width, height).")
      .def_prop_ro(
          "size_b", [](const Matches& m) { return to_sides(m.size_b); }, "The second photo's.")
      .def("__len__", [](const Matches& m) { return m.a.rows(); })
      .def("__repr__", [](const Matches& m) { return nb::str("<{} Matches>").format(m.a.rows()); })
      .def("__getstate__",
           [](const Matches& m) {
             return nb::make_tuple<nb::rv_policy::copy>(m.a, m.b, m.quality, to_sides(m.size_a),
                                                        to_sides(m.size_b));
           })
      .def("__setstate__", [](Matches& m, const nb::tuple& state) {
        new (&m) Matches{nb::cast<Points<2>>(state[0]), nb::cast<Points<2>>(state[1]),
                         nb::cast<std::vector<double>>(state[2]),
                         to_size(nb::cast<Sides>(state[3])), to_size(nb::cast<Sides>(state[4]))};
      });
}

template <class Model>
void bind_pair_estimate(nb::module_& module, const char* name) {
  using Result = PairEstimate<Model>;
  nb::class_<Result, Estimate<Model>>(module, name, "An estimate from two photos.")
      .def_ro("matches", &Result::matches, "The rows that `inliers` and `residuals` refer to.")
      .def("__getstate__",
           [](const Result& result) {
             return nb::make_tuple(Estimate<Model>(result), Matches(result.matches));
           })
      .def("__setstate__", [](Result& result, const nb::tuple& state) {
        new (&result) Result{nb::cast<Estimate<Model>>(state[0]), nb::cast<Matches>(state[1])};
      });
}

PairOptions to_pair_options(const nb::dict& keywords, const Settings& more) {
  PairOptions options;
  apply_keywords(settings(options) + Settings{{"threads", &options.threads, ""}} + more, keywords);
  return options;
}

/// What every call on two photos takes.
struct Pair {
  Pair(nb::handle photo_a, nb::handle photo_b, const nb::dict& keywords, const Settings& more = {})
      : masks{take(keywords, "mask_a"), take(keywords, "mask_b")},
        options(to_pair_options(keywords, more)),
        a(to_photo("photo_a", photo_a, masks[0])),
        b(to_photo("photo_b", photo_b, masks[1])) {}

  nb::object masks[2];
  PairOptions options;
  Photo a;
  Photo b;
};

/// A camera as the caller gave it: a matrix or a path, and what goes with a matrix. Any may be
/// None.
struct GivenCamera {
  nb::handle matrix;
  nb::object distortion;
  nb::object lens;

  bool empty() const { return matrix.is_none() && distortion.is_none() && lens.is_none(); }
};

Camera camera_for(const Photo& photo, std::string_view name, const GivenCamera& given) {
  const std::optional<Path> path = to_path(given.matrix);
  if (!path && !given.matrix.is_none())
    return to_camera(name, given.matrix, given.distortion, given.lens);
  if (!given.distortion.is_none() || (!path && !given.lens.is_none())) {
    throw std::invalid_argument(fmt::format("a distortion or a lens needs {} as a matrix", name));
  }
  LensChoice lens = LensChoice::automatic;
  if (!given.lens.is_none()) Choice(&lens).set("lens", nb::str(given.lens).c_str());
  if (path) return read_calibration(*path, lens).at_size(photo.size());
  if (photo.focal_length()) return camera_of(photo);
  throw std::invalid_argument(fmt::format(
      "{} has no focal length in EXIF; give {} as a 3x3 matrix or the path of a calibration file",
      photo.name(), name));
}

nb::tuple camera_arrays(const Camera& camera) {
  const auto distortion =
      Eigen::VectorXd::Map(camera.distortion.data(), coefficient_count(camera.lens));
  return nb::make_tuple(camera.matrix(), Eigen::VectorXd(distortion));
}

nb::tuple match_many(const nb::list& photos, nb::handle mask, int neighbours,
                     const nb::dict& keywords) {
  const PairOptions options = to_pair_options(keywords, {});
  const std::optional<Photo> shared_mask =
      mask.is_none() ? std::nullopt : std::optional(to_photo("mask", mask));
  std::vector<std::variant<Path, Photo>> sources;
  for (const nb::handle photo : photos) {
    if (const std::optional<Path> path = to_path(photo)) {
      sources.emplace_back(*path);
    } else {
      sources.emplace_back(to_photo(fmt::format("photos[{}]", sources.size()), photo));
    }
  }
  const auto open = [&](int i) {
    const Path* path = std::get_if<Path>(&sources[i]);
    const Photo photo = path ? Photo::open(*path) : std::get<Photo>(sources[i]);
    return shared_mask ? photo.with_mask(*shared_mask) : photo;
  };
  nb::dict pairs;
  const auto keep = [&](int a, int b, Matches matches) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    pairs[nb::make_tuple(a, b)] = nb::cast(std::move(matches));
  };
  const std::vector<std::string> problems = released(
      [&] { return match_all(static_cast<int>(sources.size()), open, keep, options, neighbours); });
  nb::dict left_out;
  for (std::size_t i = 0; i < problems.size(); ++i) {
    if (!problems[i].empty()) left_out[nb::int_(i)] = to_text(problems[i]);
  }
  return nb::make_tuple(pairs, left_out);
}

}  // namespace

void bind_two_view(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const FileError& error) {
      PyErr_SetObject(PyExc_OSError, to_text(error.what()).ptr());
    }
  });
  bind_matches(module);
  bind_pair_estimate<Eigen::Matrix3d>(module, "PhotoMatrixEstimate");
  bind_pair_estimate<RelativePose>(module, "PhotoPoseEstimate");

  module.def(
      "match",
      [](nb::handle photo_a, nb::handle photo_b, const nb::kwargs& keywords) {
        const Pair pair(photo_a, photo_b, keywords);
        return released([&] { return match_photos(pair.a, pair.b, pair.options); });
      },
      "photo_a"_a.none(), "photo_b"_a.none(), "options"_a,
      "The matching points of two photos, each a path or an array of uint8 or uint16.\n\n"
      "No model has checked them, so some are wrong. `mask_a` and `mask_b` are 0 where a photo is\n"
      "to be ignored.");
  module.def(
      "homography_between",
      [](nb::handle photo_a, nb::handle photo_b, const nb::kwargs& keywords) {
        RansacOptions ransac;
        PlaneMap model = PlaneMap::homography;
        const Pair pair(photo_a, photo_b, keywords,
                        settings(ransac) + Settings{{"model", &model, ""}});
        return released(
            [&] { return homography_between(pair.a, pair.b, pair.options, ransac, model); });
      },
      "photo_a"_a.none(), "photo_b"_a.none(), "options"_a,
      "The homography b_from_a of two photos; `model` may also be 'affine' or 'similarity'.\n\n"
      "More accurate than `match` and then `find_homography`, whose options it takes, because the\n"
      "model guides a second round of matching.");
  module.def(
      "fundamental_between",
      [](nb::handle photo_a, nb::handle photo_b, const nb::kwargs& keywords) {
        RansacOptions ransac;
        const Pair pair(photo_a, photo_b, keywords, settings(ransac));
        return released([&] { return fundamental_between(pair.a, pair.b, pair.options, ransac); });
      },
      "photo_a"_a.none(), "photo_b"_a.none(), "options"_a,
      "The fundamental matrix of two photos. Takes the options of `match` and `find_fundamental`.");
  module.def(
      "pose_between",
      [](nb::handle photo_a, nb::handle photo_b, nb::handle K_a, nb::handle K_b,
         const nb::kwargs& keywords) {
        const GivenCamera given_a{K_a, take(keywords, "distortion_a"), take(keywords, "lens_a")};
        GivenCamera given_b{K_b, take(keywords, "distortion_b"), take(keywords, "lens_b")};
        RansacOptions ransac;
        const Pair pair(photo_a, photo_b, keywords, settings(ransac));
        if (given_a.empty() && given_b.empty() && !pair.a.focal_length() &&
            !pair.b.focal_length()) {
          return released([&] { return pose_between(pair.a, pair.b, pair.options, ransac); });
        }
        if (K_b.is_none()) {
          given_b.matrix = K_a;
          if (given_b.distortion.is_none()) given_b.distortion = given_a.distortion;
          if (given_b.lens.is_none()) given_b.lens = given_a.lens;
        }
        const Camera a = camera_for(pair.a, "K_a", given_a);
        const Camera b = camera_for(pair.b, "K_b", given_b);
        return released([&] { return pose_between(pair.a, pair.b, a, b, pair.options, ransac); });
      },
      "photo_a"_a.none(), "photo_b"_a.none(), "K_a"_a = nb::none(), "K_b"_a = nb::none(),
      "options"_a,
      "The relative pose of two photos. Takes the options of `match` and `find_relative_pose`.\n\n"
      "A camera is a 3x3 matrix or the path of a calibration file. The second defaults to the\n"
      "first, and with neither both come from EXIF. Without that, a focal length is estimated.");
  module.def(
      "read_camera",
      [](const Path& path, const Sides& size, const std::string& lens) {
        // The arrays do not say which lens they describe, so the caller must know.
        constexpr auto kLenses = names(LensChoice());
        const auto choice = LensChoice(std::ranges::find(kLenses, lens) - kLenses.begin());
        if (choice > LensChoice::fisheye) {
          throw std::invalid_argument(
              fmt::format("lens is '{}'; give auto, rectilinear or fisheye", lens));
        }
        const Camera camera = read_calibration(path, choice).at_size(to_size(size));
        if (camera.lens == Lens::fisheye && choice != LensChoice::fisheye) {
          throw FileError(path, "is a fisheye's; pass lens=\"fisheye\", here and with the arrays");
        }
        return camera_arrays(camera);
      },
      "path"_a, nb::kw_only(), "size"_a = nb::none(), "lens"_a = "auto",
      "(K, distortion) from a calibration file, scaled to `size` if that differs.");
  module.def(
      "exif_camera", [](const Path& path) { return camera_of(Photo::open(path)).matrix(); },
      "path"_a,
      "The camera matrix that a photo's EXIF tags give. Raises OSError if they give none.");
  module.def("photos_in", photos_in);
  module.def("match_all", match_many, "photos"_a, "mask"_a.none(), "neighbours"_a, "options"_a);
}

}  // namespace tiepoint::python
