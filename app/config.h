#pragma once

#include <filesystem>
#include <string_view>

#include "tiepoint/core/setting.h"

namespace tiepoint::app {

/// Sets the field from text as a user types it. Throws, naming the setting, if it is of another
/// type.
void assign(const Setting& setting, std::string_view text);

/// Sets the fields that the TOML file names. A key must be one of `settings`, or else one of
/// `known`, the settings of all commands, so that one preset can serve them all.
void apply_config(const std::filesystem::path& file, const Settings& settings,
                  const Settings& known);

}  // namespace tiepoint::app
