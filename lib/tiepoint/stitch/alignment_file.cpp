#include "tiepoint/stitch/alignment_file.h"

#include <fmt/format.h>

#include <Eigen/LU>
#include <nlohmann/json.hpp>
#include <numbers>
#include <set>

#include "tiepoint/stitch/stitch.h"

namespace tiepoint {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "tiepoint-alignment";
constexpr int kVersion = 1;
constexpr std::size_t kMostBytes = 256 << 20;
constexpr int kLargestSide = 2'000'000'000;

/// Bytes of a file name that are not UTF-8 become U+FFFD.
std::string quoted_text(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string rows_of(Eigen::Matrix3d m) {
  m.array() += 0.0;  // JSON has no negative zero.
  return fmt::format("[[{}], [{}], [{}]]", fmt::join(m.row(0), ", "), fmt::join(m.row(1), ", "),
                     fmt::join(m.row(2), ", "));
}

std::string text_of(const Canvas& canvas) {
  return fmt::format(R"({{
    "projection": "{}", "sideways": {}, "wraps": {},
    "size": [{}, {}], "origin": [{}], "resolution": {},
    "surface_from_scene": {}
  }})",
                     name(canvas.projection), canvas.sideways, canvas.wraps, canvas.size.width,
                     canvas.size.height, fmt::join(canvas.origin, ", "), canvas.resolution,
                     rows_of(canvas.surface_from_scene));
}

std::string text_of(const Mesh& mesh) {
  if (mesh.offsets.empty()) return "null";
  const std::span numbers(mesh.offsets[0].data(), 2 * mesh.offsets.size());
  return fmt::format(R"({{"columns": {}, "rows": {}, "offsets": [{}]}})", mesh.columns, mesh.rows,
                     fmt::join(numbers, ", "));
}

std::string text_of(const Placement& photo) {
  return fmt::format(R"({{
    "file": {}, "index": {}, "size": [{}, {}],
    "focal_length": {}, "distortion": {},
    "scene_from_photo": {},
    "mesh": {}
  }})",
                     quoted_text(photo.name), photo.index, photo.size.width, photo.size.height,
                     photo.focal_length, photo.distortion, rows_of(photo.scene_from_photo),
                     text_of(photo.mesh));
}

/// A JSON value that knows its place, for messages.
class Value {
 public:
  Value(const Json& json, std::string place) : json_(json), place_(std::move(place)) {}

  void require(bool holds, std::string_view what) const {
    if (!holds) throw std::invalid_argument(fmt::format("{} must be {}", place_, what));
  }

  bool has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }

  Value operator[](const char* key) const {
    const std::string place = place_.empty() ? key : place_ + "." + key;
    if (!has(key)) throw std::invalid_argument(place + " is missing");
    return {json_[key], place};
  }

  std::vector<Value> list(std::optional<std::size_t> count = {}) const {
    require(json_.is_array() && json_.size() == count.value_or(json_.size()),
            count ? fmt::format("a list of {}", *count) : "a list");
    std::vector<Value> items;
    for (const Json& item : json_) {
      items.emplace_back(item, fmt::format("{}[{}]", place_, items.size()));
    }
    return items;
  }

  double number(double low = -1e12, double high = 1e12) const {
    if (!(json_.is_number() && json_ >= low && json_ <= high)) {
      require(false, fmt::format("a number from {:g} to {:g}", low, high));
    }
    return json_;
  }

  int whole(int low, int high) const {
    const double value = number(low, high);
    require(value == std::floor(value), "a whole number");
    return static_cast<int>(value);
  }

  bool flag() const {
    require(json_.is_boolean(), "true or false");
    return json_;
  }

  std::string text() const {
    require(json_.is_string(), "text");
    return json_;
  }

  /// Any value but the first, which is `automatic`.
  template <NamedEnum T>
  T choice() const {
    const auto all = names(T());
    const auto found = std::find(all.begin() + 1, all.end(), text());
    require(found != all.end(), fmt::to_string(fmt::join(all.begin() + 1, all.end(), " or ")));
    return static_cast<T>(found - all.begin());
  }

  Size size() const {
    const std::vector<Value> sides = list(2);
    return {sides[0].whole(1, kLargestSide), sides[1].whole(1, kLargestSide)};
  }

  Eigen::Matrix3d matrix(bool rotation) const {
    Eigen::Matrix3d m;
    const std::vector<Value> rows = list(3);
    for (int row = 0; row < 3; ++row) {
      const std::vector<Value> entries = rows[row].list(3);
      for (int column = 0; column < 3; ++column) m(row, column) = entries[column].number();
    }
    require(std::abs(m.determinant()) > 1e-9, "invertible");
    require(!rotation || (m.isUnitary(1e-4) && m.determinant() > 0), "a rotation");
    return m;
  }

 private:
  const Json& json_;
  std::string place_;
};

Canvas read_canvas(const Value& value) {
  Canvas canvas;
  canvas.projection = value["projection"].choice<Projection>();
  canvas.surface_from_scene = value["surface_from_scene"].matrix(true);
  canvas.sideways = value["sideways"].flag();
  canvas.resolution = value["resolution"].number(1e-6);
  const std::vector<Value> origin = value["origin"].list(2);
  canvas.origin << origin[0].number(), origin[1].number();
  canvas.size = value["size"].size();
  canvas.wraps = value["wraps"].flag();
  const bool ring = canvas.projection != Projection::plane && !canvas.sideways &&
                    std::abs(2 * std::numbers::pi * canvas.resolution - canvas.size.width) < 0.5;
  value["wraps"].require(ring || !canvas.wraps, "false unless the width is one full turn");
  return canvas;
}

Mesh read_mesh(const Value& value) {
  constexpr int kMostNodes = 256;
  Mesh mesh{value["columns"].whole(2, kMostNodes), value["rows"].whole(2, kMostNodes)};
  const std::vector<Value> numbers = value["offsets"].list(2 * mesh.columns * mesh.rows);
  for (std::size_t k = 0; k < numbers.size(); k += 2) {
    mesh.offsets.emplace_back(numbers[k].number(), numbers[k + 1].number());
  }
  return mesh;
}

Alignment read_version_1(const Value& root) {
  Alignment alignment;
  alignment.motion = root["motion"].choice<CameraMotion>();
  alignment.canvas = read_canvas(root["canvas"]);
  alignment.output = read_canvas(root["output"]);
  for (const Value& name : root["unplaced"].list()) alignment.unplaced.push_back(name.text());
  const std::vector<Value> photos = root["photos"].list();
  const std::size_t given = photos.size() + alignment.unplaced.size();
  root["photos"].require(!photos.empty() && given <= kMostStitchedPhotos,
                         fmt::format("a list of 1 to {} photos", kMostStitchedPhotos));
  std::set<int> indices;
  for (const Value& value : photos) {
    Placement& photo = alignment.photos.emplace_back();
    photo.name = value["file"].text();
    photo.index = value["index"].whole(0, static_cast<int>(given) - 1);
    value["index"].require(indices.insert(photo.index).second, "different for each photo");
    photo.size = value["size"].size();
    photo.scene_from_photo =
        value["scene_from_photo"].matrix(alignment.motion == CameraMotion::turning);
    photo.focal_length = value["focal_length"].number(1e-6);
    photo.distortion = value["distortion"].number(-0.9, 0.9);
    if (value.has("mesh")) photo.mesh = read_mesh(value["mesh"]);
  }
  return alignment;
}

}  // namespace

std::string alignment_to_json(const Alignment& alignment) {
  std::vector<std::string> photos;
  for (const Placement& photo : alignment.photos) photos.push_back(text_of(photo));
  std::vector<std::string> unplaced;
  for (const std::string& name : alignment.unplaced) unplaced.push_back(quoted_text(name));
  return fmt::format(R"({{
  "format": "{}",
  "version": {},
  "motion": "{}",
  "canvas": {},
  "output": {},
  "photos": [{}],
  "unplaced": [{}]
}}
)",
                     kFormat, kVersion, name(alignment.motion), text_of(alignment.canvas),
                     text_of(alignment.output), fmt::join(photos, ", "), fmt::join(unplaced, ", "));
}

Alignment alignment_from_json(std::string_view text) {
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.NAME] what and where"
    throw std::invalid_argument(fmt::format("not JSON:{}", message.substr(message.find(']') + 1)));
  }
  const Value root(json, "");
  if (!root.has("format") || json["format"] != kFormat) {
    throw std::invalid_argument("not a saved alignment; make one with stitch --save-alignment");
  }
  const int version = root["version"].whole(1, 1'000'000);
  if (version > kVersion) {
    throw std::invalid_argument(fmt::format(
        "the alignment has version {}, and this Tiepoint reads up to {}; use a newer one", version,
        kVersion));
  }
  return read_version_1(root);
}

void write_alignment(const Path& path, const Alignment& alignment) {
  write_file(path, alignment_to_json(alignment));
}

Alignment read_alignment(const Path& path) {
  try {
    return alignment_from_json(read_file(path, kMostBytes));
  } catch (const std::invalid_argument& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace tiepoint
