#include "report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "tiepoint/io/file.h"

namespace tiepoint::app {
namespace {

constexpr int kLabelWidth = 13;

std::string reason_for(const Evidence& evidence, std::string_view rows) {
  const int usable = static_cast<int>(evidence.inliers.size()) - evidence.skipped;
  switch (evidence.status) {
    case Status::ok:
      break;
    case Status::too_few_points:
      return fmt::format("too few usable {} ({}) to determine a model", rows, usable);
    case Status::degenerate:
      return fmt::format("the {} are placed so that many different models fit them equally well",
                         rows);
    case Status::no_consensus:
      return fmt::format("no model fits more of the {} {} than chance would", usable, rows);
  }
  return {};
}

}  // namespace

void Report::line(std::string_view label, std::string_view value) {
  text += fmt::format("{:{}} ", label, kLabelWidth - 1);
  for (const char c : value) {
    text += c;
    if (c == '\n') text.append(kLabelWidth, ' ');
  }
  text += '\n';
}

Report report_of(const Evidence& evidence, std::string_view rows, std::string_view unit) {
  Report report{evidence.status, reason_for(evidence, rows)};
  report.json["inliers"] = evidence.inlier_count;
  report.json["skipped"] = evidence.skipped;
  report.json["threshold"] = evidence.threshold;
  report.json["sigma"] = evidence.sigma;
  report.json["trials"] = evidence.trials;
  report.json["budget_exhausted"] = evidence.budget_exhausted;
  if (!evidence.ok()) return report;

  report.line("inliers",
              fmt::format("{} of {} {}", evidence.inlier_count, evidence.inliers.size(), rows));
  if (evidence.skipped > 0) report.line("skipped", fmt::format("{} {}", evidence.skipped, rows));
  report.line("threshold", fmt::format("{:.3g}{}", evidence.threshold, unit));
  report.line("sigma", fmt::format("{:.3g}{}", evidence.sigma, unit));
  report.line("trials", std::to_string(evidence.trials));
  if (evidence.budget_exhausted) {
    warn("the search ran out of trials, so a better model may exist; raise --max-trials");
  }
  return report;
}

Json vector_json(const Eigen::VectorXd& vector) {
  return std::vector<double>(vector.begin(), vector.end());
}

Json matrix_json(const Eigen::MatrixXd& matrix) {
  Json rows = Json::array();
  for (const auto& row : matrix.rowwise()) rows.push_back(vector_json(row.transpose()));
  return rows;
}

std::string matrix_text(const Eigen::MatrixXd& matrix) {
  std::string text;
  for (const auto& row : matrix.rowwise()) {
    if (!text.empty()) text += '\n';
    for (const double value : row) text += fmt::format("{:< 17.9g}", value);
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return text;
}

void warn(std::string_view message) { fmt::print(stderr, "warning: {}\n", message); }

int print(const Report& report, bool as_json) {
  const bool ok = report.status == Status::ok;
  if (as_json) {
    Json json = {{"status", name(report.status)}};
    if (!ok) json["reason"] = report.reason;
    json.update(report.json);
    // File names need not be UTF-8.
    fmt::print("{}\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    fmt::print("{}", report.text);
  }
  if (std::fflush(stdout) != 0) throw FileError::from_errno("standard output", "write", errno);
  if (!ok) fmt::print(stderr, "no result ({}): {}\n", name(report.status), report.reason);
  return ok ? 0 : 1;
}

}  // namespace tiepoint::app
