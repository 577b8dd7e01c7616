// The only file that includes CLI11, which is slow to compile.
#include "command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <list>
#include <opencv2/core/utility.hpp>

#include "config.h"
#include "report.h"
#include "tiepoint/core/parallel.h"

namespace tiepoint::app {
namespace {

constexpr int kBadCall = 2;

void add_argument(CLI::App& parser, const Argument& argument) {
  const std::string names(argument.names);
  const std::string help(argument.help);
  const auto add = [&]<class T>(T* field) {
    if constexpr (std::is_same_v<T, bool>) {
      return parser.add_flag(names, *field, help);
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
      return parser.add_option(names, *field, help)->type_name("PATH");
    } else if constexpr (std::is_same_v<T, std::vector<std::filesystem::path>>) {
      // A flag takes one path each time, so that it does not swallow the inputs after it.
      return parser.add_option(names, *field, help)
          ->type_name("PATH")
          ->allow_extra_args(!names.starts_with('-'));
    } else {
      return parser.add_option(names, *field, help);
    }
  };
  std::visit(add, argument.field)->required(argument.required);
}

/// The type and the default, as --help shows them.
std::string describe(const Choice& field) {
  return fmt::format("{} [{}]", fmt::join(field.choices(), "|"), field.current());
}
std::string describe(const std::optional<double>* field) {
  return *field ? fmt::format("NUMBER [{}]", **field) : "NUMBER [auto]";
}
std::string describe(const auto* field) { return fmt::format("NUMBER [{}]", *field); }

/// Leaves out the "{false}" that CLI11 prints after each negative flag.
struct HelpFormatter : CLI::Formatter {
  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    const std::string name = Formatter::make_option_name(option, positional);
    return name.substr(0, name.find('{'));
  }
};

/// A command and its part of the parser. Flags are assigned last, so that they override the file.
class Subcommand {
 public:
  Subcommand(CLI::App& program, Command& command)
      : command_(command),
        usage_(command.usage()),
        parser_(program.add_subcommand(std::string(usage_.name), std::string(usage_.summary))) {
    parser_->footer(fmt::format("Example:\n  {}", indented(usage_.example)));
    usage_.arguments.push_back({"--json", &json_, "Print the result as one JSON object"});
    usage_.arguments.push_back(
        {"--config", &command.config, "TOML file of settings; flags override it"});
    usage_.settings.push_back({"threads", &command.threads, "Threads to use; 0 for all cores"});
    for (const Argument& argument : usage_.arguments) add_argument(*parser_, argument);
    for (const Setting& setting : usage_.settings) flags_.push_back(add_setting(setting));
  }

  const Settings& settings() const { return usage_.settings; }
  bool chosen() const { return parser_->parsed(); }

  int run(const Settings& known) {
    if (!command_.config.empty()) apply_config(command_.config, usage_.settings, known);
    for (std::size_t i = 0; i < flags_.size(); ++i) {
      if (flags_[i]->count() > 0) assign(usage_.settings[i], flags_[i]->results().back());
    }
    command_.threads = thread_count(command_.threads);
    if (command_.threads < thread_count(0)) cv::setNumThreads(command_.threads);
    return print(command_.run(), json_);
  }

 private:
  static std::string indented(std::string_view text) {
    return fmt::to_string(fmt::join(CLI::detail::split(std::string(text), '\n'), "\n  "));
  }

  CLI::Option* add_setting(const Setting& setting) {
    std::string flag(setting.name);
    std::ranges::replace(flag, '_', '-');
    const std::string help(setting.help);
    CLI::Option* option = nullptr;
    if (const auto* on = std::get_if<bool*>(&setting.field)) {
      option = parser_->add_flag(fmt::format("--{0},!--no-{0}", flag));
      option->description(fmt::format("{} [{}]", help, **on ? "on" : "off"));
    } else {
      option = parser_->add_option("--" + flag, CLI::callback_t(), help);
      option->type_name(
          std::visit([](const auto& field) { return describe(field); }, setting.field));
    }
    return option->take_last()->group("Settings");
  }

  Command& command_;
  Usage usage_;
  CLI::App* parser_;
  std::vector<CLI::Option*> flags_;
  bool json_ = false;
};

}  // namespace

int run_command_line(const Commands& commands, int argc, char** argv) {
  CLI::App program("Robust geometry from photos and noisy data.", "tiepoint");
  program.set_version_flag("--version", "tiepoint " TIEPOINT_VERSION);
  program.require_subcommand(0, 1);
  program.formatter(std::make_shared<HelpFormatter>());
  program.get_formatter()->column_width(34);
  program.footer(
      "Example:\n  tiepoint stitch left.jpg right.jpg -o panorama.jpg\n\n"
      "Exit codes: 0 a result, 1 the data support none, 2 a bad call or an unreadable file.");

  std::list<Subcommand> subcommands;  // The parser keeps pointers into them.
  Settings known;
  for (const auto& command : commands) {
    known = known + subcommands.emplace_back(program, *command).settings();
  }

  try {
    program.parse(argc, argv);
    const auto chosen = std::ranges::find_if(subcommands, &Subcommand::chosen);
    if (chosen != subcommands.end()) return chosen->run(known);
    fmt::print(stderr, "{}", program.help());
  } catch (const CLI::Success& help_or_version) {
    return program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "error: {}\nRun with --help to see what is accepted.\n", error.what());
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "error: out of memory; try a smaller input\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
  }
  return kBadCall;
}

}  // namespace tiepoint::app
