#include "tiepoint/io/file.h"

#include <gmock/gmock.h>

#include <csignal>

#include "support/scratch.h"

namespace tiepoint::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Files = InScratchFolder;

int files_here() { return static_cast<int>(std::distance(fs::directory_iterator("."), {})); }

TEST_F(Files, AnOutputReplacesTheEarlierFileOnlyOnCommit) {
  saved("out.txt", "earlier");
  OutputFile("out.txt").write("abandoned");
  OutputFile file("out.txt");
  file.write("later");
  EXPECT_EQ(contents("out.txt"), "earlier");
  file.commit();
  EXPECT_EQ(contents("out.txt"), "later");
  EXPECT_EQ(files_here(), 1);
}

TEST_F(Files, AnInterruptLeavesNothingBehind) {
  const auto interrupted = [] {
    OutputFile file("out.txt");
    file.write("half");
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(interrupted(), ::testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(files_here(), 0);
}

TEST_F(Files, ALinkAndPermissionsSurviveRewriting) {
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(saved("real.txt", "earlier"), private_file);
  fs::create_symlink("real.txt", "link.txt");
  write_file("link.txt", "later");
  EXPECT_TRUE(fs::is_symlink("link.txt"));
  EXPECT_EQ(contents("real.txt"), "later");
  EXPECT_EQ(fs::status("real.txt").permissions(), private_file);
}

TEST_F(Files, BadOutputsAreFoundBeforeTheWork) {
  const Path inputs[] = {saved("in.txt", "input")};
  fs::create_hard_link("in.txt", "same.txt");
  for (const char* output : {"./in.txt", "same.txt"}) {
    EXPECT_THAT([&] { check_output(output, inputs); },
                ThrowsMessage<FileError>(HasSubstr("in.txt")));
  }
  EXPECT_THAT([] { check_output("absent/out.txt"); },
              ThrowsMessage<FileError>(HasSubstr("no folder")));
  EXPECT_THROW(check_output("."), FileError);
  check_output("new.txt", inputs);
  EXPECT_EQ(files_here(), 2);
}

TEST_F(Files, ReadingNamesTheFileAndKeepsToTheLimit) {
  EXPECT_EQ(read_file(saved("a.txt", "12345"), 5), "12345");
  EXPECT_THAT([] { read_file("a.txt", 4); }, ThrowsMessage<FileError>(HasSubstr("limit")));
  EXPECT_THAT([] { read_file("b.txt", 4); }, ThrowsMessage<FileError>(HasSubstr("b.txt")));
  EXPECT_THROW(read_file(".", 4), FileError);
}

}  // namespace
}  // namespace tiepoint::testing
