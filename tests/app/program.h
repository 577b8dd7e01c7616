#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace tiepoint::testing {

/// What a run of the program left behind.
struct Outcome {
  int code = 0;
  std::string out;
  std::string err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// Runs the built `tiepoint` with these words, in the current folder.
Outcome run_tiepoint(const std::vector<std::string>& words);

}  // namespace tiepoint::testing
