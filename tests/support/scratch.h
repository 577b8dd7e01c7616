#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace tiepoint::testing {

/// A fixture that runs each test in an empty folder of its own.
class InScratchFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::current_path(folder_);
  }

  void TearDown() override {
    std::filesystem::current_path(earlier_);
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path earlier_ = std::filesystem::current_path();
  std::string folder_ = std::filesystem::temp_directory_path() / "tiepoint-XXXXXX";
};

inline std::string asset(const std::string& name) { return TIEPOINT_ASSETS "/" + name; }

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// Writes `bytes` to the file `name`, and returns the name.
inline std::string saved(const std::string& name, const std::string& bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

}  // namespace tiepoint::testing
