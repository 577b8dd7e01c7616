#include "tiepoint/io/cloud/records.h"

#include <algorithm>
#include <bit>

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
    for (int axis = 0; axis < 3; ++axis) {
      points(point, axis) = load<T>(record + offsets[axis], cursor.encoding);
    }
  }
  return true;
}

}  // namespace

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

}  // namespace tiepoint::records
