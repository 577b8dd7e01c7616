#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tiepoint/io/file.h"

namespace tiepoint {

/// A line of a table's text, without its line end.
struct TableLine {
  const char* start = nullptr;
  std::uint32_t size = 0;
  /// As an editor counts, from 1.
  std::uint32_t number = 0;

  std::string_view text() const { return {start, size}; }
};

/// Where the parts of a table lie in its text.
struct TableLayout {
  char separator = ',';
  /// Cells in a full row.
  int width = 0;
  /// The lines above the rows that could name the columns, the likeliest first.
  std::vector<TableLine> headers;
  /// Blank lines, comments and a closing total are not rows.
  std::vector<TableLine> rows;
  /// The number of the line that holds a closing total, or 0.
  std::uint32_t total_line = 0;

  std::vector<std::string_view> header_cells(const TableLine& header) const;

  /// Whether a separator too many, or a gap between spaces, has moved cells out of their columns.
  bool is_shifted(const std::vector<std::string_view>& cells) const;

  /// The cells of rows spread evenly over the table, enough to tell its conventions by.
  std::vector<std::vector<std::string_view>> sample() const;
};

/// Tells the separator, the header and the rows of `text`, which must outlive the result. Throws
/// `FileError`, naming `source`, if it holds no table of numbers.
TableLayout find_layout(std::string_view text, const Path& source);

}  // namespace tiepoint
