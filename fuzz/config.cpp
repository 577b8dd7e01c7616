// Any config file must be applied, or give a `FileError`.
#include "../app/config.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "tiepoint/io/file.h"
#include "tiepoint/ransac/options.h"
#include "tiepoint/stitch/options.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tiepoint;
  static const int file = memfd_create("config", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  RansacOptions ransac;
  StitchOptions stitch;
  try {
    app::apply_config("/proc/self/fd/" + std::to_string(file), settings(ransac) + settings(stitch),
                      {});
  } catch (const FileError&) {
  }
  return 0;
}
