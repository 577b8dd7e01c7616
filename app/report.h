#pragma once

#include <Eigen/Core>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "tiepoint/core/evidence.h"

namespace tiepoint::app {

using Json = nlohmann::ordered_json;

/// What a command found, both as JSON and for people.
struct Report {
  /// Anything but `ok` gives exit code 1.
  Status status = Status::ok;
  /// Why there is no result, and what to try. It goes to standard error, and into the JSON.
  std::string reason = {};
  /// The keys beside "status".
  Json json = Json::object();
  std::string text = {};

  /// Adds "label  value" to the text. Further lines of `value` are indented to match.
  void line(std::string_view label, std::string_view value);
};

/// The status, a reason, and the keys and lines that every estimate has. `rows` is what the rows
/// are called, and `unit` follows each distance. Warns if the search ran out of trials.
Report report_of(const Evidence& evidence, std::string_view rows = "matches",
                 std::string_view unit = " px");

/// A list of rows.
Json matrix_json(const Eigen::MatrixXd& matrix);
/// A flat list.
Json vector_json(const Eigen::VectorXd& vector);
/// Aligned rows.
std::string matrix_text(const Eigen::MatrixXd& matrix);

/// Prints "warning: ..." on standard error.
void warn(std::string_view message);

/// Prints the result on standard output and the reason on standard error; returns the exit code.
int print(const Report& report, bool as_json);

}  // namespace tiepoint::app
