#include "tiepoint/io/cloud_formats.h"

#include <fmt/core.h>
#include <lzf.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <limits>
#include <map>

#include "tiepoint/core/huge_pages.h"
#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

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

template <class T>
T load(const char* bytes, Encoding encoding) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  if ((encoding == Encoding::big_endian) != (std::endian::native == std::endian::big)) {
    std::ranges::reverse(copy);
  }
  return std::bit_cast<T>(copy);
}

template <class Signed>
double load_integer(const char* bytes, char kind, Encoding encoding) {
  return kind == 'I' ? static_cast<double>(load<Signed>(bytes, encoding))
                     : static_cast<double>(load<std::make_unsigned_t<Signed>>(bytes, encoding));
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
    int value = -1;
    const char* const last = word.data() + word.size();
    if (std::from_chars(word.data(), last, value).ptr != last || value < 0) {
      fail_here(fmt::format("{} is not a count from 0 to 2147483647", excerpt(word)));
    }
    return value;
  }

  double value(Scalar type) {
    if (encoding == Encoding::ascii) return text_value();
    if (rest_.size() < type.size) fail_short();
    const char* const bytes = rest_.data();
    rest_.remove_prefix(type.size);
    if (type.kind == 'F') {
      return type.size == 4 ? load<float>(bytes, encoding) : load<double>(bytes, encoding);
    }
    if (type.size == 1) return load_integer<std::int8_t>(bytes, type.kind, encoding);
    if (type.size == 2) return load_integer<std::int16_t>(bytes, type.kind, encoding);
    if (type.size == 4) return load_integer<std::int32_t>(bytes, type.kind, encoding);
    return load_integer<std::int64_t>(bytes, type.kind, encoding);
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

/// What a field holds, in the order of `kRoleNames`.
enum Role { kX, kY, kZ, kRed, kGreen, kBlue, kRgb, kRgba, kOther };
constexpr auto kRoleNames =
    std::to_array<Text>({"x", "y", "z", "red", "green", "blue", "rgb", "rgba"});

std::uint8_t channel(double value, Scalar type) {
  const double scaled = type.kind == 'F' ? 255 * value + 0.5 : type.size > 1 ? value / 257 : value;
  return scaled > 0 ? static_cast<std::uint8_t>(std::min(scaled, 255.0)) : 0;
}

/// PCL keeps a colour in the bits of a float, and prints either that float or the integer.
Colour unpack(double value, Encoding encoding) {
  const bool integer =
      encoding != Encoding::ascii || (value >= 1 && value < 0x1p32 && value == std::floor(value));
  const auto bits = integer ? static_cast<std::uint32_t>(value)
                            : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return {static_cast<std::uint8_t>(bits >> 16), static_cast<std::uint8_t>(bits >> 8),
          static_cast<std::uint8_t>(bits)};
}

/// Copies the positions from binary records of one size whose x, y and z are all of type `T`.
/// Returns false for any others. The bytes are known to be there.
template <class T>
bool copy_positions(const Cursor& cursor, const Records& records, std::span<const int> roles,
                    Points<3>& points) {
  std::array<std::size_t, 3> offsets = {};
  std::size_t stride = 0;
  for (std::size_t f = 0; f < roles.size(); ++f) {
    const Field& field = records.fields[f];
    if (field.length_type) return false;
    if (roles[f] <= kZ) {
      if (field.type.kind != 'F' || field.type.size != sizeof(T)) return false;
      offsets[roles[f]] = stride;
    }
    stride += field.count * field.type.size;
  }
  const char* record = cursor.rest().data();
  for (Eigen::Index point = 0; point < points.rows(); ++point, record += stride) {
    for (int axis = 0; axis < 3; ++axis)
      points(point, axis) = load<T>(record + offsets[axis], cursor.encoding);
  }
  return true;
}

/// Reads points stored one after another or, if `by_field`, one field after another.
Cloud read_points(Cursor& cursor, Records records, bool by_field) {
  std::vector<int> roles;
  for (Field& field : records.fields) {
    const auto named = std::ranges::find(kRoleNames, folded(field.name)) - kRoleNames.begin();
    const bool packed = named == kRgb || named == kRgba;
    const bool usable = !field.length_type && field.count == 1 && (!packed || field.type.size == 4);
    roles.push_back(usable ? static_cast<int>(named) : kOther);
    if (usable && packed) field.type.kind = 'U';
  }
  const auto has = [&](Role role) { return std::ranges::count(roles, role) > 0; };
  if (!has(kX) || !has(kY) || !has(kZ)) cursor.fail("its points lack one of the fields x, y and z");
  cursor.expect(records);

  Cloud cloud{Points<3>(records.count, 3)};
  const bool coloured = has(kRed) || has(kGreen) || has(kBlue) || has(kRgb) || has(kRgba);
  cloud.colours.resize(coloured ? records.count : 0);
  prefer_huge_pages(cloud.points.data(), sizeof(double) * cloud.points.size());
  if (cursor.encoding != Encoding::ascii && !by_field && !coloured &&
      (copy_positions<float>(cursor, records, roles, cloud.points) ||
       copy_positions<double>(cursor, records, roles, cloud.points))) {
    return cloud;
  }
  const auto read = [&](std::size_t point, std::size_t f) {
    const double value = cursor.field(records.fields[f]);
    if (roles[f] <= kZ) {
      cloud.points(static_cast<Eigen::Index>(point), roles[f]) = value;
    } else if (roles[f] <= kBlue) {
      cloud.colours[point][roles[f] - kRed] = channel(value, records.fields[f].type);
    } else if (roles[f] != kOther) {
      cloud.colours[point] = unpack(value, cursor.encoding);
    }
  };
  if (by_field) {
    for (std::size_t f = 0; f < roles.size(); ++f) {
      for (std::size_t point = 0; point < records.count; ++point) read(point, f);
    }
    return cloud;
  }
  for (std::size_t point = 0; point < records.count; ++point) {
    for (std::size_t f = 0; f < roles.size(); ++f) read(point, f);
    cursor.end_record();
  }
  return cloud;
}

Scalar ply_type(Text word, const Cursor& cursor) {
  struct Named {
    Text old_name, new_name;
    Scalar type;
  };
  constexpr auto kTypes = std::to_array<Named>({{"char", "int8", {'I', 1}},
                                                {"uchar", "uint8", {'U', 1}},
                                                {"short", "int16", {'I', 2}},
                                                {"ushort", "uint16", {'U', 2}},
                                                {"int", "int32", {'I', 4}},
                                                {"uint", "uint32", {'U', 4}},
                                                {"float", "float32", {'F', 4}},
                                                {"double", "float64", {'F', 8}}});
  for (const Named& named : kTypes) {
    if (word == named.old_name || word == named.new_name) return named.type;
  }
  cursor.fail_here(fmt::format("{} is not a PLY type", excerpt(word)));
}

std::vector<Records> read_ply_header(Cursor& cursor) {
  constexpr auto kFormats =
      std::to_array<Text>({"ascii", "binary_little_endian", "binary_big_endian"});
  std::vector<Records> elements;
  cursor.line();
  for (Words words = cursor.line(); words[0] != "end_header"; words = cursor.line()) {
    const bool property = words[0] == "property" && !elements.empty();
    if (words[0] == "format" && words.size() == 3 && std::ranges::count(kFormats, words[1]) > 0) {
      cursor.encoding =
          static_cast<Encoding>(std::ranges::find(kFormats, words[1]) - kFormats.begin());
    } else if (words[0] == "element" && words.size() == 3) {
      elements.push_back({words[1], cursor.count(words[2])});
    } else if (property && words.size() == 3) {
      elements.back().fields.push_back({words[2], ply_type(words[1], cursor)});
    } else if (property && words.size() == 5 && words[1] == "list") {
      elements.back().fields.push_back(
          {words[4], ply_type(words[3], cursor), 1, ply_type(words[2], cursor)});
    } else if (words[0] != "comment" && words[0] != "obj_info" && !words[0].empty()) {
      cursor.fail_here(fmt::format("cannot read this {} line of the header", excerpt(words[0])));
    }
  }
  return elements;
}

Records pcd_records(std::map<Text, Words> header, const Cursor& cursor) {
  const Words& names = header["FIELDS"];
  if (header["COUNT"].empty()) header["COUNT"].assign(names.size(), "1");
  if (header["HEIGHT"].empty()) header["HEIGHT"] = {"1"};
  if (header["SIZE"].size() != names.size() || header["TYPE"].size() != names.size() ||
      header["COUNT"].size() != names.size() ||
      (header["POINTS"].empty() && header["WIDTH"].empty())) {
    cursor.fail("its header needs POINTS, and a SIZE, TYPE and COUNT for each of its FIELDS");
  }
  Records records;
  records.count = header["POINTS"].empty()
                      ? cursor.count(header["WIDTH"][0]) * cursor.count(header["HEIGHT"][0])
                      : cursor.count(header["POINTS"][0]);
  for (std::size_t f = 0; f < names.size(); ++f) {
    const Text kind = header["TYPE"][f];
    const std::size_t size = cursor.count(header["SIZE"][f]);
    const std::size_t count = cursor.count(header["COUNT"][f]);
    if (!std::has_single_bit(size) || size > 8 || count == 0 ||
        !(kind == "I" || kind == "U" || (kind == "F" && size >= 4))) {
      cursor.fail(fmt::format("field {} has no valid TYPE, SIZE and COUNT", excerpt(names[f])));
    }
    records.fields.push_back({names[f], {kind[0], size}, count});
  }
  return records;
}

std::string decompress(Cursor& cursor) {
  // Three bytes of LZF stand for at most 264.
  constexpr double kBestRatio = 88;
  const double packed = cursor.value({'U', 4});
  const double unpacked = cursor.value({'U', 4});
  if (packed > static_cast<double>(cursor.rest().size()) || unpacked > kBestRatio * packed) {
    cursor.fail_short();
  }
  std::string bytes(static_cast<std::size_t>(unpacked), '\0');
  if (!bytes.empty() && lzf_decompress(cursor.rest().data(), static_cast<unsigned>(packed),
                                       bytes.data(), bytes.size()) != bytes.size()) {
    cursor.fail("its compressed data are damaged; copy or export it again");
  }
  return bytes;
}

}  // namespace

Cloud parse_ply(Text bytes, const Path& source) {
  Cursor cursor(bytes, source);
  for (const Records& element : read_ply_header(cursor)) {
    if (element.name == "vertex") return read_points(cursor, element, false);
    cursor.expect(element);
    for (std::size_t i = 0; i < element.count && !element.fields.empty(); ++i) {
      for (const Field& field : element.fields) cursor.field(field);
    }
  }
  cursor.fail("has no vertex element, so no points");
}

Cloud parse_pcd(Text bytes, const Path& source) {
  Cursor cursor(bytes, source);
  std::map<Text, Words> header;
  while (header["DATA"].empty()) {
    const Words words = cursor.line();
    header[words[0]].assign(words.begin() + 1, words.end());
  }
  const Records records = pcd_records(header, cursor);
  const Text data = header["DATA"][0];
  if (data != "ascii") cursor.encoding = Encoding::little_endian;
  if (data == "ascii" || data == "binary") return read_points(cursor, records, false);
  if (data != "binary_compressed") {
    cursor.fail_here(
        fmt::format("DATA {} is not ascii, binary or binary_compressed", excerpt(data)));
  }
  const std::string fields = decompress(cursor);
  Cursor unpacked(fields, source);
  unpacked.encoding = Encoding::little_endian;
  return read_points(unpacked, records, true);
}

}  // namespace tiepoint
