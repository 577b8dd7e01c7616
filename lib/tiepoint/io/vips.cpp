#include "tiepoint/io/vips.h"

#include <fmt/core.h>
#include <gmodule.h>

#include <cstdlib>

namespace tiepoint {

void defer_photo_plugins() { setenv("VIPSHOME", "/dev/null", 0); }

void start_vips() {
  static const bool started = [] {
    const auto ignore = [](const char*, GLogLevelFlags, const char*, void*) {};
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, ignore, nullptr);
    if (VIPS_INIT("tiepoint") != 0) return false;
    vips_cache_set_max(0);  // It would keep decoded photos alive.
    return true;
  }();
  if (!started) throw std::runtime_error("libvips did not start: " + complaint(vips::VError()));
}

void start_heif() {
  start_vips();
  [[maybe_unused]] static const bool loaded = [] {
    const std::string plugin = fmt::format("{}/vips-modules-{}.{}/vips-heif.so",
                                           TIEPOINT_VIPS_LIBDIR, vips_version(0), vips_version(1));
    return vips_type_find("VipsOperation", "heifload") != 0 ||
           g_module_open(plugin.c_str(), G_MODULE_BIND_LAZY) != nullptr;
  }();
}

std::string complaint(const vips::VError& error) {
  const std::string all = error.what();
  vips_error_clear();
  return all.substr(0, all.find('\n'));
}

VipsInterpretation interpretation(int colour_channels, int bits) {
  if (colour_channels == 1) return bits == 8 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_GREY16;
  return bits == 8 ? VIPS_INTERPRETATION_sRGB : VIPS_INTERPRETATION_RGB16;
}

vips::VImage borrow(const cv::Mat& pixels) {
  start_vips();
  const int bits = pixels.depth() == CV_8U ? 8 : 16;
  return vips::VImage::new_from_memory(pixels.data, pixels.total() * pixels.elemSize(), pixels.cols,
                                       pixels.rows, pixels.channels(),
                                       bits == 8 ? VIPS_FORMAT_UCHAR : VIPS_FORMAT_USHORT)
      .copy(vips::VImage::option()->set("interpretation",
                                        interpretation(pixels.channels() < 3 ? 1 : 3, bits)));
}

}  // namespace tiepoint
