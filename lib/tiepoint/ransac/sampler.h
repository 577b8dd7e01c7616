#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/core/random.h"
#include "tiepoint/ransac/dataset.h"

namespace tiepoint {

/// Draws batches of minimal samples, uniformly or best first as in PROSAC (Chum and Matas 2005).
/// The dataset must hold a sample.
class Sampler {
 public:
  Sampler(const Dataset& data, int sample_size, std::uint64_t seed);

  /// The number of best rows that the next progressive batch is drawn from. It grows to all rows.
  int next_pool();

  /// A batch from the `pool` best rows, laid out as `Problem::solve` takes it.
  std::span<const int> draw(int pool);

 private:
  const Dataset& data_;
  int sample_size_;
  int batches_ = 0;
  Random random_;
  std::vector<int> samples_;
};

}  // namespace tiepoint
