#include "tiepoint/io/table.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "tiepoint/core/huge_pages.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

using Text = std::string_view;
using Cells = std::vector<Text>;

constexpr std::size_t kMostBytes = std::size_t{4} << 30;
constexpr int kRowsPerTask = 1 << 12;

/// Classic Mac OS ended lines with a bare carriage return, and Excel for Mac still can.
std::string with_line_feeds(std::string&& text) {
  for (std::size_t at = text.find('\r'); at != Text::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return std::move(text);
}

std::string without_doubled_quotes(Text cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); i += cell.substr(i).starts_with("\"\"") ? 2 : 1) {
    text += cell[i];
  }
  return text;
}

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

/// Whether a separator too many, or a gap between spaces, has moved cells out of their columns.
bool is_shifted(const Cells& cells, const TableLayout& layout) {
  const auto width = static_cast<std::size_t>(layout.width);
  if (cells.size() <= width) return layout.separator == kSpaces && cells.size() < width;
  return std::any_of(cells.begin() + layout.width, cells.end(), [](Text c) { return !c.empty(); });
}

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
    if (!is_shifted(cells, layout)) {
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

Settings settings(TableOptions& options) {
  return {
      {"decimal", &options.decimal, "The decimal mark of a table, where its cells do not tell"}};
}

std::string read_data_file(const Path& path) {
  return read_file(path == "-" ? "/dev/stdin" : path, kMostBytes);
}

Table::Table(std::string text, const Path& source, const TableOptions& options)
    : text_(std::make_unique<const std::string>(with_line_feeds(std::move(text)))),
      source_(source == "-" ? "standard input" : source),
      options_(options),
      layout_(find_layout(*text_, source_)),
      columns_(layout_.width) {
  const Cells header = has_header() ? layout_.header_cells(layout_.headers[0]) : Cells();
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    columns_[c].name = c < header.size() && !header[c].empty() ? without_doubled_quotes(header[c])
                                                               : fmt::format("column {}", c + 1);
  }
  survey_columns();
}

void Table::survey_columns() {
  const auto sample = layout_.sample();
  int columns_for_point = 0;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    Column& column = columns_[c];
    int filled = 0;
    int cells_for_point = 0;
    std::map<Text, int> units = {{Text(), 0}};
    for (const Cells& cells : sample) {
      if (c >= cells.size() || is_shifted(cells, layout_)) continue;
      const auto point = read_quantity(cells[c], '.');
      const auto comma = read_quantity(cells[c], ',');
      if (point && comma && point->value != comma->value) column.ambiguous = cells[c];
      cells_for_point += point.has_value() - comma.has_value();
      if (point || comma) ++units[point ? point->unit : comma->unit];
      filled += point || comma || !is_missing(cells[c]);
    }
    const auto [unit, count] =
        *std::ranges::max_element(units, {}, [](const auto& entry) { return entry.second; });
    column.unit = unit;
    column.numeric = 2 * (count + (unit.empty() ? 0 : units[Text()])) > filled;
    if (cells_for_point == 0 || !column.numeric) continue;
    column.decimal_mark = cells_for_point > 0 ? '.' : ',';
    columns_for_point += cells_for_point > 0 ? 1 : -1;
  }
  if (columns_for_point != 0) usual_mark_ = columns_for_point > 0 ? '.' : ',';
}

char Table::decimal_mark(const Column& column, std::vector<std::string>& warnings) const {
  if (options_.decimal != Decimal::automatic) return options_.decimal == Decimal::point ? '.' : ',';
  if (column.decimal_mark != 0) return column.decimal_mark;
  if (usual_mark_ != 0) return usual_mark_;
  const bool has_comma = column.ambiguous.find(',') != Text::npos;
  if (column.ambiguous.empty()) return layout_.separator == ';' ? ',' : '.';
  if (!has_comma && layout_.separator != ';') return '.';
  const std::string cell = fmt::format("{} in {}", excerpt(column.ambiguous), excerpt(column.name));
  if (layout_.separator != ',') {
    throw FileError(source_, fmt::format("cannot tell whether {} has a decimal mark or a thousands "
                                         "separator; set decimal to point or comma",
                                         cell));
  }
  warnings.push_back(fmt::format(
      "{}: took the comma of {} for a thousands separator; if not, set decimal to comma",
      source_.string(), cell));
  return '.';
}

std::optional<int> Table::find(Text name) const {
  using Form = std::string (*)(Text);
  const std::array<Form, 3> ever_looser = {
      without_doubled_quotes, folded,
      [](Text text) { return folded(text.substr(0, text.find_first_of("(["))); }};
  for (const Form form : ever_looser) {
    const std::string wanted = form == ever_looser[0] ? std::string(name) : folded(name);
    if (wanted.empty()) continue;
    for (const TableLine& header : layout_.headers) {
      const Cells cells = layout_.header_cells(header);
      std::vector<int> found;
      for (int c = 0; c < std::min(layout_.width, static_cast<int>(cells.size())); ++c) {
        if (form(cells[c]) == wanted) found.push_back(c + 1);
      }
      if (found.size() == 1) return found[0] - 1;
      if (found.empty()) continue;
      throw FileError(source_, fmt::format("columns {} are all called {}; give one's number",
                                           fmt::join(found, " and "), excerpt(name)));
    }
  }
  return {};
}

int Table::column(Text name) const {
  if (const auto found = find(name)) return *found;
  int number = 0;
  const char* const last = name.data() + name.size();
  if (std::from_chars(name.data(), last, number).ptr == last && number >= 1 &&
      number <= layout_.width) {
    return number - 1;
  }
  std::vector<int> all(columns_.size());
  std::iota(all.begin(), all.end(), 0);
  throw FileError(
      source_, fmt::format("has no column {}; give {}a number from 1 to {}", excerpt(name),
                           has_header() ? "one of " + listing(all) + ", or " : "", layout_.width));
}

std::vector<int> Table::columns(std::span<const Text> names, std::span<const Text> optional) const {
  const auto refuse = [&](const std::string& problem) {
    return FileError(
        source_,
        fmt::format("{}; give the columns {}{}{}", problem, fmt::join(names, ", "),
                    optional.empty() ? "" : " and optionally ", fmt::join(optional, ", ")));
  };
  std::vector<int> found;
  if (!has_header()) {
    found = numeric_columns();
    if (found.size() >= names.size() && found.size() <= names.size() + optional.size())
      return found;
    throw refuse(fmt::format("has {} columns of numbers", found.size()));
  }
  for (const Text name : names) {
    const std::optional<int> column = find(name);
    if (!column) throw refuse(fmt::format("has no column {}", name));
    found.push_back(*column);
  }
  for (const Text name : optional) {
    if (const std::optional<int> column = find(name)) found.push_back(*column);
  }
  return found;
}

std::vector<int> Table::numeric_columns() const {
  std::vector<int> numeric;
  for (int c = 0; c < layout_.width; ++c) {
    if (columns_[c].numeric) numeric.push_back(c);
  }
  return numeric;
}

std::string Table::listing(std::span<const int> columns) const {
  constexpr std::size_t kMost = 20;
  std::vector<std::string> shown;
  for (const int c : columns.first(std::min(kMost, columns.size()))) {
    shown.push_back(excerpt(name(c)));
  }
  return fmt::format("{}{}", fmt::join(shown, ", "), columns.size() > kMost ? ", ..." : "");
}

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
      bool readable = !is_shifted(cells, layout_);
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
    if (row % kRowsPerTask == 0) {
      file.write(out);
      out.clear();
    }
  }
  out.append(copied, text_->data() + text_->size());
  file.write(out);
  file.commit();
}

}  // namespace tiepoint
