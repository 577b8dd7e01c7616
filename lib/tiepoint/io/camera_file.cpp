#include "tiepoint/io/camera_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <vector>

#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

using Keys = std::initializer_list<std::string_view>;

/// A word of the file, in lower case without underscores, and the numbers that follow it.
struct Entry {
  std::string key;
  std::vector<double> numbers = {};
};

/// Takes the next word or number from `text`, passing punctuation, comments and closing tags.
std::string_view next_word(std::string_view& text) {
  const auto in_word = [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '.' || c == '+' || c == '-';
  };
  while (!text.empty() && !in_word(text[0])) {
    const std::size_t last = text.starts_with('#')      ? text.find_first_of("\r\n")
                             : text.starts_with("<!--") ? text.find("-->")
                             : text.starts_with("</")   ? text.find('>')
                                                        : 0;
    text.remove_prefix(last == text.npos ? text.size() : last + 1);
  }
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, in_word));
  text.remove_prefix(word.size());
  return word;
}

/// YAML, XML and JSON differ only in punctuation here. cv::FileStorage is not used because a
/// damaged file can crash or hang it, and it refuses the YAML that ROS and PyYAML write.
std::vector<Entry> entries_in(std::string_view text) {
  std::vector<Entry> entries(1);
  for (std::string_view word; !(word = next_word(text)).empty();) {
    if (const std::optional<double> number = plain_number<double>(word)) {
      entries.back().numbers.push_back(*number);
    } else if (word == "rows" || word == "cols" || word == "dt") {
      next_word(text);
    } else if (word != "-" && word != "data" && word != "type_id" && word != "opencv-matrix") {
      Entry& entry = entries.emplace_back();
      for (const unsigned char c : word) {
        if (c != '_') entry.key += static_cast<char>(std::tolower(c));
      }
    }
  }
  return entries;
}

bool is_among(const Entry& entry, Keys keys) { return std::ranges::count(keys, entry.key) > 0; }

std::vector<double> numbers_at(const std::vector<Entry>& entries, Keys keys) {
  std::vector<double> numbers;
  for (const Entry& entry : entries) {
    if (entry.numbers.empty() || !is_among(entry, keys)) continue;
    if (!numbers.empty() && numbers != entry.numbers) {
      throw std::invalid_argument(
          fmt::format("has two values for '{}'; keep each camera in a file of its own", entry.key));
    }
    numbers = entry.numbers;
  }
  return numbers;
}

void set_lens(Camera& camera, std::span<const double> coefficients, LensChoice choice) {
  if (choice == LensChoice::fisheye) camera.lens = Lens::fisheye;
  if (std::ranges::count(std::array{0, 4, 5, 8, 12, 14}, std::ssize(coefficients)) == 0) {
    throw std::invalid_argument(fmt::format(
        "the lens has {} coefficients; give 4, 5 or 8, in the order k1, k2, p1, p2, k3, k4, k5, k6",
        coefficients.size()));
  }
  while (!coefficients.empty() && coefficients.back() == 0) {
    coefficients = coefficients.first(coefficients.size() - 1);
  }
  if (coefficients.size() > camera.distortion.size()) {
    throw std::invalid_argument(
        "the lens has thin-prism or tilt terms; calibrate with at most k1, k2, p1, p2, k3, k4, k5, "
        "k6");
  }
  std::ranges::copy(coefficients, camera.distortion.begin());
  camera.validate();
}

Calibration calibration_in(const std::vector<Entry>& entries, LensChoice choice) {
  const std::vector<double> matrix =
      entries.size() == 1 ? entries[0].numbers
                          : numbers_at(entries, {"cameramatrix", "k", "mtx", "intrinsics"});
  if (matrix.size() != 9) {
    throw std::invalid_argument(
        "has no camera_matrix of nine numbers; give an OpenCV calibration, in UTF-8");
  }
  Calibration calibration{Camera::from_matrix(Eigen::Matrix3d::Map(matrix.data()).transpose())};
  const std::vector<double> lens = numbers_at(
      entries, {"distortioncoefficients", "distcoeffs", "distcoeff", "distortion", "dist", "d"});
  set_lens(calibration.camera, lens, choice);
  // To misread or ignore a lens would give a wrong pose without a word.
  for (const Entry& entry : entries) {
    if (is_among(entry, {"equidistant", "fisheye"}) ||
        (entry.key == "fisheyemodel" && entry.numbers == std::vector{1.0})) {
      throw std::invalid_argument("fisheye lenses are not supported; undistort the photos first");
    }
    if (lens.empty() &&
        (entry.key.find("dist") != entry.key.npos ? entry.numbers.size() > 1 : entry.key == "k1")) {
      throw std::invalid_argument(
          fmt::format("'{}' looks like a lens; list it under distortion_coefficients", entry.key));
    }
  }

  const std::vector<double> width = numbers_at(entries, {"imagewidth", "width"});
  const std::vector<double> height = numbers_at(entries, {"imageheight", "height"});
  const auto is_side = [](const std::vector<double>& side) {
    return side.size() == 1 && side[0] >= 1 && side[0] < 1e9;
  };
  if (is_side(width) && is_side(height)) {
    calibration.size = Size{static_cast<int>(width[0]), static_cast<int>(height[0])};
  }
  return calibration;
}

}  // namespace

Camera Calibration::at_size(std::optional<Size> wanted) const {
  if (!size || !wanted || size == wanted) return camera;
  const double across = 1.0 * wanted->width / size->width;
  const double down = 1.0 * wanted->height / size->height;
  if (std::abs(across / down - 1) > 0.01) {
    throw FileError(source,
                    fmt::format("is for pictures of {} x {}, but the upright photo is {} x {}; "
                                "give a calibration of that shape",
                                size->width, size->height, wanted->width, wanted->height));
  }
  return {camera.fx * across,
          camera.fy * down,
          (camera.cx + 0.5) * across - 0.5,
          (camera.cy + 0.5) * down - 0.5,
          camera.skew * across,
          camera.distortion,
          camera.lens};
}

Calibration parse_calibration(std::string_view text, const Path& source, LensChoice lens) {
  try {
    Calibration calibration = calibration_in(entries_in(text), lens);
    calibration.source = source;
    return calibration;
  } catch (const std::invalid_argument& error) {
    throw FileError(source, error.what());
  }
}

Calibration read_calibration(const Path& path, LensChoice lens) {
  return parse_calibration(read_file(path, 16 << 20), path, lens);
}

Calibration calibration_from(std::string_view numbers_or_path, LensChoice lens) {
  const std::vector<Entry> entries = entries_in(numbers_or_path);
  const std::vector<double>& numbers = entries[0].numbers;
  std::error_code absent;
  if (entries.size() > 1 || std::filesystem::exists(numbers_or_path, absent)) {
    return read_calibration(numbers_or_path, lens);
  }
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
