#include "tiepoint/io/table/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <span>
#include <utility>

#include "tiepoint/core/huge_pages.h"
#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

using Text = std::string_view;
using Cells = std::vector<Text>;

constexpr std::size_t kLongestLine = 1 << 20;
constexpr std::size_t kMostColumns = 10'000;

bool is_number(Text cell) { return read_quantity(cell, '.') || read_quantity(cell, ','); }

bool is_comment(Text line) { return line.starts_with("# ") || line.starts_with("//"); }

/// Stops at `most`. Jumping from one line end to the next is quicker than `std::count`.
std::size_t count_lines(Text text, std::size_t most) {
  std::size_t count = 1;
  for (auto at = text.find('\n'); at != Text::npos && count < most; at = text.find('\n', at + 1)) {
    ++count;
  }
  return count;
}

/// The first `most` lines that hold more than separators.
std::vector<TableLine> split_lines(Text text, char separator, std::size_t most,
                                   const Path& source) {
  std::vector<TableLine> lines;
  lines.reserve(count_lines(text, most));
  prefer_huge_pages(lines.data(), sizeof(TableLine) * lines.capacity());
  const auto is_filler = [&](char c) {
    return c == separator || c == ' ' || c == '\t' || c == '"';
  };
  const bool has_quotes = text.find('"') != Text::npos;
  for (std::uint32_t number = 1; !text.empty() && lines.size() < most; ++number) {
    Text line = text.substr(0, has_quotes ? line_length(text, separator) : text.find('\n'));
    if (line.size() > kLongestLine) {
      throw FileError(source, fmt::format("line {} is over 1 MB long; is this a table?", number));
    }
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!std::ranges::all_of(line, is_filler)) {
      lines.push_back({line.data(), static_cast<std::uint32_t>(line.size()), number});
    }
    if (has_quotes) number += std::ranges::count(line, '\n');
  }
  return lines;
}

std::vector<Cells> sample_of(std::span<const TableLine> lines, char separator) {
  constexpr std::size_t kRows = 500;
  constexpr std::size_t kCells = 100'000;
  std::vector<Cells> sample;
  std::size_t cells = 0;
  const std::size_t count = std::min(lines.size(), kRows);
  for (std::size_t i = 0; i < count && cells < kCells; ++i) {
    const Text line = lines[i * lines.size() / count].text();
    if (is_comment(line)) continue;
    split_cells(line, separator, sample.emplace_back());
    cells += sample.back().size();
  }
  return sample;
}

/// The commonest number of cells among the lines that hold a number; 0 if none does.
std::size_t usual_width(const std::vector<Cells>& sample) {
  std::map<std::size_t, int> votes = {{0, 0}};
  for (const Cells& cells : sample) {
    if (std::ranges::any_of(cells, is_number)) ++votes[cells.size()];
  }
  return std::max_element(votes.rbegin(), votes.rend(),
                          [](auto a, auto b) { return a.second < b.second; })
      ->first;
}

/// Prefers a separator that leaves nothing but numbers. Next to that the order decides, since
/// commas and spaces also occur inside cells, and tabs and semicolons seldom do.
char find_separator(Text text, const Path& source) {
  constexpr std::size_t kLines = 200;
  text = text.substr(0, 4 * kLongestLine);
  char best = ',';
  std::pair<int, int> best_rank = {0, 0};
  for (const char separator : {'\t', ';', '|', ',', kSpaces}) {
    const auto sample = sample_of(split_lines(text, separator, kLines, source), separator);
    const std::size_t width = usual_width(sample);
    if (width < 2) continue;
    int with_digits = 0, with_numbers = 0, only_numbers = 0, full = 0;
    for (const Cells& cells : sample) {
      const auto has_digit = [](Text cell) {
        return cell.find_first_of("0123456789") != cell.npos;
      };
      const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, is_number));
      with_digits += std::ranges::any_of(cells, has_digit);
      with_numbers += cells.size() > 1 && numbers > 0;
      only_numbers += cells.size() == width && numbers == width;
      full += cells.size() == width;
    }
    const std::pair rank = 2 * only_numbers > with_digits   ? std::pair(3, full)
                           : 2 * with_numbers > with_digits ? std::pair(2, 0)
                                                            : std::pair(1, 0);
    // Spaces inside a cell that a real separator ends, as in "50 m;7", can pass for separators.
    if (rank > best_rank && (separator != kSpaces || best_rank.first != 2 || rank.first == 3)) {
      best = separator;
      best_rank = rank;
    }
  }
  return best;
}

/// The columns in which numbers outnumber words.
std::vector<std::size_t> number_columns(const std::vector<Cells>& sample, std::size_t width) {
  std::vector<int> lead(width);
  for (const Cells& cells : sample) {
    if (cells.size() != width || std::ranges::none_of(cells, is_number)) continue;
    for (std::size_t c = 0; c < width; ++c) {
      if (!cells[c].empty()) lead[c] += is_number(cells[c]) ? 1 : -1;
    }
  }
  std::vector<std::size_t> columns;
  for (std::size_t c = 0; c < width; ++c) {
    if (lead[c] > 0) columns.push_back(c);
  }
  return columns;
}

template <class Test>
std::size_t count_in(const Cells& cells, std::span<const std::size_t> columns, Test test) {
  return std::ranges::count_if(columns, [&](auto c) { return c < cells.size() && test(cells[c]); });
}

/// Moves what lies above the data out of the rows, and keeps the lines that could be the header.
void find_header(TableLayout& layout, std::span<const std::size_t> columns, const Path& source) {
  const auto is_name = [](Text cell) { return !is_number(cell) && !is_missing(cell); };
  const auto is_unit = [](Text cell) { return cell.starts_with('(') || cell.starts_with('['); };
  const auto width = static_cast<std::size_t>(layout.width);
  std::vector<std::pair<std::size_t, TableLine>> candidates;
  std::size_t first_row = 0;
  for (std::size_t i = 0; i < layout.rows.size(); ++i) {
    const TableLine& line = layout.rows[i];
    const Cells cells = layout.header_cells(line);
    const std::size_t numbers = count_in(cells, columns, is_number);
    if (2 * numbers > columns.size() && !is_comment(line.text())) break;
    const std::size_t named = count_in(cells, columns, is_name);
    if (numbers == 0 && cells.size() >= 2 && 2 * named >= columns.size() &&
        (layout.separator != kSpaces || cells.size() == width)) {
      candidates.emplace_back(named - count_in(cells, columns, is_unit), line);
      first_row = i + 1;
    } else if (first_row == i && candidates.empty() && (numbers == 0 || cells.size() < width)) {
      first_row = i + 1;
    }
  }
  layout.rows.erase(layout.rows.begin(), layout.rows.begin() + first_row);
  std::ranges::reverse(candidates);
  std::ranges::stable_sort(candidates, std::greater(), [](const auto& c) { return c.first; });
  for (const auto& [named, line] : candidates) layout.headers.push_back(line);
  if (layout.headers.empty()) return;

  const std::size_t names = layout.header_cells(layout.headers[0]).size();
  if (names <= columns.back()) {
    throw FileError(source, fmt::format("the header on line {} has {} names, but the rows have {} "
                                        "cells; name every column, and quote numbers with commas",
                                        layout.headers[0].number, names, width));
  }
  layout.width = static_cast<int>(std::max(width, names));
}

bool is_total(const Cells& cells) {
  return std::ranges::any_of(cells, [](Text cell) {
    const std::string word = folded(cell);
    return word == "total" || word == "totals" || word == "grandtotal" || word == "sum";
  });
}

}  // namespace

Cells TableLayout::header_cells(const TableLine& header) const {
  Text line = header.text();
  if (is_comment(line)) line.remove_prefix(2);
  Cells cells;
  split_cells(line, separator, cells);
  return cells;
}

bool TableLayout::is_shifted(const Cells& cells) const {
  if (std::ssize(cells) <= width) return separator == kSpaces && std::ssize(cells) < width;
  return std::any_of(cells.begin() + width, cells.end(), [](Text c) { return !c.empty(); });
}

std::vector<Cells> TableLayout::sample() const { return sample_of(rows, separator); }

TableLayout find_layout(Text text, const Path& source) {
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  if (text.substr(0, 16).find('\0') != Text::npos || text.starts_with("\xff\xfe")) {
    throw FileError(source, "is a binary file or UTF-16 text; save the table as CSV in UTF-8");
  }
  TableLayout layout;
  layout.separator = find_separator(text, source);
  layout.rows =
      split_lines(text, layout.separator, std::numeric_limits<std::size_t>::max(), source);
  if (layout.rows.empty()) throw FileError(source, "is empty");

  const auto sample = layout.sample();
  const std::size_t width = usual_width(sample);
  if (width > kMostColumns) {
    throw FileError(source, fmt::format("has {} columns; the limit is {}", width, kMostColumns));
  }
  const auto columns = number_columns(sample, width);
  if (columns.empty()) {
    throw FileError(source,
                    "has no rows of numbers; give a table whose cells are separated by commas, "
                    "semicolons, tabs or spaces");
  }
  layout.width = static_cast<int>(width);
  find_header(layout, columns, source);
  std::erase_if(layout.rows, [](const TableLine& row) { return is_comment(row.text()); });
  if (layout.rows.size() > 1 && is_total(layout.header_cells(layout.rows.back()))) {
    layout.total_line = layout.rows.back().number;
    layout.rows.pop_back();
  }
  return layout;
}

}  // namespace tiepoint
