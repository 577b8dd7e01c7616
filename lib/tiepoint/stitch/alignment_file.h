#pragma once

#include <string>

#include "tiepoint/io/file.h"
#include "tiepoint/stitch/alignment.h"

// The format is described in docs/alignment-file.md. Every version of it stays readable: a change
// of meaning needs a new version number, and the reader keeps the old ones.

namespace tiepoint {

/// JSON whose numbers read back exactly, in the lowest version that can hold them.
std::string alignment_to_json(const Alignment& alignment);

/// Throws `std::invalid_argument`, naming the key that is wrong.
Alignment alignment_from_json(std::string_view text);

void write_alignment(const Path& path, const Alignment& alignment);

/// Throws `FileError`.
Alignment read_alignment(const Path& path);

}  // namespace tiepoint
