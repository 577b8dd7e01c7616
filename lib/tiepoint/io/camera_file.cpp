#include "tiepoint/io/camera_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tiepoint/io/cell.h"
#include "tiepoint/io/document.h"
#include "tiepoint/io/resizing.h"

namespace tiepoint {
namespace {

using Values = std::vector<double>;
using Names = std::initializer_list<std::string_view>;

const Names kMatrixKeys = {"cameramatrix", "k", "mtx", "intrinsics"};

bool is_among(std::string_view word, Names names) { return std::ranges::count(names, word) > 0; }

/// The numbers of a list as people and NumPy print it; none if it holds anything else.
std::optional<Values> number_list(std::string_view text) {
  constexpr std::string_view kPunctuation = " \t\r\n,;[]()";
  Values values;
  for (std::size_t at = 0; (at = text.find_first_not_of(kPunctuation, at)) != text.npos;) {
    const std::string_view word = text.substr(at, text.find_first_of(kPunctuation, at) - at);
    const std::optional<double> value = plain_number<double>(word);
    if (!value) return {};
    values.push_back(*value);
    at += word.size();
  }
  return values;
}

/// The numbers under one of `keys`, in one of `groups` if any are given.
Values values_at(const std::vector<Entry>& entries, Names keys, Names groups = {}) {
  Values found;
  for (const auto& [group, key, text] : entries) {
    if (!is_among(key, keys) || (groups.size() > 0 && !is_among(group, groups))) continue;
    const std::optional<Values> values = number_list(text);
    if (!values) {
      throw std::invalid_argument(
          fmt::format("'{}' holds {}; give only numbers there", key, excerpt(trim(text))));
    }
    if (!found.empty() && !values->empty() && found != values) {
      throw std::invalid_argument(
          fmt::format("has two values for '{}'; keep each camera in a file of its own", key));
    }
    if (found.empty()) found = *values;
  }
  return found;
}

/// The lens that an entry declares, by the names of OpenCV, ROS, Kalibr and COLMAP. "pinhole" says
/// nothing, since Kalibr calls its fisheyes that too.
LensChoice lens_named_by(const Entry& entry) {
  const std::string value = folded(entry.text);
  const auto key_has = [&](const char* word) { return entry.key.find(word) != std::string::npos; };
  if (key_has("fisheye") || key_has("equidistant")) {
    return is_among(value, {"0", "false", "no"}) ? LensChoice::rectilinear : LensChoice::fisheye;
  }
  if (!key_has("model") && !key_has("type") && entry.key != "lens") return LensChoice::automatic;
  if (is_among(value, {"fisheye", "opencvfisheye", "equidistant", "equi", "kannalabrandt",
                       "kannalabrandt4", "kannalabrandt8", "kb4"})) {
    return LensChoice::fisheye;
  }
  if (is_among(value, {"plumbbob", "rationalpolynomial", "radtan", "radialtangential", "opencv",
                       "fullopencv", "brownconrady", "rectilinear"})) {
    return LensChoice::rectilinear;
  }
  // Under other keys than `distortion_model`, an unknown word may be the camera's brand.
  if (key_has("distortion") ? !is_among(value, {"", "none", "pinhole"})
                            : is_among(value, {"omni", "ds", "eucm", "mei", "fov", "scaramuzza"}) ||
                                  value.find("fisheye") != value.npos) {
    throw std::invalid_argument(
        fmt::format("the lens model {} is not supported; calibrate with OpenCV's standard "
                    "(plumb_bob, radtan) or fisheye (equidistant) model",
                    excerpt(trim(entry.text))));
  }
  return LensChoice::automatic;
}

LensChoice agreed_lens(const std::vector<Entry>& entries, LensChoice choice) {
  for (const Entry& entry : entries) {
    const LensChoice named = lens_named_by(entry);
    if (named == LensChoice::automatic) continue;
    if (choice != LensChoice::automatic && choice != named) {
      throw std::invalid_argument(
          fmt::format("'{}' says that the lens is {}, but it is also given as {}; keep one",
                      entry.key, name(named), name(choice)));
    }
    choice = named;
  }
  return choice;
}

void set_lens(Camera& camera, std::span<const double> coefficients, LensChoice choice) {
  if (choice == LensChoice::fisheye) camera.lens = Lens::fisheye;
  if (std::ranges::count(std::array{0, 4, 5, 8, 12, 14}, std::ssize(coefficients)) == 0) {
    throw std::invalid_argument(
        fmt::format("the lens has {} coefficients; give 4, 5 or 8, in the order k1, k2, p1, p2, "
                    "k3, k4, k5, k6, or a fisheye's four",
                    coefficients.size()));
  }
  const std::size_t count = std::min(coefficients.size(), camera.distortion.size());
  if (std::ranges::any_of(coefficients.subspan(count), [](double k) { return k != 0; })) {
    throw std::invalid_argument("the lens has thin-prism or tilt terms; calibrate without them");
  }
  std::ranges::copy(coefficients.first(count), camera.distortion.begin());
  camera.validate();
}

/// cv::fisheye::calibrate gives four coefficients and no name for them. Read as k1, k2, p1, p2 they
/// tend to make a lens that is hardly ever built: badly decentred, or over 90° across its diagonal.
bool could_be_fisheye(const Camera& camera) {
  constexpr double kMostTangential = 0.01;  // Calibrations usually find about a tenth of this.
  return std::hypot(camera.distortion[2], camera.distortion[3]) > kMostTangential ||
         std::hypot(camera.cx / camera.fx, camera.cy / camera.fy) > 1;
}

Camera camera_in(const std::vector<Entry>& entries, LensChoice choice) {
  choice = agreed_lens(entries, choice);
  const Values k = values_at(entries, kMatrixKeys);
  const bool kalibr = k.size() == 4 && k == values_at(entries, {"intrinsics"});
  if (k.size() != 9 && !kalibr) {
    throw std::invalid_argument(
        "has no camera_matrix of nine numbers; give a calibration of OpenCV, ROS or Kalibr");
  }
  Camera camera = kalibr ? Camera{k[0], k[1], k[2], k[3]}
                         : Camera::from_matrix(Eigen::Matrix3d::Map(k.data()).transpose());
  const Values lens = values_at(entries, {"distortioncoefficients", "distortioncoeffs",
                                          "distcoeffs", "distcoeff", "distortion", "dist", "d"});
  set_lens(camera, lens, choice);
  // To misread or ignore a lens would give a wrong pose without a word.
  if (lens.size() == 4 && choice == LensChoice::automatic && could_be_fisheye(camera)) {
    throw std::invalid_argument(
        "its four coefficients could be a fisheye's; set lens to fisheye or rectilinear, or add "
        "distortion_model: equidistant or plumb_bob");
  }
  for (const auto& [group, key, text] : entries) {
    const bool listed = number_list(text).value_or(Values()).size() > 1;
    if (lens.empty() && (key == "k1" || (listed && (group + key).find("dist") != key.npos))) {
      throw std::invalid_argument(
          fmt::format("'{}' looks like a lens; list it under distortion_coefficients", key));
    }
  }
  return camera;
}

std::optional<Size> size_in(const std::vector<Entry>& entries) {
  // A bare `width` counts only beside the matrix or in a group for it: boards have one too.
  const auto matrix = std::ranges::find_if(
      entries, [](const Entry& entry) { return is_among(entry.key, kMatrixKeys); });
  const Names groups = {"", matrix->group, "image", "imagesize", "resolution", "cameraresolution"};
  Values sides;
  for (const std::string side : {"width", "height"}) {
    Values found = values_at(entries, {"image" + side});
    if (found.empty()) found = values_at(entries, {side}, groups);
    // ROS gives a region of 0 x 0 for the whole picture.
    const Values region = values_at(entries, {side}, {"roi"});
    if (!region.empty() && region[0] != 0 && region != found) {
      throw std::invalid_argument("has a roi; set it to 0, and give the matrix for your photos");
    }
    sides.insert(sides.end(), found.begin(), found.end());
  }
  if (sides.empty()) sides = values_at(entries, {"resolution", "cameraresolution", "imagesize"});
  const auto is_side = [](double side) { return side >= 1 && side < 1e9; };
  if (sides.size() != 2 || !std::ranges::all_of(sides, is_side)) return {};
  return Size{static_cast<int>(sides[0]), static_cast<int>(sides[1])};
}

}  // namespace

Camera Calibration::at_size(std::optional<Size> wanted) const {
  if (!size || !wanted || size == wanted) return camera;
  if (!same_shape(*size, *wanted, /*tolerance=*/0.01)) {
    throw FileError(source,
                    fmt::format("is for pictures of {} x {}, but the upright photo is {} x {}; "
                                "give a calibration of that shape",
                                size->width, size->height, wanted->width, wanted->height));
  }
  Camera scaled = Camera::from_matrix(resizing(*size, *wanted) * camera.matrix());
  scaled.distortion = camera.distortion;
  scaled.lens = camera.lens;
  return scaled;
}

Calibration parse_calibration(std::string_view text, const Path& source, LensChoice lens) {
  try {
    auto entries =
        number_list(text) ? std::vector<Entry>{{"", "", std::string(text)}} : parse_document(text);
    if (entries.size() == 1 && number_list(entries[0].text)) entries[0].key = "k";
    return {camera_in(entries, lens), size_in(entries), source};
  } catch (const std::invalid_argument& error) {
    throw FileError(source, error.what());
  }
}

Calibration read_calibration(const Path& path, LensChoice lens) {
  return parse_calibration(read_file(path, 16 << 20), path, lens);
}

Calibration calibration_from(std::string_view numbers_or_path, LensChoice lens) {
  std::error_code absent;
  if (!number_list(numbers_or_path) || std::filesystem::exists(numbers_or_path, absent)) {
    return read_calibration(numbers_or_path, lens);
  }
  const Values numbers = *number_list(numbers_or_path);
  // Two or three more could as well be decimal commas.
  if (numbers.size() != 4 && numbers.size() < 8) {
    throw std::invalid_argument(fmt::format(
        "the camera '{}' has {} numbers; give fx,fy,cx,cy in pixels, with decimal points, and "
        "optionally k1,k2,p1,p2,k3",
        numbers_or_path, numbers.size()));
  }
  Camera camera{numbers[0], numbers[1], numbers[2], numbers[3]};
  set_lens(camera, std::span(numbers).subspan(4), lens);
  return {camera};
}

Camera camera_of(const Photo& photo) {
  const std::optional<double> focal = photo.focal_length();
  const double cx = (photo.size().width - 1) / 2.0;
  const double cy = (photo.size().height - 1) / 2.0;
  if (!focal) {
    throw FileError(
        photo.name(),
        fmt::format("its EXIF tags give no focal length; give the camera as fx,fy,cx,cy "
                    "in pixels (the photo's centre is {},{}), or as an OpenCV calibration file",
                    cx, cy));
  }
  return {*focal, *focal, cx, cy};
}

}  // namespace tiepoint
