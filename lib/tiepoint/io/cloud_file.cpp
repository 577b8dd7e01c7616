#include "tiepoint/io/cloud_file.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "tiepoint/io/cloud/records.h"

namespace tiepoint {
namespace {

bool is_ply(std::string_view bytes) {
  return bytes.starts_with("ply\n") || bytes.starts_with("ply\r");
}

bool is_pcd(std::string_view bytes) {
  while (bytes.starts_with('#')) {
    bytes.remove_prefix(std::min(bytes.size() - 1, bytes.find('\n')) + 1);
  }
  return bytes.starts_with("VERSION ") || bytes.starts_with("FIELDS ");
}

template <class T>
void append_bytes(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// The header and the records of a cloud in one of the formats.
struct CloudWriter {
  std::string format;
  const PointsView<3>& points;
  const PointAttributes& attributes;
  bool pcd = format == ".pcd";
  bool binary = pcd || format == ".ply";
  char separator = format == ".csv" ? ',' : ' ';
  bool coloured = !attributes.colours.empty();
  bool labelled = !attributes.labels.empty();
  bool floats = std::all_of(points.data(), points.data() + points.size(), [](double value) {
    return std::isnan(value) || static_cast<float>(value) == value;
  });

  std::string header() const {
    const auto extras = [&](std::string_view colour, std::string_view label) {
      return fmt::format("{}{}", coloured ? colour : "", labelled ? label : "");
    };
    if (format == ".ply") {
      return fmt::format(
          "ply\nformat binary_little_endian 1.0\nelement vertex {0}\n"
          "property {1} x\nproperty {1} y\nproperty {1} z\n{2}end_header\n",
          points.rows(), floats ? "float" : "double",
          extras("property uchar red\nproperty uchar green\nproperty uchar blue\n",
                 "property int label\n"));
    }
    if (pcd) {
      return fmt::format(
          "VERSION 0.7\nFIELDS x y z{1}\nSIZE {2} {2} {2}{3}\nTYPE F F F{4}\nCOUNT 1 1 1{5}\n"
          "WIDTH {0}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {0}\nDATA binary\n",
          points.rows(), extras(" rgb", " label"), floats ? 4 : 8, extras(" 4", " 4"),
          extras(" F", " U"), extras(" 1", " 1"));
    }
    return format == ".csv" ? fmt::format("x,y,z{}\n", extras(",red,green,blue", ",label")) : "";
  }

  void append_binary(std::string& out, Eigen::Index i) const {
    for (const double value : points.row(i)) {
      floats ? append_bytes(out, static_cast<float>(value)) : append_bytes(out, value);
    }
    if (coloured) {
      const auto [red, green, blue] = attributes.colours[i];
      pcd ? append_bytes(out, red << 16 | green << 8 | blue)
          : append_bytes(out, attributes.colours[i]);
    }
    if (labelled) append_bytes(out, attributes.labels[i]);
  }

  void append_text(std::string& out, Eigen::Index i) const {
    const auto append = [&](auto value) {
      fmt::format_to(std::back_inserter(out), FMT_COMPILE("{}"), value);
      out += separator;
    };
    for (const double value : points.row(i)) append(value);
    if (coloured) std::ranges::for_each(attributes.colours[i], append);
    if (labelled) append(attributes.labels[i]);
    out.back() = '\n';
  }
};

}  // namespace

bool is_cloud_format(std::string_view bytes) { return is_ply(bytes) || is_pcd(bytes); }

std::vector<int> position_columns(const Table& table) {
  const auto x = table.find("x"), y = table.find("y"), z = table.find("z");
  if (x && y && z) return {*x, *y, *z};
  std::vector<int> columns = table.numeric_columns();
  if (columns.size() < 3 || (columns.size() > 3 && table.has_header())) {
    throw FileError(table.source(),
                    fmt::format("has {} columns of numbers ({}); points need three, called x, y "
                                "and z if there are more",
                                columns.size(), table.listing(columns)));
  }
  columns.resize(3);
  return columns;
}

Cloud parse_cloud(std::string bytes, const Path& source, const TableOptions& options) {
  if (is_ply(bytes)) return records::parse_ply(bytes, source);
  if (is_pcd(bytes)) return records::parse_pcd(bytes, source);
  Numbers numbers = [&] {
    const Table table(std::move(bytes), source, options);
    return table.numbers(position_columns(table));
  }();
  return {numbers.values, {}, std::move(numbers.warnings)};
}

Cloud read_cloud(const Path& path, const TableOptions& options) {
  return parse_cloud(read_data_file(path), path, options);
}

void check_cloud_extension(const Path& path) {
  constexpr auto kKnown = std::to_array<std::string_view>({".ply", ".pcd", ".xyz", ".txt", ".csv"});
  if (std::ranges::count(kKnown, extension(path)) == 0) {
    throw FileError(path,
                    fmt::format("a cloud's name must end in one of {}", fmt::join(kKnown, " ")));
  }
}

void write_cloud(const Path& path, const PointsView<3>& points, const PointAttributes& attributes) {
  check_cloud_extension(path);
  for (const auto count : {std::ssize(attributes.colours), std::ssize(attributes.labels)}) {
    if (count == 0 || count == points.rows()) continue;
    throw std::invalid_argument(
        fmt::format("there are {} colours or labels; give one for each of the {} points", count,
                    points.rows()));
  }
  constexpr std::size_t kPiece = 1 << 20;
  const CloudWriter writer{extension(path), points, attributes};
  OutputFile file(path);
  std::string out = writer.header();
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    writer.binary ? writer.append_binary(out, i) : writer.append_text(out, i);
    if (out.size() >= kPiece) {
      file.write(out);
      out.clear();
    }
  }
  file.write(out);
  file.commit();
}

}  // namespace tiepoint
