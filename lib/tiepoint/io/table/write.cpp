// Writing a table back, with more columns.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tiepoint/io/cell.h"
#include "tiepoint/io/table.h"

namespace tiepoint {
namespace {

using Cells = std::vector<std::string_view>;

constexpr int kRowsPerWrite = 1 << 12;

void append_cell(std::string& out, double value, char decimal_mark, char separator) {
  out += separator;
  if (std::isnan(value) && separator != kSpaces) return;
  std::array<char, 32> digits;
  char* const end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
  std::replace(digits.data(), end, '.', decimal_mark);
  const bool quoted = decimal_mark == separator && std::count(digits.data(), end, separator) > 0;
  if (quoted) out += '"';
  out.append(digits.data(), end);
  if (quoted) out += '"';
}

}  // namespace

void Table::write_with(const Path& path, std::span<const AddedColumn> added) const {
  for (const AddedColumn& column : added) {
    if (std::ssize(column.values) == rows()) continue;
    throw std::invalid_argument(fmt::format("{} has {} values; give one for each of the {} rows",
                                            column.name, column.values.size(), rows()));
  }
  const char separator = layout_.separator;
  const bool comma = options_.decimal == Decimal::automatic
                         ? usual_mark_ == ',' || (usual_mark_ == 0 && separator == ';')
                         : options_.decimal == Decimal::comma;
  OutputFile file(path);
  std::string out;
  const char* copied = text_->data();
  const auto copy_through = [&](const TableLine& line, std::size_t cells) {
    out.append(copied, line.start + line.size);
    copied = line.start + line.size;
    for (; cells < columns_.size() && separator != kSpaces; ++cells) out += separator;
  };

  if (has_header()) {
    const Cells header = layout_.header_cells(layout_.headers[0]);
    copy_through(layout_.headers[0], header.size());
    for (const AddedColumn& column : added) {
      std::string name = column.name;
      for (int copy = 2; std::ranges::count(header, name) > 0; ++copy) {
        name = fmt::format("{}_{}", column.name, copy);
      }
      out += separator + name;
    }
  }
  Cells cells;
  for (int row = 0; row < rows(); ++row) {
    split_cells(layout_.rows[row].text(), separator, cells);
    copy_through(layout_.rows[row], cells.size());
    for (const AddedColumn& column : added) {
      append_cell(out, column.values[row], comma ? ',' : '.', separator);
    }
    if (row % kRowsPerWrite == 0) {
      file.write(out);
      out.clear();
    }
  }
  out.append(copied, text_->data() + text_->size());
  file.write(out);
  file.commit();
}

}  // namespace tiepoint
