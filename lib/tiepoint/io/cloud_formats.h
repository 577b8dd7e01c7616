#pragma once

#include <string_view>

#include "tiepoint/io/cloud_file.h"

namespace tiepoint {

/// Both throw `FileError`, naming `source`, and allocate only what the bytes can fill.
Cloud parse_ply(std::string_view bytes, const Path& source);
Cloud parse_pcd(std::string_view bytes, const Path& source);

}  // namespace tiepoint
