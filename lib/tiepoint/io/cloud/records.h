// What PLY and PCD files share: a header of words, then records of typed fields.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "tiepoint/io/cell.h"
#include "tiepoint/io/cloud_file.h"

namespace tiepoint::records {

using Text = std::string_view;
using Words = std::vector<Text>;

enum class Encoding { ascii, little_endian, big_endian };

/// A type in PCD's terms: 'F' for floats, 'I' for signed and 'U' for unsigned integers.
struct Scalar {
  char kind = 'F';
  std::size_t size = 4;
};

/// One property of each record: `count` values, or a list that starts with its own length.
struct Field {
  Text name;
  Scalar type;
  std::size_t count = 1;
  std::optional<Scalar> length_type = {};
};

struct Records {
  Text name;
  std::size_t count = 0;
  std::vector<Field> fields = {};
};

static_assert(std::endian::native == std::endian::little, "Binary values are copied as they lie");

/// The binary value at the start of `bytes`, which must hold it.
inline double decode(Text bytes, Scalar type, Encoding encoding) {
  std::uint64_t bits = 0;
  // A copy of fixed size is one instruction.
  bytes.size() >= 8 ? std::memcpy(&bits, bytes.data(), 8)
                    : std::memcpy(&bits, bytes.data(), bytes.size());
  const std::size_t spare = 64 - 8 * type.size;
  bits = encoding == Encoding::big_endian ? __builtin_bswap64(bits) : bits << spare;
  if (type.kind == 'I') return static_cast<double>(static_cast<std::int64_t>(bits) >> spare);
  if (type.kind == 'U') return static_cast<double>(bits >> spare);
  return type.size == 8 ? std::bit_cast<double>(bits)
                        : std::bit_cast<float>(static_cast<std::uint32_t>(bits >> 32));
}

/// Walks through a file: first the lines of its header, then the values of its body.
class Cursor {
 public:
  Cursor(Text bytes, const Path& source) : all_(bytes), rest_(bytes), source_(source) {}

  Encoding encoding = Encoding::ascii;

  Text rest() const { return rest_; }

  [[noreturn]] void fail(Text problem) const { throw FileError(source_, problem); }

  [[noreturn]] void fail_here(Text problem) const {
    const auto line = std::count(all_.data(), rest_.data() - (rest_.data() > all_.data()), '\n');
    fail(fmt::format("line {}: {}; export the cloud again", line + 1, problem));
  }

  [[noreturn]] void fail_short() const {
    fail("ends before all that its header promises; copy or export it again");
  }

  /// The words of the next line; at least one, which may be empty.
  Words line() {
    constexpr std::size_t kLongestHeader = 1 << 20;
    const std::size_t end = rest_.find('\n');
    if (end == Text::npos || all_.size() - rest_.size() + end > kLongestHeader) {
      fail("its header does not end; copy or export it again");
    }
    Words words;
    split_cells(rest_.substr(0, end - (end > 0 && rest_[end - 1] == '\r')), kSpaces, words);
    rest_.remove_prefix(end + 1);
    return words;
  }

  std::size_t count(Text word) const {
    const int value = plain_number<int>(word).value_or(-1);
    if (value < 0) {
      fail_here(fmt::format("{} is not a count from 0 to 2147483647", excerpt(word)));
    }
    return value;
  }

  double value(Scalar type) {
    if (encoding == Encoding::ascii) return text_value();
    if (rest_.size() < type.size) fail_short();
    return decode(std::exchange(rest_, rest_.substr(type.size)), type, encoding);
  }

  /// The first of a field's values; passes over the others.
  double field(const Field& field) {
    const double count = field.length_type ? value(*field.length_type) : field.count;
    if (!(count >= 0 && count <= static_cast<double>(rest_.size()))) fail_short();
    const double first = count >= 1 ? value(field.type) : 0;
    for (std::size_t i = 1; i < static_cast<std::size_t>(count); ++i) value(field.type);
    return first;
  }

  /// In text, a value too many or too few would shift every later one.
  void end_record() {
    if (encoding != Encoding::ascii) return;
    while (!rest_.empty() && is_space(rest_[0]) && rest_[0] != '\n') rest_.remove_prefix(1);
    if (!rest_.empty() && rest_[0] != '\n') fail_here("the values do not match the header");
  }

  /// Throws unless enough bytes are left for the records.
  void expect(const Records& records) const {
    double least = 0;
    for (const Field& field : records.fields) {
      const std::size_t size = field.length_type.value_or(field.type).size;
      least += static_cast<double>(field.count * (encoding == Encoding::ascii ? 2 : size));
    }
    const double slack = encoding == Encoding::ascii ? 1 : 0;
    if (least * static_cast<double>(records.count) > static_cast<double>(rest_.size()) + slack) {
      fail(
          fmt::format("its header promises {} records, more than the {} bytes after it can hold; "
                      "copy or export it again",
                      records.count, rest_.size()));
    }
  }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

  double text_value() {
    while (!rest_.empty() && (is_space(rest_[0]) || rest_[0] == '+')) rest_.remove_prefix(1);
    if (rest_.empty()) fail_short();
    double value = 0;
    const char* const last = rest_.data() + rest_.size();
    const auto [end, error] = std::from_chars(rest_.data(), last, value);
    if (error != std::errc() || (end != last && !is_space(*end))) {
      const Text word = rest_.substr(0, rest_.find_first_of(" \t\r\n"));
      rest_.remove_prefix(1);
      fail_here(fmt::format("{} is not a number", excerpt(word)));
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  Text all_;
  Text rest_;
  const Path& source_;
};

/// Reads points stored one after another or, if `by_field`, one field after another.
Cloud read_points(Cursor& cursor, Records records, bool by_field);

/// Both throw `FileError`, naming `source`, and allocate only what the bytes can fill.
Cloud parse_ply(Text bytes, const Path& source);
Cloud parse_pcd(Text bytes, const Path& source);

}  // namespace tiepoint::records
