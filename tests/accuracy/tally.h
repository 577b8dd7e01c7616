#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include "tiepoint/ransac/options.h"

namespace tiepoint::testing {

/// The estimators' defaults. The data never change, but `--gtest_random_seed` picks other samples.
inline RansacOptions default_options() {
  return {.seed = static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed))};
}

/// What an estimator must reach on a suite. Each bar lies a little beyond the worst figure of
/// a dozen seeds and of every CPU target, so a failure means a loss and not bad luck.
struct Bar {
  double least_accuracy = 0;
  int most_wrong = 0;
};

/// Scores a suite by its mean average accuracy (mAA): the share of cases within an error, averaged
/// over a logarithmic range of errors. A model beyond the range is wrong. A refusal only earns 0.
class Tally {
 public:
  Tally(double finest, double coarsest) : finest_(finest), coarsest_(coarsest) {}

  template <class Model>
  void add(const std::optional<Model>& model, const auto& error_of) {
    ++cases_;
    if (!model) {
      ++refused_;
    } else if (const double error = error_of(*model); error <= coarsest_) {
      earned_ += std::min(1.0, std::log(coarsest_ / error) / std::log(coarsest_ / finest_));
    } else {
      ++wrong_;
    }
  }

  void expect(std::string_view suite, Bar bar) const {
    const double accuracy = earned_ / cases_;
    fmt::print("{:>12}: mAA {:.3f}, {} wrong, {} refused of {}\n", suite, accuracy, wrong_,
               refused_, cases_);
    EXPECT_GE(accuracy, bar.least_accuracy) << suite;
    EXPECT_LE(wrong_, bar.most_wrong) << suite;
  }

 private:
  double finest_;
  double coarsest_;
  double earned_ = 0;
  int cases_ = 0;
  int refused_ = 0;
  int wrong_ = 0;
};

}  // namespace tiepoint::testing
