#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tiepoint {

using Path = std::filesystem::path;

/// A file that cannot be read or written. The message is "PATH: problem".
class FileError : public std::runtime_error {
 public:
  FileError(const Path& path, std::string_view problem);

  /// For a system call that failed with `code`: "PATH: cannot ACTION: No such file or directory".
  static FileError from_errno(const Path& path, std::string_view action, int code);
};

/// The extension in lower case, with its dot.
std::string extension(const Path& path);

/// The bytes of a file or pipe. Throws `FileError` if there are more than `most_bytes`.
std::string read_file(const Path& path, std::size_t most_bytes);

/// Throws `FileError` if `output` cannot be written or is one of `inputs`. Call it before the work.
/// An empty path, for an output that was not asked for, passes.
void check_output(const Path& output, std::span<const Path> inputs = {});

/// Throws `FileError` if two outputs would be one file.
void check_distinct(const Path& output, const Path& other);

/// A file that appears under its name whole, on `commit`, or not at all. Until then it has no name,
/// so an earlier file stays intact and even a killed process leaves nothing behind.
class OutputFile {
 public:
  explicit OutputFile(Path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Unbuffered: pass large pieces.
  void write(std::string_view bytes);
  /// For an encoder that writes by itself.
  int descriptor() const { return descriptor_; }
  void commit();

 private:
  Path path_;
  /// Where symbolic links lead. Empty for a device or a pipe, which is written in place.
  Path target_;
  /// The hidden name that the file has before it takes the target's.
  Path temporary_;
  int descriptor_ = -1;
};

/// Writes a whole `OutputFile`.
void write_file(const Path& path, std::string_view bytes);

}  // namespace tiepoint
