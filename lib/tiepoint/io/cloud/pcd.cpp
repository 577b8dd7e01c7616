#include <lzf.h>

#include <map>

#include "tiepoint/io/cloud/records.h"

namespace tiepoint::records {
namespace {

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

}  // namespace tiepoint::records
