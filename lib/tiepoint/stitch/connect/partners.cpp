// Look-alike features vote for their photos. To find them without comparing all with all, features
// are first sorted into buckets by the nearest of a few sampled ones (an inverted file; Sivic and
// Zisserman 2003).
#include <algorithm>
#include <numeric>
#include <opencv2/core.hpp>

#include "tiepoint/core/parallel.h"
#include "tiepoint/core/random.h"
#include "tiepoint/features/match.h"
#include "tiepoint/stitch/connect/graph.h"

namespace tiepoint::stitching {
namespace {

constexpr int kVotersPerPhoto = 350;
/// With no more photos than this, every pair is matched anyway.
constexpr int kFewPhotos = 5;

struct Bucket {
  cv::Mat descriptors;
  std::vector<int> photos;
};

cv::Mat descriptor(const Features& features, int row) {
  const int bytes = descriptor_bytes(features.kind);
  return cv::Mat(features.descriptors).rowRange(row * bytes, (row + 1) * bytes).reshape(1, 1);
}

Features sample_of(const std::vector<Features>& voters) {
  const int count = static_cast<int>(2 * std::sqrt(voters.size() * kVotersPerPhoto));
  Features sample;
  sample.kind = voters[0].kind;
  Random random(0);
  int taken = 0;
  for (int k = 0; k < count; ++k) {
    const Features& features = voters[k % voters.size()];
    if (features.count() == 0) continue;
    const cv::Mat row = descriptor(features, random.below(features.count()));
    sample.descriptors.insert(sample.descriptors.end(), row.data, row.data + row.cols);
    ++taken;
  }
  sample.points.setZero(taken, 2);
  return sample;
}

std::vector<Bucket> fill_buckets(std::span<const Landmarks> photos, int threads) {
  std::vector<Features> voters;
  for (const Landmarks& photo : photos) voters.push_back(photo.features.first(kVotersPerPhoto));
  const Features centres = sample_of(voters);
  std::vector<std::vector<FeaturePair>> nearest(voters.size());
  parallel_for(static_cast<int>(voters.size()), threads,
               [&](int i) { nearest[i] = pair_features(voters[i], centres, 1); });
  std::vector<Bucket> buckets(centres.count());
  for (int i = 0; i < std::ssize(voters); ++i) {
    for (const FeaturePair& pair : nearest[i]) {
      buckets[pair.b].descriptors.push_back(descriptor(voters[i], pair.a));
      buckets[pair.b].photos.push_back(i);
    }
  }
  return buckets;
}

/// The two photos of each pair of features that are much closer than is usual in their bucket.
std::vector<std::pair<int, int>> votes_in(const Bucket& bucket, FeatureKind kind) {
  constexpr int kNeighbours = 10;
  constexpr int kLargest = 2000;  // Beyond this the features are too common to tell anything.
  const int count = bucket.descriptors.rows;
  if (count < 3 || count > kLargest) return {};
  const bool bits = kind == FeatureKind::orb;
  cv::Mat distances;
  cv::Mat_<int> neighbours;
  cv::batchDistance(bucket.descriptors, bucket.descriptors, distances, bits ? CV_32S : CV_32F,
                    neighbours, bits ? cv::NORM_HAMMING : cv::NORM_L2,
                    std::min(kNeighbours, count));
  const cv::Mat1f lengths = distances;
  std::vector<std::pair<int, int>> votes;
  for (int row = 0; row < count; ++row) {
    const float usual = lengths(row, lengths.cols - 1);
    for (int k = 0; lengths(row, k) < 0.6F * usual; ++k) {
      votes.emplace_back(bucket.photos[row], bucket.photos[neighbours(row, k)]);
    }
  }
  return votes;
}

}  // namespace

std::vector<std::vector<int>> likely_partners(std::span<const Landmarks> photos, int threads) {
  const int count = static_cast<int>(photos.size());
  cv::Mat_<int> votes(count, count, 0);
  if (count > kFewPhotos) {
    const std::vector<Bucket> buckets = fill_buckets(photos, threads);
    std::vector<std::vector<std::pair<int, int>>> cast(buckets.size());
    parallel_for(static_cast<int>(buckets.size()), threads,
                 [&](int k) { cast[k] = votes_in(buckets[k], photos[0].features.kind); });
    for (const auto& bucket : cast) {
      for (const auto& [a, b] : bucket) ++votes(std::min(a, b), std::max(a, b));
    }
  }
  std::vector<std::vector<int>> partners(count, std::vector<int>(count));
  for (int a = 0; a < count; ++a) {
    std::iota(partners[a].begin(), partners[a].end(), 0);
    std::erase(partners[a], a);
    // Photos tend to be given in the order they were taken, which breaks ties.
    std::ranges::sort(partners[a], {}, [&](int b) {
      return std::tuple(-votes(std::min(a, b), std::max(a, b)), std::abs(a - b), b);
    });
  }
  return partners;
}

}  // namespace tiepoint::stitching
