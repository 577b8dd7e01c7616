// libFuzzer harness for the PLY and PCD readers. Seeds are in seeds/cloud.

#include <cstdint>

#include "tiepoint/io/cloud_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tiepoint;
  try {
    parse_cloud(std::string(data, data + size), "fuzz", {.threads = 1});
  } catch (const FileError&) {
  }
  return 0;
}
