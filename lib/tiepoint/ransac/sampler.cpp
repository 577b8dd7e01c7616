#include "tiepoint/ransac/sampler.h"

#include <algorithm>
#include <cmath>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

Sampler::Sampler(const Dataset& data, int sample_size, std::uint64_t seed)
    : data_(data),
      sample_size_(sample_size),
      random_(seed),
      samples_(std::size_t{Problem::kBatch} * sample_size) {}

int Sampler::next_pool() {
  if (data_.ranking().empty()) return data_.size();
  // A pool of m rows holds about mˢ samples, so larger samples stay longer with each pool.
  constexpr double kFirstPoolInSamples = 4;  // Tuned.
  const double pool = kFirstPoolInSamples * sample_size_ * std::pow(++batches_, 2.0 / sample_size_);
  return static_cast<int>(std::min<double>(pool, data_.size()));
}

std::span<const int> Sampler::draw(int pool) {
  constexpr int kBatch = Problem::kBatch;
  Random random = random_;
  for (int member = 0; member < sample_size_; ++member) {
    int* const rows = &samples_[std::size_t{kBatch} * member];
    // Two rows from each random number; a repeat of an earlier member is drawn again.
    for (int sample = 0; sample < kBatch; sample += 2) {
      const std::uint64_t bits = random();
      rows[sample] = static_cast<int>((bits >> 32) * pool >> 32);
      rows[sample + 1] = static_cast<int>((bits & 0xffffffff) * pool >> 32);
    }
    for (const int* earlier = samples_.data(); earlier != rows;) {
      int repeats = 0;
      for (int sample = 0; sample < kBatch; ++sample) repeats += rows[sample] == earlier[sample];
      for (int sample = 0; repeats > 0 && sample < kBatch; ++sample) {
        if (rows[sample] == earlier[sample]) rows[sample] = random.below(pool);
      }
      earlier = repeats > 0 ? samples_.data() : earlier + kBatch;
    }
  }
  random_ = random;
  if (pool < data_.size()) {
    for (int& row : samples_) row = data_.ranking()[row];
  }
  return samples_;
}

}  // namespace tiepoint
