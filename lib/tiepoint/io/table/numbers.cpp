// Reading the chosen columns of every row.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "tiepoint/core/huge_pages.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/io/cell.h"
#include "tiepoint/io/table.h"

namespace tiepoint {
namespace {

using Text = std::string_view;
using Cells = std::vector<Text>;

constexpr int kRowsPerTask = 1 << 12;

/// How to read one column of each row.
struct ColumnReader {
  std::size_t column;
  char decimal_mark;
  Text unit;

  Text cell(const Cells& cells) const { return column < cells.size() ? cells[column] : Text(); }

  std::optional<double> read(const Cells& cells) const {
    const auto quantity = read_quantity(cell(cells), decimal_mark);
    // Beside "50%", a bare 0.5 could mean either of two things.
    if (quantity && (quantity->unit == unit || (quantity->unit.empty() && unit != "%"))) {
      return quantity->value;
    }
    return {};
  }
};

/// Reads a line that holds nothing but `values.size()` finite numbers with decimal points. Most
/// large tables are like this, and need not be split into cells first.
bool read_plain_row(Text line, char separator, std::span<double> values) {
  const char* at = line.data();
  const char* const last = at + line.size();
  for (double& value : values) {
    if (&value != values.data() && (at == last || *at++ != separator)) return false;
    while (at != last && *at == ' ') ++at;
    const auto [end, error] = std::from_chars(at, last, value);
    if (error != std::errc() || !std::isfinite(value)) return false;
    at = end;
  }
  return at == last;
}

/// Says why the first few rows were skipped, and lists the lines of the next ones.
void describe_skipped(const Table& table, const TableLayout& layout,
                      std::span<const ColumnReader> readers, Numbers& numbers) {
  constexpr int kExplained = 10;
  constexpr int kListed = 200;
  const std::string source = table.source().string();
  std::vector<std::uint32_t> listed;
  int skipped = 0;
  Cells cells;
  for (int row = 0; row < table.rows(); ++row) {
    if (!std::isnan(numbers.values(row, 0))) continue;
    const TableLine& line = layout.rows[row];
    if (++skipped > kExplained) {
      if (skipped <= kListed) listed.push_back(line.number);
      continue;
    }
    split_cells(line.text(), layout.separator, cells);
    std::string problem = fmt::format("it has {} cells, not {}", cells.size(), layout.width);
    if (!layout.is_shifted(cells)) {
      const auto bad = std::ranges::find_if(readers, [&](const auto& r) { return !r.read(cells); });
      const std::string column = excerpt(table.name(static_cast<int>(bad->column)));
      problem = bad->cell(cells).empty()
                    ? fmt::format("{} is empty", column)
                    : fmt::format("{} holds {}, not a number", column, excerpt(bad->cell(cells)));
    }
    if (numbers.values.col(0).array().isNaN().all()) {
      throw FileError(table.source(),
                      fmt::format("no row can be used; on line {}, {}", line.number, problem));
    }
    numbers.warnings.push_back(
        fmt::format("{}: skipped line {}: {}", source, line.number, problem));
  }
  if (!listed.empty()) {
    numbers.warnings.push_back(fmt::format(
        "{}: skipped {} more with an empty or unreadable cell: line {}{}", source,
        skipped - kExplained, fmt::join(listed, ", "), skipped > kListed ? ", ..." : ""));
  }
  if (layout.total_line != 0) {
    numbers.warnings.push_back(
        fmt::format("{}: left out line {}, which is a total", source, layout.total_line));
  }
}

}  // namespace

Numbers Table::numbers(std::span<const int> columns) const {
  if (columns.empty()) throw std::invalid_argument("columns is empty; choose at least one");
  // Only a file of short rows under a wide header holds fewer bytes than cells.
  if (layout_.rows.size() * columns.size() > 4 * text_->size()) {
    throw FileError(source_, "most of its cells are missing; choose columns that the rows fill");
  }
  Numbers numbers;
  std::vector<ColumnReader> readers;
  for (const int c : columns) {
    const Column& column = columns_.at(c);
    readers.push_back(
        {static_cast<std::size_t>(c), decimal_mark(column, numbers.warnings), column.unit});
  }
  numbers.values.resize(rows(), std::ssize(columns));
  prefer_huge_pages(numbers.values.data(), sizeof(double) * numbers.values.size());
  const bool takes_plain = std::ranges::all_of(
      readers, [](const ColumnReader& r) { return r.decimal_mark == '.' && r.unit != "%"; });
  parallel_for(rows() / kRowsPerTask + 1, options_.threads, [&](int task) {
    Cells cells;
    std::vector<double> plain(layout_.width);
    const int first = task * kRowsPerTask;
    for (int row = first; row < first + std::min(kRowsPerTask, rows() - first); ++row) {
      const Text line = layout_.rows[row].text();
      if (takes_plain && read_plain_row(line, layout_.separator, plain)) {
        for (int c = 0; c < std::ssize(columns); ++c) numbers.values(row, c) = plain[columns[c]];
        continue;
      }
      split_cells(line, layout_.separator, cells);
      bool readable = !layout_.is_shifted(cells);
      for (int c = 0; readable && c < std::ssize(readers); ++c) {
        const std::optional<double> value = readers[c].read(cells);
        readable = value.has_value();
        numbers.values(row, c) = value.value_or(0);
      }
      if (!readable) numbers.values.row(row).fill(std::numeric_limits<double>::quiet_NaN());
    }
  });
  describe_skipped(*this, layout_, readers, numbers);
  return numbers;
}

}  // namespace tiepoint
