#include "config.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "tiepoint/io/cell.h"
#include "tiepoint/io/file.h"

namespace tiepoint::app {
namespace {

template <class Number>
void parse(Number* field, std::string_view name, std::string_view text) {
  if (const auto number = plain_number<Number>(text)) {
    *field = *number;
    return;
  }
  const std::string wanted =
      std::is_integral_v<Number>
          ? fmt::format("a whole number from 0 to {}", std::numeric_limits<Number>::max())
          : "a number, such as 0.5";
  throw std::invalid_argument(fmt::format("{} is '{}'; give {}", name, text, wanted));
}

void parse(std::optional<double>* field, std::string_view name, std::string_view text) {
  if (text == "auto") return field->reset();
  parse(&field->emplace(), name, text);
}

void parse(bool* field, std::string_view name, std::string_view text) {
  if (text != "true" && text != "false") {
    throw std::invalid_argument(fmt::format("{} is '{}'; give true or false", name, text));
  }
  *field = text == "true";
}

void parse(const Choice& field, std::string_view name, std::string_view text) {
  field.set(name, text);
}

std::string text_of(const toml::node& value, std::string_view key) {
  if (value.is_string()) return value.as_string()->get();
  if (value.is_boolean()) return fmt::to_string(value.as_boolean()->get());
  if (value.is_integer()) return fmt::to_string(value.as_integer()->get());
  if (value.is_floating_point()) return fmt::to_string(value.as_floating_point()->get());
  throw std::invalid_argument(fmt::format("{} must be one number, one word, true or false", key));
}

/// People also write a key as its flag is spelt.
std::string setting_name(std::string_view key) {
  std::string name;
  for (const unsigned char c : key) name += c == '-' ? '_' : static_cast<char>(std::tolower(c));
  return name;
}

void apply_key(std::string_view key, const toml::node& value, const Settings& settings,
               const Settings& known) {
  if (value.is_table()) {
    throw std::invalid_argument(
        fmt::format("[{}] is a section; remove that line, since all keys are top-level", key));
  }
  const std::string name = setting_name(key);
  if (const auto own = std::ranges::find(settings, name, &Setting::name); own != settings.end()) {
    assign(*own, text_of(value, key));
  } else if (std::ranges::find(known, name, &Setting::name) == known.end()) {
    std::vector<std::string_view> names;
    for (const Setting& setting : settings) names.push_back(setting.name);
    throw std::invalid_argument(
        fmt::format("unknown key '{}'; this command takes: {}", key, fmt::join(names, ", ")));
  }
}

toml::table read_toml(const Path& file) {
  try {
    return toml::parse(read_file(file, 1 << 20));
  } catch (const toml::parse_error& error) {
    throw FileError(file,
                    fmt::format("line {}: {}; write TOML in UTF-8, such as threshold = 2.5 or "
                                "features = \"orb\"",
                                error.source().begin.line, error.description()));
  }
}

}  // namespace

void assign(const Setting& setting, std::string_view text) {
  std::visit([&](const auto& field) { parse(field, setting.name, text); }, setting.field);
}

void apply_config(const Path& file, const Settings& settings, const Settings& known) {
  const toml::table table = read_toml(file);
  std::set<std::string> seen;
  for (const auto& [key, value] : table) {
    try {
      if (!seen.insert(setting_name(key.str())).second) {
        throw std::invalid_argument(fmt::format("{} is set twice; keep one", key.str()));
      }
      apply_key(key.str(), value, settings, known);
    } catch (const std::invalid_argument& error) {
      throw FileError(file, fmt::format("line {}: {}", key.source().begin.line, error.what()));
    }
  }
}

}  // namespace tiepoint::app
