// Any bytes must give a valid camera or a `FileError`.
#include "tiepoint/io/camera_file.h"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    tiepoint::parse_calibration({reinterpret_cast<const char*>(bytes), size}, "fuzz")
        .camera.validate();
  } catch (const tiepoint::FileError&) {
  }
  return 0;
}
