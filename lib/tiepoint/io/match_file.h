#pragma once

#include <string>
#include <vector>

#include "tiepoint/geometry/points.h"
#include "tiepoint/io/table.h"

namespace tiepoint {

struct MatchFile {
  /// One match to a row of the table. A row with an empty or unreadable cell holds NaN.
  Matches matches;
  /// Sentences that name those rows by line.
  std::vector<std::string> warnings;
};

/// Reads a table with the columns x1, y1, x2, y2 and optionally quality, or with no header and four
/// or five columns in that order. The path "-" is standard input. Throws `FileError`.
MatchFile read_matches(const Path& path, const TableOptions& options = {});

/// Writes x1,y1,x2,y2 and, if known, quality, in digits that read back exactly.
void write_matches(const Path& path, const Matches& matches);

}  // namespace tiepoint
