#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <numeric>

#include "catalogue/estimators.h"
#include "support/views.h"

// What every estimator promises, whatever its model. A `Kind` puts one to the test.

namespace tiepoint::testing {

/// The two arrays of a call. `b` has no columns where there is only one.
struct Pairs {
  Points<Eigen::Dynamic> a;
  Points<Eigen::Dynamic> b;

  /// The side that noise and outliers go into.
  Points<Eigen::Dynamic>& measured() { return b.cols() > 0 ? b : a; }
};

/// The evidence, and the model's residual written out again in plain doubles.
struct Answer : Evidence {
  std::function<double(const Eigen::VectorXd& a, const Eigen::VectorXd& b)> residual = {};
};

struct Kind {
  /// The estimator's name in the catalogue, and then anything that tells its kinds apart.
  std::string name;
  int sample_size;
  /// The highest share of outliers that the sweep goes to.
  double most_outliers;
  /// Exact rows, in units where the data span about 640.
  std::function<Pairs(std::uint64_t seed, int rows)> generate;
  std::function<Answer(const Pairs&, const Hints&, const RansacOptions&)> estimate;
  bool takes_quality;
  /// Whether a pixel of a far outside the image has no ray, and so is skipped.
  bool lens_ends = false;
};

inline void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.name; }

/// `residual(model, a, b)` is the distance of one row. `call` has any cameras and sizes.
template <class Entry, class Residual>
Kind kind_of(const Entry& entry, const std::string& variant, int sample_size, double most_outliers,
             decltype(Kind::generate) generate, Residual residual,
             const catalogue::Call& call = {}) {
  const auto estimate = [&entry, residual, call](const Pairs& pairs, const Hints& hints,
                                                 const RansacOptions& options) -> Answer {
    catalogue::Call whole = call;
    whole.arrays = {catalogue::Call::borrow(pairs.a), catalogue::Call::borrow(pairs.b)};
    whole.hints.quality = hints.quality;
    const auto found = entry.run(whole, Entry::options_from(options));
    EXPECT_EQ(found.ok(), found.model.has_value());
    if (!found.model) return {found};
    return {found, [=, model = *found.model](const auto& a, const auto& b) {
              return residual(model, a, b);
            }};
  };
  return {entry.signature.name + variant,
          sample_size,
          most_outliers,
          std::move(generate),
          estimate,
          entry.signature.inputs[1].size != nullptr};
}

inline double sampson(const Eigen::Matrix3d& f, const Eigen::Vector2d& a,
                      const Eigen::Vector2d& b) {
  const Eigen::Vector3d in_b = f * a.homogeneous();
  const Eigen::Vector3d in_a = f.transpose() * b.homogeneous();
  return std::abs(b.homogeneous().dot(in_b)) /
         std::sqrt(in_a.head<2>().squaredNorm() + in_b.head<2>().squaredNorm());
}

inline Eigen::Matrix3d fundamental_of(const RelativePose& pose, const Camera& a, const Camera& b) {
  const Eigen::Matrix3d essential = -pose.rotation.colwise().cross(pose.translation.value());
  return b.matrix().inverse().transpose() * essential * a.matrix().inverse();
}

class Contract : public ::testing::TestWithParam<Kind> {
 protected:
  /// Makes `exact`, and from it `pairs`: noisy, with all rows past `inliers` outliers. Those are
  /// mismatched or, where rows are no pairs of points, anywhere.
  void make(std::uint64_t seed, int inliers, int outliers, double noise) {
    pairs = exact = GetParam().generate(seed, inliers + outliers);
    auto& measured = pairs.measured();
    if (pairs.b.cols() > 1) {
      measured.bottomRows(outliers) = GetParam().generate(seed + 1000, outliers).b;
      if (outliers > 1) measured.bottomRows(outliers).colwise().reverseInPlace();
    } else {
      measured.bottomRows(outliers) = Generator(seed + 1000).box(outliers, measured.cols(), 0, 640);
    }
    measured += Generator(seed + 2000).blob(inliers + outliers, measured.cols(), noise);
  }

  Answer estimate(const RansacOptions& options = {}, const Hints& hints = {}) const {
    return GetParam().estimate(pairs, hints, options);
  }

  /// The mean residual of the exact pairs.
  double error(const Answer& found) const {
    if (!found.ok()) return INFINITY;
    double sum = 0;
    for (int row = 0; row < exact.a.rows(); ++row) {
      sum += found.residual(exact.a.row(row), exact.b.row(row));
    }
    return sum / static_cast<double>(exact.a.rows());
  }

  void expect_consistent(const Answer& found) const {
    ASSERT_TRUE(found.ok());
    for (int row = 0; row < pairs.a.rows(); ++row) {
      ASSERT_EQ(found.inliers[row], found.residuals[row] <= found.threshold) << row;
      if (!std::isfinite(found.residuals[row])) continue;  // Skipped, or behind a camera.
      const double plain = found.residual(pairs.a.row(row), pairs.b.row(row));
      ASSERT_NEAR(found.residuals[row], plain, 1e-7 * (1 + plain)) << row;
    }
    EXPECT_EQ(found.inlier_count, std::accumulate(found.inliers.begin(), found.inliers.end(), 0));
  }

  Pairs exact;
  Pairs pairs;
};

}  // namespace tiepoint::testing
