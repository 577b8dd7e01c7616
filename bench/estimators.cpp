// Each minimal solver and estimator beside OpenCV's, on generated matches and one thread.
#include <benchmark/benchmark.h>
#include <hwy/targets.h>

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "support/views.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/models.h"
#include "tiepoint/ransac/sampler.h"

namespace tiepoint::testing {
namespace {

enum Kind { homography, fundamental, relative_pose, absolute_pose };

const cv::Matx33d kMatrix(kCamera.fx, 0, kCamera.cx, 0, kCamera.fy, kCamera.cy, 0, 0, 1);

Views views_for(Kind kind, int rows, int inliers, double noise) {
  return Views(1, {inliers, rows - inliers, noise, kind == homography ? 8.0 : 3.0, 8});
}

template <int N>
cv::Mat to_mat(const Points<N>& points) {
  return cv::Mat(static_cast<int>(points.rows()), N, CV_64F, const_cast<double*>(points.data()))
      .clone();
}

/// Items are samples.
void solve_tiepoint(benchmark::State& state, Kind kind) {
  const Views views = views_for(kind, 100, 100, 0.3);
  const Points<2> a = sightings(kCamera, views.a, false);
  const Points<2> b = sightings(kCamera, views.b, false);
  const Dataset data(
      kind == absolute_pose ? Side{views.world.data(), 3} : Side{a.data(), 2, {0, 0}},
      {b.data(), 2, {0, 0}}, 100);
  const auto problem = std::array{homography_model({}), fundamental_model(), essential_model({}),
                                  pnp_model({1})}[kind](data);
  Sampler sampler(data, problem->shape().sample_size, 0);
  std::vector<double> models;
  for (auto _ : state) {
    models.clear();
    problem->solve(sampler.draw(data.size()), models);
  }
  state.SetItemsProcessed(state.iterations() * Problem::kBatch);
}

/// OpenCV exposes its solvers only through calls on a minimal set.
void solve_opencv(benchmark::State& state, Kind kind) {
  const int rows = std::array{4, 7, 5, 3}[kind];
  const Views views = views_for(kind, rows, rows, 0.3);
  const cv::Mat_<float> a = to_mat(views.a);
  const cv::Mat_<float> b = to_mat(views.b);
  const cv::Mat_<float> world = to_mat(views.world);
  std::vector<cv::Mat> rotations;
  std::vector<cv::Mat> translations;
  for (auto _ : state) {
    if (kind == homography) cv::getPerspectiveTransform(a, b);
    if (kind == fundamental) cv::findFundamentalMat(a, b, cv::FM_7POINT);
    if (kind == relative_pose) cv::findEssentialMat(a, b, kMatrix);
    if (kind == absolute_pose) {
      cv::solveP3P(world, b, kMatrix, {}, rotations, translations, cv::SOLVEPNP_AP3P);
    }
  }
  state.SetItemsProcessed(state.iterations());
}

/// The arguments are the rows, the percentage of inliers and, for Tiepoint, whether a quality is
/// given and whether the baseline target is forced. `recall` is the share of true inliers kept.
void estimate_tiepoint(benchmark::State& state, Kind kind) {
  const auto rows = static_cast<int>(state.range(0));
  const auto inliers = static_cast<int>(state.range(0) * state.range(1) / 100);
  const Views views = views_for(kind, rows, inliers, 0.3);
  Random random(2);
  std::vector<double> quality;
  for (int row = 0; row < rows * state.range(2); ++row) {
    quality.push_back(random.uniform(0, row < inliers ? 1.3 : 1));
  }
  const Hints hints{quality};
  hwy::SetSupportedTargetsForTest(state.range(3) != 0 ? HWY_STATIC_TARGET : 0);
  Evidence found;
  RansacOptions options;
  for (auto _ : state) {
    ++options.seed;
    if (kind == homography) found = find_homography(views.a, views.b, hints, options);
    if (kind == fundamental) found = find_fundamental(views.a, views.b, hints, options);
    if (kind == relative_pose) {
      found = find_relative_pose(views.a, views.b, kCamera, kCamera, hints, options);
    }
    if (kind == absolute_pose) {
      found = find_absolute_pose(views.world, views.b, kCamera, hints, options);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  state.counters["recall"] =
      1.0 * cv::countNonZero(cv::Mat(found.inliers).rowRange(0, inliers)) / inliers;
}

/// OpenCV is told a threshold that suits the noise, and allowed as many trials as it needs.
void estimate_opencv(benchmark::State& state, Kind kind) {
  constexpr int kTrials = 1'000'000;
  const auto rows = static_cast<int>(state.range(0));
  const auto inliers = static_cast<int>(state.range(0) * state.range(1) / 100);
  const Views views = views_for(kind, rows, inliers, 0.3);
  const cv::Mat a = to_mat(views.a);
  const cv::Mat b = to_mat(views.b);
  const cv::Mat world = to_mat(views.world);
  cv::setNumThreads(1);
  cv::Mat mask = cv::Mat::zeros(rows, 1, CV_8U);
  std::vector<int> kept;
  cv::Mat rotation;
  cv::Mat translation;
  for (auto _ : state) {
    if (kind == homography) cv::findHomography(a, b, cv::USAC_DEFAULT, 1.3, mask, kTrials, 0.99);
    if (kind == fundamental) {
      cv::findFundamentalMat(a, b, cv::USAC_DEFAULT, 0.8, 0.99, kTrials, mask);
    }
    if (kind == relative_pose) {
      cv::findEssentialMat(a, b, kMatrix, cv::USAC_DEFAULT, 0.99, 0.8, kTrials, mask);
    }
    if (kind == absolute_pose) {
      cv::solvePnPRansac(world, b, kMatrix, {}, rotation, translation, false, kTrials, 1.3F, 0.99,
                         kept, cv::SOLVEPNP_AP3P);
    }
  }
  for (const int row : kept) mask.at<std::uint8_t>(row) = 1;
  state.counters["recall"] =
      1.0 * cv::countNonZero(mask.reshape(1, rows).rowRange(0, inliers)) / inliers;
}

[[maybe_unused]] const bool kRegistered = [] {
  const std::array<std::string, 4> names = {"homography", "fundamental", "relative_pose",
                                            "absolute_pose"};
  for (const Kind kind : {homography, fundamental, relative_pose, absolute_pose}) {
    const auto add = [&](const char* name, auto function) {
      return benchmark::RegisterBenchmark((names[kind] + name).c_str(), function, kind)
          ->Unit(benchmark::kMicrosecond);
    };
    add("/solve/tiepoint", solve_tiepoint);
    add("/solve/opencv", solve_opencv);
    auto* const ours =
        add("/tiepoint", estimate_tiepoint)->ArgNames({"rows", "inliers", "quality", "baseline"});
    auto* const theirs = add("/opencv", estimate_opencv)->ArgNames({"rows", "inliers"});
    const int fewest = std::array{5, 30, 25, 5}[kind];
    for (const auto& [rows, percent] :
         {std::pair(20, 80), {1000, 50}, {1'000'000, 50}, {2000, fewest}}) {
      ours->Args({rows, percent, 0, 0});
      theirs->Args({rows, percent});
    }
    ours->Args({2000, fewest, 1, 0})->Args({1000, 50, 1, 0})->Args({1000, 50, 0, 1});
  }
  return true;
}();

}  // namespace
}  // namespace tiepoint::testing
