#include "tiepoint/io/match_file.h"

#include <fmt/format.h>

#include <iterator>

namespace tiepoint {

MatchFile read_matches(const Path& path, const TableOptions& options) {
  constexpr auto kNames = std::to_array<std::string_view>({"x1", "y1", "x2", "y2"});
  constexpr auto kOptional = std::to_array<std::string_view>({"quality"});
  const Table table(path, options);
  auto [values, warnings] = table.numbers(table.columns(kNames, kOptional));
  Matches matches{values.leftCols<2>(), values.middleCols<2>(2)};
  if (values.cols() == 5) matches.quality.assign(values.col(4).begin(), values.col(4).end());
  return {std::move(matches), std::move(warnings)};
}

void write_matches(const Path& path, const Matches& matches) {
  const auto& [a, b, quality, size_a, size_b] = matches;
  if (b.rows() != a.rows() || (!quality.empty() && std::ssize(quality) != a.rows())) {
    throw std::invalid_argument(
        fmt::format("a has {} rows, b {} and quality {}; give one of each to a match", a.rows(),
                    b.rows(), quality.size()));
  }
  std::string text = quality.empty() ? "x1,y1,x2,y2\n" : "x1,y1,x2,y2,quality\n";
  const auto out = std::back_inserter(text);
  for (Eigen::Index i = 0; i < a.rows(); ++i) {
    fmt::format_to(out, "{},{},{},{}", a(i, 0), a(i, 1), b(i, 0), b(i, 1));
    if (!quality.empty()) fmt::format_to(out, ",{}", quality[i]);
    text += '\n';
  }
  write_file(path, text);
}

}  // namespace tiepoint
