#include "tiepoint/stitch/alignment_file.h"

#include <fmt/format.h>

#include <Eigen/LU>
#include <nlohmann/json.hpp>
#include <numbers>
#include <set>

#include "tiepoint/core/require.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kFormat = "tiepoint-alignment";
constexpr int kVersion = 2;
constexpr std::size_t kMostBytes = 256 << 20;
constexpr int kLargestSide = 2'000'000'000;
constexpr double kLargestDistortion = 0.9;

Json json_of(const Eigen::Matrix3d& m) {
  return {{m(0, 0), m(0, 1), m(0, 2)}, {m(1, 0), m(1, 1), m(1, 2)}, {m(2, 0), m(2, 1), m(2, 2)}};
}

Json json_of(const Canvas& canvas) {
  return {{"projection", name(canvas.projection)},
          {"sideways", canvas.sideways},
          {"wraps", canvas.wraps},
          {"size", {canvas.size.width, canvas.size.height}},
          {"origin", {canvas.origin.x(), canvas.origin.y()}},
          {"resolution", canvas.resolution},
          {"surface_from_scene", json_of(canvas.surface_from_scene)}};
}

Json json_of(const Mesh& mesh) {
  if (mesh.offsets.empty()) return nullptr;
  const std::span numbers(mesh.offsets[0].data(), 2 * mesh.offsets.size());
  return {{"columns", mesh.columns}, {"rows", mesh.rows}, {"offsets", numbers}};
}

/// Whether a focal length and one distortion say all there is to say of a photo's camera.
bool fits_version_1(const Placement& photo) {
  return std::abs(photo.distortion()) <= kLargestDistortion &&
         photo.camera ==
             centred_camera(photo.size, photo.camera.fx, Lens::division, photo.distortion());
}

Json json_of(const Placement& photo) {
  Json json = {{"file", photo.name},
               {"index", photo.index},
               {"size", {photo.size.width, photo.size.height}},
               {"scene_from_photo", json_of(photo.scene_from_photo)}};
  const Camera& camera = photo.camera;
  if (fits_version_1(photo)) {
    json["focal_length"] = camera.fx;
    json["distortion"] = photo.distortion();
  } else {
    json["camera"] = {
        {"lens", name(camera.lens)},
        {"matrix", json_of(camera.matrix())},
        {"distortion", std::span(camera.distortion).first(coefficient_count(camera.lens))}};
  }
  json["mesh"] = json_of(photo.mesh);
  return json;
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

  /// Any value but `auto`.
  template <NamedEnum T>
  T choice() const {
    const auto all = names(T());
    const auto first = all.begin() + (all[0] == "auto" ? 1 : 0);
    const auto found = std::find(first, all.end(), text());
    require(found != all.end(), fmt::to_string(fmt::join(first, all.end(), " or ")));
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

Camera read_camera(const Value& value) {
  const Eigen::Matrix3d k = value["matrix"].matrix(false);
  Camera camera{k(0, 0), k(1, 1), k(0, 2), k(1, 2), k(0, 1), {}, value["lens"].choice<Lens>()};
  value["matrix"].require(camera.matrix() == k && std::min(camera.fx, camera.fy) >= 1e-6,
                          "a camera matrix");
  std::ranges::transform(value["distortion"].list(coefficient_count(camera.lens)),
                         camera.distortion.begin(),
                         [](const Value& term) { return term.number(); });
  return camera;
}

Alignment read_root(const Value& root, int version) {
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
    photo.camera =
        version >= 2 && value.has("camera")
            ? read_camera(value["camera"])
            : centred_camera(photo.size, value["focal_length"].number(1e-6), Lens::division,
                             value["distortion"].number(-kLargestDistortion, kLargestDistortion));
    if (value.has("mesh")) photo.mesh = read_mesh(value["mesh"]);
  }
  return alignment;
}

}  // namespace

std::string alignment_to_json(const Alignment& alignment) {
  Json photos = Json::array();
  for (const Placement& photo : alignment.photos) photos.push_back(json_of(photo));
  const Json json = {{"format", kFormat},
                     {"version", std::ranges::all_of(alignment.photos, fits_version_1) ? 1 : 2},
                     {"motion", name(alignment.motion)},
                     {"canvas", json_of(alignment.canvas)},
                     {"output", json_of(alignment.output)},
                     {"photos", photos},
                     {"unplaced", alignment.unplaced}};
  // Bytes of a file name that are not UTF-8 become U+FFFD.
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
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
  detail::require(root.has("format") && json["format"] == kFormat,
                  "not a saved alignment; make one with stitch --save-alignment");
  const int version = root["version"].whole(1, 1'000'000);
  detail::require(version <= kVersion,
                  "the alignment has version {}, and this Tiepoint reads up to {}; use a newer one",
                  version, kVersion);
  return read_root(root, version);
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
