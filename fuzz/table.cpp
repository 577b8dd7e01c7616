// libFuzzer harness for the table reader. Seeds are in seeds/table.

#include "tiepoint/io/table.h"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tiepoint;
  try {
    const Table table(std::string(data, data + size), "fuzz", {.threads = 1});
    table.find("x");
    const std::vector<int> columns = table.numeric_columns();
    if (columns.empty()) return 0;
    const Numbers numbers = table.numbers(columns);
    const std::vector<double> first(numbers.values.col(0).begin(), numbers.values.col(0).end());
    table.write_with("/dev/null", std::array{AddedColumn{"residual", first}});
  } catch (const FileError&) {
  }
  return 0;
}
