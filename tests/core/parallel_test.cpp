#include "tiepoint/core/parallel.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace tiepoint {
namespace {

TEST(ParallelFor, VisitsEachIndexOnce) {
  std::vector<int> visits(1000);
  parallel_for(1000, 4, [&](int index) { ++visits[index]; });
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(ParallelFor, RethrowsTheFailureOfTheLowestIndex) {
  const auto fail_from_seven = [](int index) {
    if (index >= 7) throw std::runtime_error(std::to_string(index));
  };
  for (const int threads : {1, 4}) {
    EXPECT_THAT([&] { parallel_for(100, threads, fail_from_seven); },
                testing::ThrowsMessage<std::runtime_error>(testing::StrEq("7")));
  }
}

}  // namespace
}  // namespace tiepoint
