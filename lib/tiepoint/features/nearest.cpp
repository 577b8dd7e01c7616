// Each lane holds one target, so a distance needs no sum across lanes. Rows are cut into 32-bit
// words: two 16-bit values for a dot product, or 32 bits for a population count.
#include "tiepoint/features/nearest.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstring>

#include "tiepoint/core/parallel.h"
#include "tiepoint/core/require.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/features/nearest.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::ScalableTag<std::int32_t>;
using Vector = hn::Vec<Ints>;

constexpr int kLanes = hn::MaxLanes(Ints());
/// A tile of this many queries by this many vectors of targets fills the registers.
constexpr int kQueries = 4;
constexpr int kVectors = 2;
constexpr int kBlock = kVectors * kLanes;
/// Targets are visited in chunks that stay in the second-level cache.
constexpr int kChunkBytes = 1 << 18;
/// The offset of the rows that pad a block: farther than any real distance.
constexpr int kFar = 1 << 30;

/// |q − t|² = |q|² + |t|² − 2 q·t.
struct Euclidean {
  static constexpr int kBytesPerWord = 2;

  static std::int32_t word(const std::uint8_t* bytes) { return bytes[0] | bytes[1] << 16; }
  static int offset(const std::uint8_t* bytes) { return bytes[0] * bytes[0] + bytes[1] * bytes[1]; }

  static HWY_INLINE Vector add(Vector sum, Vector query, Vector target) {
#if HWY_TARGET == HWY_SCALAR
    const Vector low = hn::Set(Ints(), 0xffff);
    return sum + (query & low) * (target & low) +
           hn::ShiftRight<16>(query) * hn::ShiftRight<16>(target);
#else
    const hn::Repartition<std::int16_t, Ints> shorts;
    Vector odd = hn::Zero(Ints());
    const Vector even = hn::ReorderWidenMulAccumulate(
        Ints(), hn::BitCast(shorts, query), hn::BitCast(shorts, target), hn::Zero(Ints()), odd);
    return sum + hn::RearrangeToOddPlusEven(even, odd);
#endif
  }

  static HWY_INLINE Vector distance(Vector sum, Vector offset) { return offset - (sum + sum); }
};

/// Sums hold a count in each byte, which stays below the sign bit for 15 words.
struct Hamming {
  static constexpr int kBytesPerWord = 4;

  static std::int32_t word(const std::uint8_t* bytes) {
    std::int32_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }
  static int offset(const std::uint8_t*) { return 0; }

  static HWY_INLINE Vector add(Vector sum, Vector query, Vector target) {
#if HWY_TARGET == HWY_SCALAR
    return sum + hn::Set(Ints(), static_cast<int>(hwy::PopCount(
                                     static_cast<std::uint32_t>(hn::GetLane(query ^ target)))));
#else
    const hn::Repartition<std::uint8_t, Ints> bytes;
    return sum + hn::BitCast(Ints(), hn::PopulationCount(hn::BitCast(bytes, query ^ target)));
#endif
  }

  static HWY_INLINE Vector distance(Vector sum, Vector offset) {
#if HWY_TARGET != HWY_SCALAR
    const Vector alternate = hn::Set(Ints(), 0x00ff00ff);
    sum = (sum & alternate) + (hn::ShiftRight<8>(sum) & alternate);
    sum = (sum & hn::Set(Ints(), 0xffff)) + hn::ShiftRight<16>(sum);
#endif
    return offset + sum;
  }
};

/// Rows as words, in blocks: the first word of each row of a block, then the second, and so on.
struct Packed {
  int blocks;
  int words_per_row;
  hwy::AlignedFreeUniquePtr<std::int32_t[]> words;
  std::vector<std::int32_t> offsets;
};

template <class Distance>
Packed pack(std::span<const std::uint8_t> rows, int row_bytes, int block) {
  constexpr int kStep = Distance::kBytesPerWord;
  const std::size_t count = rows.size() / row_bytes;
  const std::size_t padded = (count + block - 1) / block * block;
  const int words = (row_bytes + kStep - 1) / kStep;
  Packed packed{static_cast<int>(padded / block), words,
                hwy::AllocateAligned<std::int32_t>(padded * words),
                std::vector<std::int32_t>(padded)};
  if (!packed.words) throw std::bad_alloc();
  std::vector<std::uint8_t> row(words * kStep);
  for (std::size_t i = 0; i < padded; ++i) {
    if (i < count) std::memcpy(row.data(), &rows[i * row_bytes], row_bytes);
    std::int32_t* column = &packed.words[i / block * block * words + i % block];
    int offset = 0;
    for (int w = 0; w < words; ++w) {
      column[w * block] = Distance::word(&row[w * kStep]);
      offset += Distance::offset(&row[w * kStep]);
    }
    packed.offsets[i] = i < count ? offset : kFar;
  }
  return packed;
}

/// The two nearest targets that each lane has seen.
struct LaneBest {
  Vector best;
  Vector second;
  Vector index;

  HWY_INLINE void offer(Vector distance, Vector indices) {
    second = hn::Min(second, hn::Max(best, distance));
    index = hn::IfThenElse(distance < best, indices, index);
    best = hn::Min(best, distance);
  }

  /// Adds the query's own `offset`, and merges the lanes into `nearest`.
  void report(int offset, Nearest& nearest) const {
    const Ints d;
    const Vector far = hn::Set(d, kFar);
    const Vector least = hn::MinOfLanes(d, best);
    const Vector first = hn::MinOfLanes(d, hn::IfThenElse(best == least, index, far));
    const auto winner = hn::And(best == least, index == first);
    const auto whole = [&](Vector distance) {
      const int value = hn::GetLane(distance);
      return value < kFar / 2 ? value + offset : Nearest::kNone;
    };
    const int next = whole(hn::MinOfLanes(d, hn::IfThenElse(winner, second, best)));
    nearest.second = std::min({nearest.second, next, std::max(nearest.best, whole(least))});
    if (whole(least) < nearest.best) {
      nearest.best = whole(least);
      nearest.index = hn::GetLane(first);
    }
  }
};

/// One tile of queries against the blocks of targets in [first, last).
template <class Distance>
void scan(const Packed& queries, std::size_t tile, const Packed& targets, int first, int last,
          Nearest* nearest) {
  const Ints d;
  const int words = targets.words_per_row;
  const std::int32_t* query = &queries.words[tile * kQueries * words];
  LaneBest lanes[kQueries];
  for (LaneBest& lane : lanes) lane = {hn::Set(d, kFar), hn::Set(d, kFar), hn::Zero(d)};
  for (int block = first; block < last; ++block) {
    const std::int32_t* target = &targets.words[static_cast<std::size_t>(block) * kBlock * words];
    Vector sums[kQueries][kVectors];
    for (auto& row : sums) {
      for (Vector& sum : row) sum = hn::Zero(d);
    }
    for (int w = 0; w < words; ++w) {
      for (int q = 0; q < kQueries; ++q) {
        const Vector word = hn::Set(d, query[w * kQueries + q]);
        for (int v = 0; v < kVectors; ++v) {
          sums[q][v] =
              Distance::add(sums[q][v], word, hn::Load(d, target + w * kBlock + v * kLanes));
        }
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      const int start = block * kBlock + v * kLanes;
      const Vector offset = hn::LoadU(d, &targets.offsets[start]);
      const Vector indices = hn::Set(d, start) + hn::Iota(d, 0);
      for (int q = 0; q < kQueries; ++q) {
        lanes[q].offer(Distance::distance(sums[q][v], offset), indices);
      }
    }
  }
  for (int q = 0; q < kQueries; ++q) {
    lanes[q].report(queries.offsets[tile * kQueries + q], nearest[q]);
  }
}

template <class Distance>
std::vector<Nearest> search(std::span<const std::uint8_t> query_rows,
                            std::span<const std::uint8_t> target_rows, int row_bytes, int threads) {
  constexpr int kTilesPerTask = 32;
  const Packed queries = pack<Distance>(query_rows, row_bytes, kQueries);
  const Packed targets = pack<Distance>(target_rows, row_bytes, kBlock);
  const int chunk = std::max(1, kChunkBytes / (4 * kBlock * targets.words_per_row));
  std::vector<Nearest> nearest(queries.offsets.size());
  parallel_for((queries.blocks + kTilesPerTask - 1) / kTilesPerTask, threads, [&](int task) {
    const int end = std::min(queries.blocks, (task + 1) * kTilesPerTask);
    for (int first = 0; first < targets.blocks; first += chunk) {
      for (int tile = task * kTilesPerTask; tile < end; ++tile) {
        scan<Distance>(queries, tile, targets, first, std::min(first + chunk, targets.blocks),
                       &nearest[static_cast<std::size_t>(tile) * kQueries]);
      }
    }
  });
  nearest.resize(query_rows.size() / row_bytes);
  return nearest;
}

}  // namespace

std::vector<Nearest> search_nearest(std::span<const std::uint8_t> queries,
                                    std::span<const std::uint8_t> targets, int row_bytes,
                                    Metric metric, int threads) {
  return metric == Metric::euclidean ? search<Euclidean>(queries, targets, row_bytes, threads)
                                     : search<Hamming>(queries, targets, row_bytes, threads);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(search_nearest);

std::vector<Nearest> nearest_two(std::span<const std::uint8_t> queries,
                                 std::span<const std::uint8_t> targets, int row_bytes,
                                 Metric metric, int threads) {
  const int longest = metric == Metric::euclidean ? 4096 : 60;
  detail::require(row_bytes >= 1 && row_bytes <= longest && queries.size() % row_bytes == 0 &&
                      targets.size() % row_bytes == 0,
                  "{} and {} bytes are not whole rows of {} bytes, from 1 to {}", queries.size(),
                  targets.size(), row_bytes, longest);
  if (queries.empty() || targets.empty()) return std::vector<Nearest>(queries.size() / row_bytes);
  return HWY_DYNAMIC_DISPATCH(search_nearest)(queries, targets, row_bytes, metric, threads);
}

}  // namespace tiepoint
#endif
