#include "arguments.h"

#include <fmt/format.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <stdexcept>

namespace tiepoint::python {
namespace {

[[noreturn]] void wrong_type(std::string_view name, nb::handle value, std::string_view wanted) {
  throw nb::type_error(
      fmt::format("{} is {:.80}; give {}", name, nb::repr(value).c_str(), wanted).c_str());
}

template <class T>
T convert(std::string_view name, nb::handle value, std::string_view wanted) {
  T result;
  if (!nb::try_cast(value, result)) wrong_type(name, value, wanted);
  return result;
}

nb::object as_doubles(std::string_view name, nb::handle value) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  nb::object array;
  try {
    array = numpy.attr("asarray")(value);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw std::invalid_argument(
        fmt::format("{} has rows of unequal length; give a full array", name));
  }
  const nb::object kind = array.attr("dtype").attr("kind");
  if (nb::cast<std::string_view>(kind).find_first_of("biuf") == std::string_view::npos) {
    wrong_type(name, value, "an array of real numbers");
  }
  return numpy.attr("ascontiguousarray")(array, "float64");
}

std::optional<Size> to_size(std::string_view name, nb::handle value) {
  if (value.is_none()) return std::nullopt;
  constexpr std::string_view kWanted = "(width, height)";
  if (!nb::isinstance<nb::sequence>(value) || nb::len(value) != 2) wrong_type(name, value, kWanted);
  const auto side = [&](int index) {
    const double length = convert<double>(name, value[index], kWanted);
    if (!(std::abs(length) < 2e9)) wrong_type(name, value, kWanted);
    return static_cast<int>(std::ceil(length));
  };
  return Size{side(0), side(1)};
}

struct Assign {
  std::string_view name;
  nb::handle value;

  void operator()(bool* field) const { *field = convert<bool>(name, value, "True or False"); }
  void operator()(int* field) const { *field = convert<int>(name, value, "a whole number"); }
  void operator()(std::uint64_t* field) const {
    *field = convert<std::uint64_t>(name, value, "a whole number of 0 or more");
  }
  void operator()(double* field) const { *field = convert<double>(name, value, "a number"); }
  void operator()(std::optional<double>* field) const {
    *field = convert<double>(name, value, "a number");
  }
  void operator()(const Choice& field) const {
    field.set(name, convert<std::string_view>(name, value, "a string"));
  }
};

}  // namespace

Array::Array(std::string_view name, nb::handle value, int columns) {
  if (!nb::try_cast(value, array_, /*convert=*/false) || value.is_none()) {
    array_ = nb::cast<decltype(array_)>(as_doubles(name, value));
  }
  const std::size_t axes = array_.ndim();
  const bool tabular =
      axes == 1 || axes == 2 || (axes == 3 && (array_.shape(0) == 1 || array_.shape(1) == 1));
  if (tabular) {
    rows_ = static_cast<Eigen::Index>(array_.shape(0) * (axes == 3 ? array_.shape(1) : 1));
    columns_ = axes > 1 ? static_cast<Eigen::Index>(array_.shape(axes - 1)) : 1;
    if (axes == 1 && rows_ == 0) columns_ = std::max(1, columns);
  }
  if (!tabular || (columns != Eigen::Dynamic && columns_ != columns)) {
    throw std::invalid_argument(
        fmt::format("{} has shape ({}); give one row for each point, of shape (N, {})", name,
                    fmt::join(array_.shape_ptr(), array_.shape_ptr() + axes, ", "),
                    columns == Eigen::Dynamic ? "d" : std::to_string(columns)));
  }
}

Camera to_camera(std::string_view name, nb::handle matrix, nb::handle distortion, nb::handle lens) {
  const Array entries(name, matrix, Eigen::Dynamic);
  if (entries.values().size() != 9) {
    throw std::invalid_argument(
        fmt::format("{} has {} values; give a 3x3 camera matrix", name, entries.values().size()));
  }
  Camera camera = Camera::from_matrix(Points<3>::Map(entries.values().data(), 3, 3));
  if (!lens.is_none()) Assign{"lens", lens}(Choice(&camera.lens));
  if (distortion.is_none()) return camera;
  const Array given("distortion", distortion, Eigen::Dynamic);
  const std::size_t known = std::min(given.values().size(), camera.distortion.size());
  if (std::ranges::any_of(given.values().subspan(known), [](double k) { return k != 0; })) {
    throw std::invalid_argument(fmt::format(
        "the distortion for {} has thin-prism or tilt terms; undistort the points first", name));
  }
  std::ranges::copy(given.values().first(known), camera.distortion.begin());
  return camera;
}

std::optional<Facing> to_facing(nb::handle normal, nb::handle within) {
  if (normal.is_none()) {
    if (!within.is_none()) throw std::invalid_argument("within needs a direction; give normal too");
    return {};
  }
  const Array direction("normal", normal, 1);
  Facing facing{direction.points<Eigen::Dynamic>()};
  if (!within.is_none()) Assign{"within", within}(&facing.within);
  return facing;
}

CallArguments::CallArguments(const catalogue::Signature& signature, const nb::tuple& positional,
                             const nb::dict& keywords) {
  std::size_t used = 0;
  const auto next = [&](const char* name) {
    const nb::object keyword = take(keywords, name);
    return used++ < positional.size() ? nb::object(positional[used - 1]) : keyword;
  };
  for (int side = 0; side < 2 && signature.inputs[side].name != nullptr; ++side) {
    const catalogue::Input& input = signature.inputs[side];
    const Array& array = arrays_[side].emplace(input.name, next(input.name), input.columns);
    call_.arrays[side] = catalogue::Call::borrow(array.points<Eigen::Dynamic>());
    if (input.size == nullptr) continue;
    (side == 0 ? call_.hints.size_a : call_.hints.size_b) =
        to_size(input.size, take(keywords, input.size));
  }
  for (int side = 0; side < 2; ++side) {
    const catalogue::CameraNames& names = signature.inputs[side].camera;
    if (names.matrix == nullptr) continue;
    const nb::object matrix = next(names.matrix);
    const nb::object distortion = take(keywords, names.distortion);
    const nb::object lens = take(keywords, names.lens);
    if (matrix.is_none() && distortion.is_none() && lens.is_none()) continue;
    call_.cameras[side] = to_camera(names.matrix, matrix, distortion, lens);
  }
  if (positional.size() > used) {
    throw nb::type_error(
        fmt::format("{} takes {} positional arguments, not {}; give options by name",
                    signature.name, used, positional.size())
            .c_str());
  }
  if (signature.inputs[1].size != nullptr) {
    const nb::object quality = take(keywords, "quality");
    if (!quality.is_none()) call_.hints.quality = quality_.emplace("quality", quality, 1).values();
  }
  if (signature.faces) call_.facing = to_facing(take(keywords, "normal"), take(keywords, "within"));
}

nb::object take(const nb::dict& keywords, const char* name) {
  for (const auto& [key, value] : keywords) {  // For a few keys, quicker than making one to hash.
    if (PyUnicode_CompareWithASCIIString(key.ptr(), name) != 0) continue;
    nb::object taken = nb::borrow(value);
    nb::del(keywords[key]);
    return taken;
  }
  return nb::none();
}

void apply_keywords(const Settings& settings, const nb::dict& keywords) {
  for (const auto& [key, value] : keywords) {
    const auto name = nb::cast<std::string_view>(key);
    const auto setting = std::ranges::find(settings, name, &Setting::name);
    if (setting == settings.end()) {
      std::vector<std::string_view> known;
      for (const Setting& each : settings) known.push_back(each.name);
      throw nb::type_error(
          fmt::format("unknown option '{}'; the options are: {}", name, fmt::join(known, ", "))
              .c_str());
    }
    if (!value.is_none()) std::visit(Assign{name, value}, setting->field);
  }
}

}  // namespace tiepoint::python
