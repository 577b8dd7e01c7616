#include <gmock/gmock.h>

#include "app/program.h"

namespace tiepoint::testing {
namespace {

using ::testing::HasSubstr;
using CommandLine = InScratchFolder;

TEST_F(CommandLine, PrintsItsVersion) {
  const Outcome outcome = run_tiepoint({"--version"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.out, ::testing::MatchesRegex("tiepoint [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(CommandLine, RefusesAnUnknownOrMissingCommand) {
  const Outcome unknown = run_tiepoint({"stich"});
  EXPECT_EQ(unknown.code, 2);
  EXPECT_THAT(unknown.err, HasSubstr("stich"));
  EXPECT_EQ(run_tiepoint({}).code, 2);
}

}  // namespace
}  // namespace tiepoint::testing
