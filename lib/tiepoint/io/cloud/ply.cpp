#include "tiepoint/io/cloud/records.h"

namespace tiepoint::records {
namespace {

Scalar ply_type(Text word, const Cursor& cursor) {
  constexpr auto kNames =
      std::to_array<Text>({"char", "uchar", "short", "ushort", "int", "uint", "float", "double"});
  constexpr auto kSizedNames = std::to_array<Text>(
      {"int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"});
  constexpr auto kTypes = std::to_array<Scalar>(
      {{'I', 1}, {'U', 1}, {'I', 2}, {'U', 2}, {'I', 4}, {'U', 4}, {'F', 4}, {'F', 8}});
  for (std::size_t i = 0; i < kTypes.size(); ++i) {
    if (word == kNames[i] || word == kSizedNames[i]) return kTypes[i];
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

}  // namespace tiepoint::records
