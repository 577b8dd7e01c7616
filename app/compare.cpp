// Every method gets the same matches, best first, the same confidence and one thread. Each result
// is judged by its matrix alone, at OpenCV's threshold rather than at the one Tiepoint chose.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <opencv2/calib3d.hpp>

#include "pair_command.h"
#include "report.h"
#include "tiepoint/core/median.h"
#include "tiepoint/estimate/homography.h"

namespace tiepoint::app {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;

/// The defaults of cv::findHomography.
constexpr double kOpenCvThreshold = 3;
constexpr int kOpenCvTrials = 2000;

struct Method {
  std::string name;
  std::function<std::optional<Matrix3d>()> run;
  std::optional<Matrix3d> matrix = {};
  std::vector<double> milliseconds = {};
};

/// The finite rows, in the order that RHO and PROSAC need.
Matches best_first(const Matches& matches) {
  const bool ranked = !matches.quality.empty();
  std::vector<int> rows;
  for (int row = 0; row < matches.a.rows(); ++row) {
    if (std::isfinite(matches.a.row(row).sum() + matches.b.row(row).sum())) rows.push_back(row);
  }
  const auto quality = [&](int row) { return std::fmax(matches.quality[row], -HUGE_VAL); };
  if (ranked) std::ranges::stable_sort(rows, std::greater(), quality);
  return matches.subset(rows);
}

Method opencv_method(const char* name, int flag, const Matches& matches, double threshold,
                     double confidence) {
  const auto floats = [](const Points<2>& points) {
    std::vector<cv::Point2f> converted;
    for (const auto& point : points.rowwise()) converted.emplace_back(point.x(), point.y());
    return converted;
  };
  return {name, [=, a = floats(matches.a), b = floats(matches.b)]() -> std::optional<Matrix3d> {
            if (a.size() < 4) return std::nullopt;
            cv::Mat inliers;
            const cv::Mat h =
                cv::findHomography(a, b, flag, threshold, inliers, kOpenCvTrials, confidence);
            if (h.empty()) return std::nullopt;
            return Matrix3d::Map(h.ptr<double>()).transpose();
          }};
}

/// The methods take turns, so that none has a warmer cache or a quieter moment to itself.
void time_methods(std::vector<Method>& methods, int repeats) {
  cv::setNumThreads(1);
  for (Method& method : methods) method.matrix = method.run();
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (Method& method : methods) {
      const auto start = std::chrono::steady_clock::now();
      method.run();
      const std::chrono::duration<double, std::milli> taken =
          std::chrono::steady_clock::now() - start;
      method.milliseconds.push_back(taken.count());
    }
  }
}

/// The matches within `threshold`, and the RMS transfer distance of all, each capped at it.
std::pair<int, double> judge(const Matrix3d& h, const Matches& matches, double threshold) {
  int inliers = 0;
  double squares = 0;
  for (int row = 0; row < matches.a.rows(); ++row) {
    const double distance =
        (transfer(h, matches.a.row(row)) - matches.b.row(row).transpose()).norm();
    inliers += distance <= threshold;
    squares += std::pow(std::fmin(distance, threshold), 2);
  }
  return {inliers, std::sqrt(squares / static_cast<double>(matches.a.rows()))};
}

/// The mean distance from the true map, over the part of A that B shows.
double truth_error(const Matrix3d& h, const Matrix3d& truth, const Matches& matches) {
  constexpr int kSteps = 50;
  const auto bounds = [](const Points<2>& points, std::optional<Size> size) {
    using Box = std::pair<Eigen::Array2d, Eigen::Array2d>;
    return size ? Box({0, 0}, {size->width - 1, size->height - 1})
                : Box(points.colwise().minCoeff(), points.colwise().maxCoeff());
  };
  const auto [low_a, high_a] = bounds(matches.a, matches.size_a);
  const auto [low_b, high_b] = bounds(matches.b, matches.size_b);
  double total = 0;
  int count = 0;
  for (int y = 0; y <= kSteps; ++y) {
    for (int x = 0; x <= kSteps; ++x) {
      const Vector2d point = low_a + (high_a - low_a) * Eigen::Array2d(x, y) / kSteps;
      const Vector2d wanted = transfer(truth, point);
      if (!(wanted.array() >= low_b && wanted.array() <= high_b).all()) continue;
      total += (transfer(h, point) - wanted).norm();
      ++count;
    }
  }
  return total / count;
}

Matrix3d read_truth(const Path& path, const TableOptions& options) {
  const Table table(path, options);
  const Points<Eigen::Dynamic> values = table.numbers(table.numeric_columns()).values;
  if (values.size() != 9 || !values.allFinite()) {
    throw FileError(path,
                    "does not hold exactly nine numbers; give the matrix b_from_a, row by row");
  }
  return Matrix3d::Map(values.data()).transpose();
}

void add_row(Report& report, const Method& method, const Matches& matches, double threshold,
             const std::optional<Matrix3d>& truth) {
  const double usual = median(method.milliseconds);
  Json row = {{"name", method.name}, {"milliseconds", usual}, {"matrix", nullptr},
              {"inliers", 0},        {"error", nullptr},      {"truth_error", nullptr}};
  report.text += fmt::format("{:14}{:12.3f}", method.name, usual);
  if (method.matrix) {
    const auto [inliers, error] = judge(*method.matrix, matches, threshold);
    row.update({{"matrix", matrix_json(*method.matrix)}, {"inliers", inliers}, {"error", error}});
    report.text += fmt::format("{:10}{:10.3f}", inliers, error);
    if (truth) {
      const double off = truth_error(*method.matrix, *truth, matches);
      row["truth_error"] = off;
      report.text += fmt::format("{:14.3f}", off);
    }
  }
  report.text += method.matrix ? "\n" : "  no model\n";
  report.json["methods"].push_back(row);
}

class CompareCommand : public PairCommand {
 public:
  Usage usage() override {
    return {"compare", "Time and judge Tiepoint beside cv::findHomography, on the same matches",
            "tiepoint compare left.jpg right.jpg --truth H.txt",
            pair_arguments({{"--truth", &truth_, "Text file of the true homography, row by row"}}),
            Settings{{"repeats", &repeats_, "Timed runs of each method; the median is shown"}} +
                pair_settings()};
  }

  Report run() override {
    if (repeats_ < 1) {
      throw std::invalid_argument(fmt::format("repeats is {}; give at least 1", repeats_));
    }
    open();
    const std::optional<Matrix3d> truth =
        truth_.empty() ? std::nullopt : std::optional(read_truth(truth_, table_options_));
    const Matches matches =
        best_first(table_ ? *table_ : match_photos(photos_[0], photos_[1], pair_));
    const double threshold = ransac_.threshold.value_or(kOpenCvThreshold);

    const auto own = [&] {
      return find_homography(matches.a, matches.b, matches.hints(), ransac_);
    };
    std::vector<Method> methods = {{"tiepoint", [&] { return own().model; }}};
    for (const auto& [name, flag] : {std::pair<const char*, int>("RANSAC", cv::RANSAC),
                                     {"RHO", cv::RHO},
                                     {"USAC_DEFAULT", cv::USAC_DEFAULT},
                                     {"USAC_PROSAC", cv::USAC_PROSAC},
                                     {"USAC_MAGSAC", cv::USAC_MAGSAC}}) {
      methods.push_back(opencv_method(name, flag, matches, threshold, ransac_.confidence));
    }
    time_methods(methods, repeats_);

    const Report verdict = conclude(own(), matches);
    Report report{
        verdict.status,
        verdict.reason,
        {{"matches", matches.a.rows()}, {"threshold", threshold}, {"opencv", CV_VERSION}}};
    report.text = fmt::format("{:14}{:>12}{:>10}{:>10}{}\n", "method", "median ms", "inliers",
                              "error px", truth ? "  off truth px" : "");
    for (Method& method : methods) add_row(report, method, matches, threshold, truth);
    report.text += fmt::format(
        "\n{} matches, one thread, OpenCV {}. Inliers lie within {} px; the error is the RMS "
        "distance\nof all matches, each capped at that.\n",
        matches.a.rows(), CV_VERSION, threshold);
    return report;
  }

 private:
  Path truth_;
  int repeats_ = 15;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace tiepoint::app
