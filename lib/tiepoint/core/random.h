#pragma once

#include <cstdint>

namespace tiepoint {

/// SplitMix64 (Steele, Lea and Flood 2014): the same numbers from a seed on every platform.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : state_(seed) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type operator()() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// An integer in [0, bound).
  int below(int bound) {
    return static_cast<int>(((*this)() >> 32) * static_cast<std::uint64_t>(bound) >> 32);
  }

  /// A real number in [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * 0x1p-53 * static_cast<double>((*this)() >> 11);
  }

 private:
  std::uint64_t state_;
};

}  // namespace tiepoint
