#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tiepoint {

/// As a separator, stands for any run of spaces and tabs.
inline constexpr char kSpaces = ' ';

/// Without the spaces and tabs at either end.
std::string_view trim(std::string_view text);

/// Replaces `cells` by those of `line`, trimmed and without their enclosing quotes.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

/// The length of the first line of `text`, which goes on past line ends inside a quoted cell.
std::size_t line_length(std::string_view text, char separator);

/// The whole of `text` as a number, in the form that programs write.
template <class Number>
std::optional<Number> plain_number(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(
      text.begin() + (text.starts_with('+') && !text.starts_with("+-")), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// A number as a spreadsheet shows it, and the unit after it, if any: "m²" in "1,250.5 m²".
struct Quantity {
  double value = 0;
  std::string_view unit = {};
};

/// Reads a finite number with the given decimal mark, past thousands separators and currency signs.
/// A negative one may have any kind of minus sign, a trailing minus, or brackets.
std::optional<Quantity> read_quantity(std::string_view cell, char decimal_mark);

/// Whether a cell is empty or says that its value is missing, as "n/a" and "NaN" do.
bool is_missing(std::string_view cell);

/// The text in a form that ignores letter case, spaces and punctuation, to compare names by.
std::string folded(std::string_view text);

/// At most `longest` bytes of a file's text, as valid UTF-8 without control characters.
std::string printable(std::string_view text, std::size_t longest);

/// The start of a file's text in quotes, to show in a message.
inline std::string excerpt(std::string_view text) { return '"' + printable(text, 40) + '"'; }

}  // namespace tiepoint
