#include "tiepoint/io/cloud/records.h"

#include "tiepoint/core/huge_pages.h"

namespace tiepoint::records {
namespace {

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

}  // namespace

Cloud read_points(Cursor& cursor, Records records, bool by_field) {
  std::vector<int> roles;
  std::vector<std::size_t> offsets = {0};
  bool fixed_size = cursor.encoding != Encoding::ascii;
  for (Field& field : records.fields) {
    const auto named = std::ranges::find(kRoleNames, folded(field.name)) - kRoleNames.begin();
    const bool packed = named == kRgb || named == kRgba;
    const bool usable = !field.length_type && field.count == 1 && (!packed || field.type.size == 4);
    roles.push_back(usable ? static_cast<int>(named) : kOther);
    if (usable && packed) field.type.kind = 'U';
    offsets.push_back(offsets.back() + field.count * field.type.size);
    fixed_size &= !field.length_type;
  }
  const auto has = [&](Role role) { return std::ranges::count(roles, role) > 0; };
  if (!has(kX) || !has(kY) || !has(kZ)) cursor.fail("its points lack one of the fields x, y and z");
  cursor.expect(records);

  Cloud cloud{Points<3>(records.count, 3)};
  const bool coloured = has(kRed) || has(kGreen) || has(kBlue) || has(kRgb) || has(kRgba);
  cloud.colours.resize(coloured ? records.count : 0);
  prefer_huge_pages(cloud.points.data(), sizeof(double) * cloud.points.size());
  const auto store = [&](std::size_t point, std::size_t f, double value) {
    if (roles[f] <= kZ) {
      cloud.points(static_cast<Eigen::Index>(point), roles[f]) = value;
    } else if (roles[f] <= kBlue) {
      cloud.colours[point][roles[f] - kRed] = channel(value, records.fields[f].type);
    } else if (roles[f] != kOther) {
      cloud.colours[point] = unpack(value, cursor.encoding);
    }
  };
  if (!fixed_size) {
    for (std::size_t point = 0; point < records.count; ++point, cursor.end_record()) {
      for (std::size_t f = 0; f < roles.size(); ++f)
        store(point, f, cursor.field(records.fields[f]));
    }
    return cloud;
  }
  // One field at a time makes a tight loop, over few enough points to stay in the cache.
  constexpr std::size_t kBlock = 512;
  for (std::size_t first = 0; first < records.count; first += kBlock) {
    for (std::size_t f = 0; f < roles.size(); ++f) {
      if (roles[f] == kOther) continue;
      const Scalar type = records.fields[f].type;
      const Text bytes = cursor.rest().substr(by_field ? offsets[f] * records.count : offsets[f]);
      const std::size_t stride = by_field ? type.size : offsets.back();
      const std::size_t end = std::min(records.count, first + kBlock);
      const bool plain = roles[f] <= kZ && type.kind == 'F' && type.size == sizeof(float) &&
                         cursor.encoding == Encoding::little_endian;
      for (std::size_t point = first; point < end && plain; ++point) {
        float value = 0;
        std::memcpy(&value, &bytes[stride * point], sizeof(float));
        cloud.points(static_cast<Eigen::Index>(point), roles[f]) = value;
      }
      for (std::size_t point = first; point < end && !plain; ++point) {
        store(point, f, decode(bytes.substr(stride * point), type, cursor.encoding));
      }
    }
  }
  return cloud;
}

}  // namespace tiepoint::records
