// Any tags, one to a line, must give no focal length or a usable one.
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "tiepoint/io/photo/source.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tiepoint;
  const cv::Mat pixels(20, 30, CV_8U);
  const libvips::Image image = libvips::borrow(pixels);
  std::istringstream lines(std::string(data, data + size));
  std::string text;
  for (const char* tag : {"exif-ifd2-FocalLength", "exif-ifd2-FocalLengthIn35mmFilm",
                          "exif-ifd2-FocalPlaneXResolution", "exif-ifd2-FocalPlaneResolutionUnit",
                          "exif-ifd2-PixelXDimension", "exif-ifd2-PixelYDimension",
                          "exif-ifd0-ImageWidth", "exif-ifd0-ImageLength"}) {
    if (std::getline(lines, text)) LIBVIPS(image_set_string)(image.get(), tag, text.c_str());
  }
  const double focal_length = exif_focal_length(image).value_or(1);
  if (!(focal_length > 0 && std::isfinite(focal_length))) std::abort();
  return 0;
}
