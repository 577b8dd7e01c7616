#include "tiepoint/io/cell.h"

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

namespace tiepoint {
namespace {

using Text = std::string_view;
using GlibText = std::unique_ptr<char, decltype(&g_free)>;

constexpr auto kSpaceSigns = std::to_array<Text>({" ", "\t", "\u00a0", "\u202f", "\u2009"});
constexpr auto kMinusSigns = std::to_array<Text>({"-", "\u2212", "\u2013"});
constexpr auto kGroupSigns =
    std::to_array<Text>({" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"});
constexpr auto kCurrencySigns = std::to_array<Text>(
    {"$",  "€",  "£",  "¥",  "￥", "₹",  "₽", "₩",   "₺",   "₴",   "₪",   "₫",   "US$",
     "R$", "A$", "C$", "zł", "Kč", "kr", "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "PLN"});

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool drop_prefix(Text& text, const auto& signs) {
  if (text.empty() || is_digit(text.front())) return false;
  const auto sign = std::ranges::find_if(signs, [&](Text s) { return text.starts_with(s); });
  if (sign != signs.end()) text.remove_prefix(sign->size());
  return sign != signs.end();
}

bool drop_suffix(Text& text, const auto& signs) {
  if (text.empty() || is_digit(text.back())) return false;
  const auto sign = std::ranges::find_if(signs, [&](Text s) { return text.ends_with(s); });
  if (sign != signs.end()) text.remove_suffix(sign->size());
  return sign != signs.end();
}

void drop_spaces(Text& text) {
  while (drop_prefix(text, kSpaceSigns) || drop_suffix(text, kSpaceSigns)) {
  }
}

/// Where the quote that opens at `start` closes. A quote that does not close at the end of a cell
/// is ordinary text, so that a stray one cannot swallow the rows after it.
std::optional<std::size_t> closing_quote(Text text, std::size_t start, char separator) {
  if (start >= text.size() || text[start] != '"') return {};
  std::size_t close = text.find('"', start + 1);
  while (close != Text::npos && text.substr(close).starts_with("\"\"")) {
    close = text.find('"', close + 2);
  }
  if (close == Text::npos) return {};
  std::size_t next = close + 1;
  while (next < text.size() && text[next] != separator && is_blank(text[next])) ++next;
  const bool ends_cell = next == text.size() || text[next] == separator || text[next] == '\r' ||
                         text[next] == '\n' || (separator == kSpaces && next > close + 1);
  return ends_cell ? std::optional(close) : std::nullopt;
}

/// The cell at `at`, which moves to the separator or line end after it.
Text next_cell(Text text, std::size_t& at, char separator) {
  const auto ends_cell = [&](char c) {
    return c == separator || c == '\n' || (separator == kSpaces && c == '\t');
  };
  while (at < text.size() && is_blank(text[at]) && (separator != '\t' || text[at] != '\t')) ++at;
  const std::size_t start = at;
  const auto close = closing_quote(text, start, separator);
  if (close) at = *close;
  while (at < text.size() && !ends_cell(text[at])) ++at;
  return trim(close ? text.substr(start + 1, *close - start - 1) : text.substr(start, at - start));
}

/// Takes the unsigned number at the start of `text`.
std::optional<double> take_number(Text& text, char decimal_mark) {
  const std::array<Text, 1> other_mark = {decimal_mark == '.' ? "," : "."};
  fmt::memory_buffer number;
  const auto take_digits = [&] {
    int count = 0;
    while (count < std::ssize(text) && is_digit(text[count])) number.push_back(text[count++]);
    text.remove_prefix(count);
    return count;
  };
  const bool leading_zero = text.starts_with('0');
  int group = take_digits();
  // Groups have three digits; in India, all but the last have two.
  for (bool first = true; group > 0; first = false) {
    Text rest = text;
    const bool grouped = (drop_prefix(rest, other_mark) || drop_prefix(rest, kGroupSigns)) &&
                         !rest.empty() && is_digit(rest.front());
    if (!grouped) {
      if (!first && group != 3) return {};
      break;
    }
    if (leading_zero || group > 3 || (!first && group < 2)) return {};
    text = rest;
    group = take_digits();
  }
  if (text.starts_with(decimal_mark)) {
    text.remove_prefix(1);
    number.push_back('.');
    take_digits();
  }
  if (text.starts_with('e') || text.starts_with('E')) {
    const std::size_t digits = text.size() > 1 && (text[1] == '-' || text[1] == '+') ? 2 : 1;
    if (digits < text.size() && is_digit(text[digits])) {
      number.append(text.substr(0, digits));
      text.remove_prefix(digits);
      take_digits();
    }
  }
  return plain_number<double>({number.data(), number.size()});
}

/// Dates, times, ranges and codes such as "12-14" or "3B12" go on with digits; units do not.
bool is_unit(Text text) {
  constexpr std::size_t kLongest = 12;
  if (text.ends_with('2') || text.ends_with('3')) text.remove_suffix(1);
  return !text.empty() && text.size() <= kLongest && std::ranges::none_of(text, is_digit) &&
         (g_ascii_isalpha(text[0]) || text[0] == '%' || static_cast<unsigned char>(text[0]) > 127);
}

GlibText valid_utf8(Text text) {
  return {g_utf8_make_valid(text.empty() ? "" : text.data(), static_cast<gssize>(text.size())),
          g_free};
}

}  // namespace

Text trim(Text text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

void split_cells(Text line, char separator, std::vector<Text>& cells) {
  cells.clear();
  if (separator == kSpaces) line = trim(line);
  for (std::size_t at = 0; at <= line.size(); ++at) cells.push_back(next_cell(line, at, separator));
}

std::size_t line_length(Text text, char separator) {
  const Text line = text.substr(0, text.find('\n'));
  if (line.find('"') == Text::npos) return line.size();
  for (std::size_t at = 0;; ++at) {
    next_cell(text, at, separator);
    if (at == text.size() || text[at] == '\n') return at;
  }
}

std::optional<Quantity> read_quantity(Text cell, char decimal_mark) {
  if (const auto plain = decimal_mark == '.' ? plain_number<double>(cell) : std::nullopt) {
    return std::isfinite(*plain) ? std::optional(Quantity{*plain}) : std::nullopt;
  }

  int minus_signs = 0;
  const auto drop_currency = [&] {
    drop_spaces(cell);
    if (drop_prefix(cell, kCurrencySigns) || drop_suffix(cell, kCurrencySigns)) drop_spaces(cell);
  };
  drop_currency();
  if (cell.size() > 2 && cell.front() == '(' && cell.back() == ')') {
    cell = cell.substr(1, cell.size() - 2);
    ++minus_signs;
  }
  if (cell.starts_with('+')) {
    cell.remove_prefix(1);
  } else if (drop_prefix(cell, kMinusSigns)) {
    ++minus_signs;
  }
  if (drop_suffix(cell, kMinusSigns)) ++minus_signs;
  drop_currency();

  const std::optional<double> value = take_number(cell, decimal_mark);
  drop_spaces(cell);
  if (!value || minus_signs > 1 || !(cell.empty() || is_unit(cell))) return {};
  return Quantity{minus_signs == 1 ? -*value : *value, cell};
}

bool is_missing(Text cell) {
  constexpr auto kWords = std::to_array<Text>({"", "na", "nan", "null", "none", "inf"});
  return cell.size() <= 5 && std::ranges::count(kWords, folded(cell)) > 0;
}

std::string folded(Text text) {
  const GlibText lower(g_utf8_casefold(valid_utf8(text).get(), -1), g_free);
  const GlibText normal(g_utf8_normalize(lower.get(), -1, G_NORMALIZE_NFKC), g_free);
  std::string result = normal.get();
  std::erase_if(result, [](char c) { return g_ascii_ispunct(c) || g_ascii_isspace(c); });
  return result;
}

std::string printable(Text text, std::size_t longest) {
  std::string result = valid_utf8(text.substr(0, longest)).get();
  std::ranges::replace_if(
      result, [](char c) { return g_ascii_iscntrl(c); }, ' ');
  return text.size() > longest ? result + "..." : result;
}

}  // namespace tiepoint
