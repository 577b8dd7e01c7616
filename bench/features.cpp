// The matcher and the detector beside OpenCV's, on one thread.
#include <benchmark/benchmark.h>

#include <opencv2/features2d.hpp>

#include "tiepoint/features/detect.h"
#include "tiepoint/features/nearest.h"

namespace tiepoint {
namespace {

/// The time of an exhaustive search does not depend on the values.
cv::Mat descriptors(const benchmark::State& state, FeatureKind kind) {
  cv::Mat rows(static_cast<int>(state.range()), descriptor_bytes(kind), CV_8U);
  cv::randu(rows, 0, 256);
  return rows;
}

void match_tiepoint(benchmark::State& state, FeatureKind kind) {
  const cv::Mat a = descriptors(state, kind);
  const cv::Mat b = descriptors(state, kind);
  const Metric metric = kind == FeatureKind::sift ? Metric::euclidean : Metric::hamming;
  for (auto _ : state) {
    benchmark::DoNotOptimize(nearest_two({a.data, a.total()}, {b.data, b.total()}, a.cols, metric));
  }
}

void match_opencv(benchmark::State& state, FeatureKind kind) {
  cv::setNumThreads(1);
  cv::Mat a = descriptors(state, kind);
  cv::Mat b = descriptors(state, kind);
  if (kind == FeatureKind::sift) {  // As cv::SIFT gives them, and as BFMatcher is fastest.
    a.convertTo(a, CV_32F);
    b.convertTo(b, CV_32F);
  }
  const cv::BFMatcher matcher(kind == FeatureKind::sift ? cv::NORM_L2 : cv::NORM_HAMMING);
  for (auto _ : state) {
    std::vector<std::vector<cv::DMatch>> found;
    matcher.knnMatch(a, b, found, 2);
  }
}

Picture sample() {
  const Photo photo = Photo::open(TIEPOINT_ASSETS "/panorama-left.jpg");
  return photo.read_grey(photo.size());
}

// cv::SIFT doubles its input, so it gets half the size and both build the same pyramid.
void sift_tiepoint(benchmark::State& state) {
  cv::setNumThreads(1);
  const Picture grey = sample();
  const FeatureOptions options{.detect_megapixels = grey.pixels.total() / 1e6};
  for (auto _ : state) state.counters["features"] = detect(grey, grey.size(), options).count();
}

void sift_opencv(benchmark::State& state) {
  cv::setNumThreads(1);
  const Photo photo = Photo::open(TIEPOINT_ASSETS "/panorama-left.jpg");
  const Picture half = photo.read_grey({photo.size().width / 2, photo.size().height / 2});
  const cv::Ptr<cv::SIFT> sift = cv::SIFT::create(FeatureOptions().max_features, 3, 0.01);
  for (auto _ : state) {
    std::vector<cv::KeyPoint> points;
    cv::Mat rows;
    sift->detectAndCompute(half.pixels, cv::noArray(), points, rows);
    state.counters["features"] = static_cast<double>(points.size());
  }
}

void counts(benchmark::internal::Benchmark* run) {
  run->Arg(400)->Arg(4000)->Arg(12'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(match_tiepoint, sift, FeatureKind::sift)->Apply(counts);
BENCHMARK_CAPTURE(match_opencv, sift, FeatureKind::sift)->Apply(counts);
BENCHMARK_CAPTURE(match_tiepoint, orb, FeatureKind::orb)->Apply(counts);
BENCHMARK_CAPTURE(match_opencv, orb, FeatureKind::orb)->Apply(counts);
BENCHMARK(sift_tiepoint)->Unit(benchmark::kMillisecond);
BENCHMARK(sift_opencv)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tiepoint
