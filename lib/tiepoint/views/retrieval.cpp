// Look-alike features vote for their views. To find them without comparing all with all, features
// are first sorted by their nearest visual word (an inverted file; Sivic and Zisserman 2003).
#include <numeric>
#include <opencv2/core.hpp>

#include "tiepoint/views/graph.h"

namespace tiepoint::matching {
namespace {

// Set by trial.
constexpr int kVotersPerView = 350;
/// With no more views than this, every pair is matched anyway.
constexpr int kFewViews = 5;
/// A feature votes for those that are nearer than this share of its tenth nearest.
constexpr float kAlike = 0.6F;
constexpr int kUsualRank = 10;
/// A word with more features is too common to tell anything (a stop word).
constexpr int kCommonest = 2000;

struct Descriptors {
  cv::Mat rows;
  std::vector<int> views;
};

/// The words are a sample of the features, so many that both searches take about as long.
std::vector<Descriptors> inverted_file(std::span<const View> views, int threads) {
  const FeatureKind kind = views[0].features.kind;
  Descriptors all;
  for (int i = 0; i < std::ssize(views); ++i) {
    const Features voters = views[i].features.first(kVotersPerView);
    if (voters.count() > 0) {
      all.rows.push_back(cv::Mat(voters.descriptors).reshape(1, voters.count()));
    }
    all.views.insert(all.views.end(), voters.count(), i);
  }
  cv::Mat words;
  const int stride = 1 + static_cast<int>(std::sqrt(all.rows.rows) / 2);
  for (int row = 0; row < all.rows.rows; row += stride) words.push_back(all.rows.row(row));
  const std::vector<Nearest> nearest =
      nearest_two({all.rows.data, all.rows.total()}, {words.data, words.total()},
                  descriptor_bytes(kind), metric_of(kind), threads);
  std::vector<Descriptors> file(words.rows);
  for (int row = 0; row < all.rows.rows; ++row) {
    file[nearest[row].index].rows.push_back(all.rows.row(row));
    file[nearest[row].index].views.push_back(all.views[row]);
  }
  return file;
}

std::vector<Pair> votes_of(const Descriptors& word, FeatureKind kind) {
  const int count = word.rows.rows;
  if (count < 3 || count > kCommonest) return {};
  const bool bits = metric_of(kind) == Metric::hamming;
  cv::Mat distances;
  cv::Mat_<int> neighbours;
  cv::batchDistance(word.rows, word.rows, distances, bits ? CV_32S : CV_32F, neighbours,
                    bits ? cv::NORM_HAMMING : cv::NORM_L2, std::min(kUsualRank, count));
  const cv::Mat1f lengths = distances;
  std::vector<Pair> votes;
  for (int row = 0; row < count; ++row) {
    for (int k = 0; lengths(row, k) < kAlike * lengths(row, lengths.cols - 1); ++k) {
      votes.emplace_back(std::minmax(word.views[row], word.views[neighbours(row, k)]));
    }
  }
  return votes;
}

}  // namespace

std::vector<std::vector<int>> likely_partners(std::span<const View> views, int threads) {
  const int count = static_cast<int>(views.size());
  const auto file = count > kFewViews ? inverted_file(views, threads) : std::vector<Descriptors>();
  cv::Mat_<int> votes(count, count, 0);
  std::mutex mutex;
  parallel_for(static_cast<int>(file.size()), threads, [&](int word) {
    const std::vector<Pair> cast = votes_of(file[word], views[0].features.kind);
    const std::lock_guard lock(mutex);
    for (const auto& [a, b] : cast) votes(b, a) = ++votes(a, b);
  });
  std::vector<std::vector<int>> partners(count, std::vector<int>(count));
  for (int a = 0; a < count; ++a) {
    std::iota(partners[a].begin(), partners[a].end(), 0);
    std::erase(partners[a], a);
    // Photos tend to be given in the order they were taken, which breaks ties.
    std::ranges::sort(partners[a], {},
                      [&](int b) { return std::tuple(-votes(a, b), std::abs(a - b), b); });
  }
  return partners;
}

}  // namespace tiepoint::matching
