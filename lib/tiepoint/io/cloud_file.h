#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/geometry/points.h"
#include "tiepoint/io/table.h"

namespace tiepoint {

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

struct Cloud {
  /// In the file's order. A missing reading is NaN.
  Points<3> points;
  /// One to a point, or none.
  std::vector<Colour> colours = {};
  /// Sentences that name the lines of a text file that could not be read.
  std::vector<std::string> warnings = {};
};

/// What may be written beside each point. Each list has one entry to a point, or none.
struct PointAttributes {
  std::span<const Colour> colours = {};
  std::span<const std::int32_t> labels = {};
};

/// Whether a file's bytes start as those of a PLY or PCD file do.
bool is_cloud_format(std::string_view bytes);

/// Reads PLY or PCD, told by content, or else a table with the columns x, y, z or with no header.
/// Throws `FileError`.
Cloud read_cloud(const Path& path, const TableOptions& options = {});

/// The same from a file's bytes. `source` names them in messages.
Cloud parse_cloud(std::string bytes, const Path& source, const TableOptions& options = {});

/// The columns of a table that hold positions: those called x, y and z, or else the first three.
std::vector<int> position_columns(const Table& table);

/// Throws `FileError` unless the extension is .ply, .pcd, .xyz, .txt or .csv.
void check_cloud_extension(const Path& path);

/// Writes atomically, in the format that the extension names. No coordinate is rounded: they are
/// stored as floats only if all are floats exactly.
void write_cloud(const Path& path, const PointsView<3>& points,
                 const PointAttributes& attributes = {});

}  // namespace tiepoint
