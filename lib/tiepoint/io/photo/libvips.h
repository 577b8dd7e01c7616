// libvips and the hundred libraries behind it take longer to load than most fits take to run. So it
// is not linked, but loaded with the first photo.
#pragma once

#include <vips/vips.h>

#include <memory>
#include <opencv2/core/mat.hpp>
#include <stdexcept>

/// The function vips_NAME.
#define LIBVIPS(NAME)                                                            \
  [] {                                                                           \
    static void* const address = ::tiepoint::libvips::address_of("vips_" #NAME); \
    return reinterpret_cast<decltype(&vips_##NAME)>(address);                    \
  }()

namespace tiepoint::libvips {

/// Loads and starts libvips, once. Throws `std::runtime_error` if it is not installed.
void* address_of(const char* function);

/// Loads the plug-in for HEIC and AVIF, if `defer_photo_plugins` left it out.
void load_heif();

/// The first complaint of libvips, which then forgets it.
struct Error : std::runtime_error {
  Error();
};

inline void check(int result) {
  if (result != 0) throw Error();
}

/// Takes over the reference to a new object.
template <class Object>
std::shared_ptr<Object> owned(Object* object) {
  if (object == nullptr) throw Error();
  return {object, g_object_unref};
}

using Image = std::shared_ptr<VipsImage>;

/// The image that an operation makes of `in`. The arguments are those after its output.
Image made_by(auto operation, const auto& in, auto... arguments) {
  VipsImage* out = nullptr;
  check(operation(in.get(), &out, arguments..., nullptr));
  return owned(out);
}

/// A tag's text; null if there is none.
const char* text_of(const Image& image, const char* tag);

/// `pixels`, which must be continuous and outlive the result.
Image borrow(const cv::Mat& pixels);

/// The pixels that a region of 8 or 16 bits now holds.
cv::Mat pixels_of(const VipsRegion& region);

VipsInterpretation interpretation(int colour_channels, int bits);

}  // namespace tiepoint::libvips
