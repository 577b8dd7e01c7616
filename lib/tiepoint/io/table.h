#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/core/setting.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/io/file.h"
#include "tiepoint/io/table/layout.h"

namespace tiepoint {

enum class Decimal { automatic, point, comma };

constexpr auto names(Decimal) {
  return std::to_array<std::string_view>({"auto", "point", "comma"});
}

struct TableOptions {
  Decimal decimal = Decimal::automatic;
  int threads = 0;
};

Settings settings(TableOptions& options);

/// Some columns of a table.
struct Numbers {
  /// One row to a row of the table; all NaN where one of the cells is empty or unreadable.
  Points<Eigen::Dynamic> values;
  /// Sentences that name those rows by line.
  std::vector<std::string> warnings;
};

/// A column to write beside a table's own, with one value to a row. NaN leaves a cell empty.
struct AddedColumn {
  std::string name;
  std::span<const double> values;
};

/// The bytes of a table or cloud, from standard input if the path is "-". Throws `FileError`.
std::string read_data_file(const Path& path);

/// A table of numbers as a spreadsheet saves it: any usual separator, decimal mark and line end,
/// with or without a title and a header. Every method throws `FileError` for what it cannot read.
class Table {
 public:
  explicit Table(const Path& path, const TableOptions& options = {})
      : Table(read_data_file(path), path, options) {}
  /// `source` names the text in messages.
  Table(std::string text, const Path& source, const TableOptions& options = {});

  const Path& source() const { return source_; }
  int rows() const { return static_cast<int>(layout_.rows.size()); }
  bool has_header() const { return !layout_.headers.empty(); }
  /// As in the header, or else "column 1", "column 2" and so on.
  const std::string& name(int column) const { return columns_.at(column).name; }

  /// The column with that name, in any letter case and with or without a unit in brackets.
  std::optional<int> find(std::string_view name) const;
  /// The same, or else the column with that number, counted from 1.
  int column(std::string_view name) const;
  /// The columns with these names, and those with the `optional` ones that it has. Without a
  /// header, its columns of numbers, which must be as many.
  std::vector<int> columns(std::span<const std::string_view> names,
                           std::span<const std::string_view> optional = {}) const;
  /// The columns that hold mostly numbers.
  std::vector<int> numeric_columns() const;
  /// The names of the given columns, for a message.
  std::string listing(std::span<const int> columns) const;

  Numbers numbers(std::span<const int> columns) const;

  /// Writes the text as it was read, with more cells on each row in the table's own conventions.
  void write_with(const Path& path, std::span<const AddedColumn> added) const;

 private:
  struct Column {
    std::string name;
    /// 0 until some cell tells.
    char decimal_mark = 0;
    /// A cell such as "1,250", whose value depends on the decimal mark.
    std::string_view ambiguous = {};
    /// What follows most of its numbers.
    std::string_view unit = {};
    bool numeric = false;
  };

  void survey_columns();
  char decimal_mark(const Column& column, std::vector<std::string>& warnings) const;

  /// On the heap, so that views of it survive a move.
  std::unique_ptr<const std::string> text_;
  Path source_;
  TableOptions options_;
  TableLayout layout_;
  std::vector<Column> columns_;
  /// The decimal mark of most columns, or 0 if none tells.
  char usual_mark_ = 0;
};

}  // namespace tiepoint
