#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tiepoint/core/points.h"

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

/// Whether the file starts as a PLY or PCD file does.
bool is_cloud_file(const std::filesystem::path& path);

/// Reads PLY or PCD, told by content, or else a table with the columns x, y, z or with no header.
/// Throws `FileError`.
Cloud read_cloud(const std::filesystem::path& path);

/// Throws `FileError` unless the extension is .ply, .pcd, .xyz, .txt or .csv.
void check_cloud_extension(const std::filesystem::path& path);

/// Writes atomically, in the format that the extension names. No coordinate is rounded: they are
/// stored as floats only if all are floats exactly.
void write_cloud(const std::filesystem::path& path, const PointsView<3>& points,
                 const PointAttributes& attributes = {});

}  // namespace tiepoint
