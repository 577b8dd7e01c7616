#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tiepoint/core/setting.h"

namespace tiepoint::app {

/// An input or output of one call. Unlike a `Setting`, it has no place in a config file.
struct Argument {
  /// "-o,--output" for a flag; "PHOTO" for a positional argument.
  std::string_view names;
  std::variant<bool*, int*, double*, std::string*, std::vector<std::string>*,
               std::filesystem::path*, std::vector<std::filesystem::path>*>
      field;
  std::string_view help;
  bool required = false;
};

using Arguments = std::vector<Argument>;

/// What a command takes. The fields point into the command, and are filled before it runs.
struct Usage {
  std::string_view name;
  std::string_view summary;
  /// One or more lines, shown at the end of --help.
  std::string_view example;
  Arguments arguments;
  /// Each becomes a config key and a flag: `max_trials` gives --max-trials, `refine` also
  /// --no-refine. Every command gets --json, --config and --threads besides.
  Settings settings = {};
};

struct Report;

class Command {
 public:
  virtual ~Command() = default;

  virtual Usage usage() = 0;
  /// Whatever it throws is printed, and gives exit code 2.
  virtual Report run() = 0;

  /// 0 for all cores.
  int threads = 0;
  /// The file given with --config, which is an input like any other.
  std::filesystem::path config;
};

using Commands = std::vector<std::unique_ptr<Command>>;

/// Parses the command line, runs the command that it names, prints, and returns the exit code.
int run_command_line(const Commands& commands, int argc, char** argv);

}  // namespace tiepoint::app
