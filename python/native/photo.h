#pragma once

#include "arguments.h"
#include "tiepoint/io/photo.h"

namespace tiepoint::python {

/// The path in a `str`, `bytes` or `os.PathLike`; none for anything else.
std::optional<Path> to_path(nb::handle value);

/// From a path, or from an array of shape (H, W) or (H, W, 1 to 4) and 8 or 16 bits. `mask` is
/// None, or likewise a path or an array. A packed NumPy array is borrowed, and must outlive the
/// result.
Photo to_photo(std::string_view name, nb::handle value, nb::handle mask = nb::none());

/// An array of shape (H, W) or (H, W, channels) that shares `pixels`.
nb::object to_array(const cv::Mat& pixels);

/// Text that may hold a file name, which need not be UTF-8.
nb::object to_text(const std::string& bytes);

}  // namespace tiepoint::python
