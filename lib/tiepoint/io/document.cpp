#include "tiepoint/io/document.h"

#include <fmt/core.h>
#include <tinyxml2.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "tiepoint/io/cell.h"

namespace tiepoint {
namespace {

/// Lists a parser's tree, within limits, since YAML's aliases can make a small file endless.
struct Flattener {
  std::vector<Entry> entries = std::vector<Entry>(1);
  std::size_t depth = 0;
  std::size_t bytes = 0;

  void add_text(std::size_t entry, std::string_view text) {
    bytes += text.size();
    if (!text.empty()) (entries[entry].text += ' ') += text;
  }

  void add_child(std::size_t parent, std::string_view name, const auto& value) {
    constexpr std::size_t kDeepest = 50, kMostBytes = 256 << 20;
    bytes += sizeof(Entry) + entries[parent].key.size() + name.size();
    if (++depth > kDeepest || bytes > kMostBytes) {
      throw std::invalid_argument("nests or repeats its values too often; write them out plainly");
    }
    const bool item = name.empty() || name == "_" || name == "data";
    if (!item) entries.push_back({entries[parent].key, folded(name)});
    add(item ? parent : entries.size() - 1, value);
    --depth;
  }

  void add(std::size_t entry, const YAML::Node& value) {
    add_text(entry, value.Scalar());
    for (const auto& item : value) {
      value.IsMap() ? add_child(entry, item.first.Scalar(), item.second)
                    : add_child(entry, "", item);
    }
  }

  void add(std::size_t entry, const nlohmann::json& value) {
    if (value.is_null()) return;
    if (value.is_primitive())
      return add_text(entry, value.is_string() ? value.get<std::string>() : value.dump());
    for (const auto& item : value.items())
      add_child(entry, value.is_object() ? item.key() : "", item.value());
  }

  void add(std::size_t entry, const tinyxml2::XMLNode& value) {
    for (const auto* child = value.FirstChild(); child != nullptr; child = child->NextSibling()) {
      if (child->ToText() != nullptr) add_text(entry, child->Value());
      if (child->ToElement() != nullptr) add_child(entry, child->Value(), *child);
    }
  }
};

std::invalid_argument bad_syntax(int line, std::string_view language, std::string_view problem) {
  return std::invalid_argument(
      fmt::format("line {} is not valid {} ({}); mend it, or save the file again", line, language,
                  printable(problem, 80)));
}

}  // namespace

std::vector<Entry> parse_document(std::string_view text) {
  Flattener flat;
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  if (text.substr(0, text.find_first_not_of(" \t\r\n") + 1).ends_with('<')) {
    tinyxml2::XMLDocument xml;
    xml.Parse(text.data(), text.size());
    if (xml.Error()) throw bad_syntax(xml.ErrorLineNum(), "XML", xml.ErrorName());
    flat.add(0, xml);
    return flat.entries;
  }
  try {
    const auto json = nlohmann::json::parse(text, nullptr, false, /*ignore_comments=*/true);
    json.is_discarded() ? flat.add(0, YAML::Load(std::string(text))) : flat.add(0, json);
  } catch (const YAML::Exception& error) {
    throw bad_syntax(error.mark.line + 1, "YAML or JSON", error.msg);
  }
  return flat.entries;
}

}  // namespace tiepoint
