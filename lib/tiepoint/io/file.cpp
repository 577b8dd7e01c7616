#include "tiepoint/io/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "tiepoint/core/huge_pages.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

Path hidden_name_beside(const Path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".tiepoint-{:08x}{:08x}", random(), random());
}

}  // namespace

FileError::FileError(const Path& path, std::string_view problem)
    : std::runtime_error(fmt::format("{}: {}", path.string(), problem)) {}

FileError FileError::from_errno(const Path& path, std::string_view action, int code) {
  return {path, fmt::format("cannot {}: {}", action, std::generic_category().message(code))};
}

std::string extension(const Path& path) {
  std::string text = path.extension().string();
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::string read_file(const Path& path, std::size_t most_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             fclose);
  if (!file) throw FileError::from_errno(path, "read it", errno);
  const auto require_within_limit = [&](std::size_t size) {
    if (size <= most_bytes) return;
    throw FileError(path, fmt::format("is larger than the limit of {} MB for this kind of file",
                                      most_bytes >> 20));
  };

  std::string bytes;
  if (fs::is_regular_file(path)) {
    require_within_limit(fs::file_size(path));
    bytes.reserve(fs::file_size(path));
    prefer_huge_pages(bytes.data(), bytes.capacity());
  }
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    require_within_limit(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get())) throw FileError::from_errno(path, "read it", errno);
  return bytes;
}

void check_output(const Path& output, std::span<const Path> inputs) {
  if (output.empty()) return;
  std::error_code missing;
  for (const Path& input : inputs) {
    if (fs::equivalent(output, input, missing)) {
      throw FileError(
          output, fmt::format("would overwrite the input {}; choose another name", input.string()));
    }
  }
  // Opening a pipe here would end its reader's input.
  if (!fs::is_fifo(output, missing)) const OutputFile trial(output);
}

void check_distinct(const Path& output, const Path& other) {
  if (output.empty() || other.empty()) return;
  if (fs::weakly_canonical(fs::absolute(output)) == fs::weakly_canonical(fs::absolute(other))) {
    throw FileError(output, "is named for two outputs; give each a name of its own");
  }
}

OutputFile::OutputFile(Path path) : path_(std::move(path)) {
  struct stat earlier {};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) {
    throw FileError::from_errno(path_, "write it", errno);
  }
  if (exists && !S_ISREG(earlier.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw FileError::from_errno(path_, "write it", errno);
    return;
  }

  target_ = fs::weakly_canonical(fs::absolute(path_));
  const Path folder = target_.parent_path();
  if (!fs::is_directory(folder)) {
    throw FileError(path_, fmt::format("there is no folder {}; create it first", folder.string()));
  }
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {  // Network drives and memory cards have no nameless files.
    temporary_ = hidden_name_beside(target_);
    descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) throw FileError::from_errno(path_, "write it", errno);
  if (exists) fchmod(descriptor_, earlier.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw FileError::from_errno(path_, "write it", errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  if (target_.empty()) return;
  const auto require = [&](int result) {
    if (result != 0) throw FileError::from_errno(path_, "write it", errno);
  };
  if (temporary_.empty()) {  // A link cannot replace a file, but a rename can.
    temporary_ = hidden_name_beside(target_);
    require(linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", descriptor_).c_str(), AT_FDCWD,
                   temporary_.c_str(), AT_SYMLINK_FOLLOW));
  }
  require(close(std::exchange(descriptor_, -1)));
  require(std::rename(temporary_.c_str(), target_.c_str()));
  temporary_.clear();
}

void write_file(const Path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace tiepoint
