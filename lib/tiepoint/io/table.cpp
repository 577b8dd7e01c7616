#include "tiepoint/io/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

using Text = std::string_view;
using Cells = std::vector<Text>;

constexpr std::size_t kMostBytes = std::size_t{4} << 30;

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
      if (c >= cells.size() || layout_.is_shifted(cells)) continue;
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
  const int number = plain_number<int>(name).value_or(0);
  if (number >= 1 && number <= layout_.width) return number - 1;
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
    if (found.size() >= names.size() && found.size() <= names.size() + optional.size()) {
      return found;
    }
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

}  // namespace tiepoint
