#include "tiepoint/io/photo/libvips.h"

#include <fmt/core.h>
#include <gmodule.h>

#include <cstdlib>

#include "tiepoint/io/photo.h"

namespace tiepoint {

void defer_photo_plugins() { setenv("VIPSHOME", "/dev/null", 0); }

namespace libvips {
namespace {

template <class Function = void>
Function* find(GModule* library, const char* name) {
  void* address = nullptr;
  if (library == nullptr || !g_module_symbol(library, name, &address)) {
    throw std::runtime_error(
        fmt::format("photos need libvips 8.14 or later; install it ({})", g_module_error()));
  }
  return reinterpret_cast<Function*>(address);
}

GModule* load(const std::string& file) {
  return g_module_open(fmt::format("{}/{}", TIEPOINT_VIPS_LIBDIR, file).c_str(),
                       GModuleFlags(G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL));
}

GModule* start() {
  const auto ignore = [](const char*, GLogLevelFlags, const char*, void*) {};
  g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, ignore, nullptr);
  GModule* const library = load("libvips.so.42");
  if (find<decltype(vips_init)>(library, "vips_init")("tiepoint") != 0) {
    throw std::runtime_error("libvips did not start; install it again");
  }
  // Its cache would keep decoded photos alive.
  find<decltype(vips_cache_set_max)>(library, "vips_cache_set_max")(0);
  return library;
}

std::string take_complaint() {
  const std::unique_ptr<char, decltype(&g_free)> all(LIBVIPS(error_buffer_copy)(), g_free);
  const std::string_view text = all.get();
  return std::string(text.substr(0, text.find('\n')));
}

}  // namespace

void* address_of(const char* function) {
  static GModule* const library = start();
  return find(library, function);
}

void load_heif() {
  [[maybe_unused]] static const bool loaded =
      LIBVIPS(type_find)("VipsOperation", "heifload") != 0 ||
      load(fmt::format("vips-modules-{}.{}/vips-heif.so", LIBVIPS(version)(0),
                       LIBVIPS(version)(1))) != nullptr;
}

Error::Error() : std::runtime_error(take_complaint()) {}

const char* text_of(const Image& image, const char* tag) {
  const char* text = nullptr;
  if (LIBVIPS(image_get_typeof)(image.get(), tag) != 0) {
    check(LIBVIPS(image_get_string)(image.get(), tag, &text));
  }
  return text;
}

Image borrow(const cv::Mat& pixels) {
  const auto [channels, bits, profile] = PixelFormat::of(pixels);
  const Image image = owned(LIBVIPS(image_new_from_memory)(
      pixels.data, pixels.total() * pixels.elemSize(), pixels.cols, pixels.rows, pixels.channels(),
      bits == 8 ? VIPS_FORMAT_UCHAR : VIPS_FORMAT_USHORT));
  return made_by(LIBVIPS(copy), image, "interpretation", interpretation(channels, bits));
}

cv::Mat pixels_of(const VipsRegion& region) {
  const int depth = region.im->BandFmt == VIPS_FORMAT_UCHAR ? CV_8U : CV_16U;
  return cv::Mat(region.valid.height, region.valid.width, CV_MAKETYPE(depth, region.im->Bands),
                 region.data, region.bpl);
}

VipsInterpretation interpretation(int colour_channels, int bits) {
  if (colour_channels == 1) return bits == 8 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_GREY16;
  return bits == 8 ? VIPS_INTERPRETATION_sRGB : VIPS_INTERPRETATION_RGB16;
}

}  // namespace libvips
}  // namespace tiepoint
