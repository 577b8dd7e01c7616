#include "photo.h"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>

namespace tiepoint::python {
namespace {

using Pixels = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

cv::Mat to_mat(std::string_view name, nb::handle value) {
  const nb::object packed = nb::module_::import_("numpy").attr("ascontiguousarray")(value);
  const nb::object type = packed.attr("dtype");
  const bool deep = type.equal(nb::str("uint16"));
  if (!deep && !type.equal(nb::str("uint8")) && !type.equal(nb::str("bool"))) {
    throw nb::type_error(
        fmt::format("{} is of type {} ({}); give a path, or an array of uint8 or uint16", name,
                    nb::inst_name(value).c_str(), nb::str(type).c_str())
            .c_str());
  }
  const auto array = nb::cast<Pixels>(packed);
  const std::size_t channels = array.ndim() == 3 ? array.shape(2) : 1;
  if (array.ndim() < 2 || array.ndim() > 3 || channels > 4 || array.size() == 0 ||
      array.size() / channels > kMostPhotoPixels) {
    throw std::invalid_argument(
        fmt::format("{} has shape ({}); give (height, width) or (height, width, channels), with up "
                    "to 4 channels and {} megapixels",
                    name, fmt::join(array.shape_ptr(), array.shape_ptr() + array.ndim(), ", "),
                    kMostPhotoPixels / 1'000'000));
  }
  const cv::Mat pixels(static_cast<int>(array.shape(0)), static_cast<int>(array.shape(1)),
                       CV_MAKETYPE(deep ? CV_16U : CV_8U, static_cast<int>(channels)),
                       const_cast<void*>(array.data()));
  if (type.equal(nb::str("bool"))) return pixels * 255;
  return packed.is(value) ? pixels : pixels.clone();
}

}  // namespace

std::optional<Path> to_path(nb::handle value) {
  Path path;
  return nb::try_cast(value, path) ? std::optional(path) : std::nullopt;
}

Photo to_photo(std::string_view name, nb::handle value, nb::handle mask) {
  const std::optional<Path> path = to_path(value);
  const Photo photo =
      path ? Photo::open(*path) : Photo::from_pixels(to_mat(name, value), std::string(name));
  return mask.is_none() ? photo
                        : photo.with_mask(to_photo(fmt::format("the mask of {}", name), mask));
}

nb::object to_array(const cv::Mat& pixels) {
  const auto* held = new cv::Mat(pixels.isContinuous() ? pixels : pixels.clone());
  const nb::capsule owner(held, [](void* mat) noexcept { delete static_cast<cv::Mat*>(mat); });
  const std::size_t shape[] = {static_cast<std::size_t>(held->rows),
                               static_cast<std::size_t>(held->cols),
                               static_cast<std::size_t>(held->channels())};
  return nb::cast(nb::ndarray<nb::numpy>(
      held->data, shape[2] == 1 ? 2 : 3, shape, owner, nullptr,
      held->depth() == CV_8U ? nb::dtype<std::uint8_t>() : nb::dtype<std::uint16_t>()));
}

nb::object to_text(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeFSDefault(bytes.c_str()));
}

}  // namespace tiepoint::python
