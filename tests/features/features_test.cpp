#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <bit>
#include <numbers>
#include <opencv2/features2d.hpp>

#include "support/pictures.h"
#include "tiepoint/core/random.h"
#include "tiepoint/features/match.h"
#include "tiepoint/features/nearest.h"
#include "tiepoint/features/patches.h"

namespace tiepoint::testing {
namespace {

constexpr Size kFrame{480, 360};
const Eigen::Matrix3d kSlant{{0.8, 0.35, -10}, {-0.3, 0.85, 90}, {1e-4, -1e-4, 1}};

const cv::Mat& scene() {
  static const cv::Mat pixels = texture({kFrame.width, kFrame.height});
  return pixels;
}

/// Runs each test once for every instruction set that is compiled in and that this CPU has.
class OnEveryTarget : public ::testing::TestWithParam<std::int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Features, OnEveryTarget,
                         ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

Nearest plain_search(const std::uint8_t* query, const std::vector<std::uint8_t>& targets, int bytes,
                     Metric metric) {
  Nearest nearest;
  for (int row = 0; row < std::ssize(targets) / bytes; ++row) {
    int distance = 0;
    for (int i = 0; i < bytes; ++i) {
      const int a = query[i];
      const int b = targets[row * bytes + i];
      distance += metric == Metric::euclidean ? (a - b) * (a - b) : std::popcount<unsigned>(a ^ b);
    }
    nearest.second = std::min(nearest.second, std::max(nearest.best, distance));
    if (distance < nearest.best) nearest = {row, distance, nearest.second};
  }
  return nearest;
}

TEST_P(OnEveryTarget, NearestNeighboursAreExact) {
  Random random(1);
  const auto rows = [&](int count, int bytes) {
    std::vector<std::uint8_t> values(count * bytes);
    for (std::uint8_t& value : values) value = random.below(2) * 255 ^ random.below(2);
    return values;
  };
  for (const auto& [metric, bytes] : {std::pair(Metric::euclidean, 128),
                                      {Metric::euclidean, 33},
                                      {Metric::euclidean, 2},
                                      {Metric::hamming, 32},
                                      {Metric::hamming, 59}}) {
    for (const int count : {0, 1, 2, 37, 1100}) {
      const auto queries = rows(count < 100 ? 131 : 9, bytes);
      const auto targets = rows(count, bytes);
      const std::vector<Nearest> found = nearest_two(queries, targets, bytes, metric, 2);
      ASSERT_EQ(found.size() * bytes, queries.size());
      for (std::size_t i = 0; i < found.size(); ++i) {
        ASSERT_EQ(found[i], plain_search(&queries[i * bytes], targets, bytes, metric))
            << bytes << " bytes, " << count << " targets";
      }
    }
  }
}

TEST_P(OnEveryTarget, ABlobIsFoundAtItsCentre) {
  for (const double megapixels : {0.02, 0.06, 0.17, 0.3}) {
    const Eigen::Vector2d centre(251.3, 170.6);
    cv::Mat_<std::uint8_t> pixels(kFrame.height, kFrame.width);
    for_each_pixel<std::uint8_t>(pixels, [&](std::uint8_t& value, int x, int y) {
      const double distance = (Eigen::Vector2d(x, y) - centre).norm();
      value = cv::saturate_cast<std::uint8_t>(20 + 220 * std::exp(-distance * distance / 128));
    });
    const Features found = detect({pixels}, kFrame, {.detect_megapixels = megapixels});
    ASSERT_GT(found.count(), 0);
    EXPECT_LT((found.points.row(0).transpose() - centre).norm(), 0.15) << megapixels;
  }
}

TEST_P(OnEveryTarget, FeaturesMatchAcrossAViewChangeWithoutBias) {
  const cv::Mat other = warped(scene(), kSlant);
  for (const FeatureKind kind : {FeatureKind::sift, FeatureKind::orb}) {
    const FeatureOptions options{kind, 800, 0.3};
    const Matches matches = positions(
        match_features(detect({scene()}, kFrame, options), detect({other}, kFrame, options), 0.8),
        kFrame, kFrame);
    int right = 0;
    Eigen::Vector2d bias = Eigen::Vector2d::Zero();
    for (int i = 0; i < matches.a.rows(); ++i) {
      const Eigen::Vector2d error = mapped(kSlant, matches.a.row(i)) - matches.b.row(i).transpose();
      if (error.norm() > 3) continue;
      ++right;
      bias += error;
    }
    EXPECT_GT(right, 200) << name(kind);
    EXPECT_GT(right, 0.85 * matches.a.rows()) << name(kind);
    EXPECT_LT(bias.norm() / right, 0.12) << name(kind);
  }
}

TEST_P(OnEveryTarget, SiftAgreesWithOpenCv) {
  std::vector<cv::KeyPoint> theirs;
  cv::Mat1f descriptors;
  cv::SIFT::create(400)->detectAndCompute(scene(), cv::noArray(), theirs, descriptors);
  // cv::SIFT doubles its input, which also moves its points by a quarter of a pixel.
  const Features ours = detect(
      {scene()}, kFrame, {.max_features = 20'000, .detect_megapixels = 4e-6 * scene().total()});
  int found = 0;
  double likeness = 0;
  for (int k = 0; k < std::ssize(theirs); ++k) {
    const Eigen::RowVector2d point(theirs[k].pt.x - 0.25, theirs[k].pt.y - 0.25);
    const float angle = theirs[k].angle * std::numbers::pi_v<float> / 180;
    const Eigen::Matrix2f frame = theirs[k].size / 2 * Eigen::Rotation2Df(angle).matrix();
    for (int i = 0; i < ours.count(); ++i) {
      if ((ours.points.row(i) - point).norm() > 0.3 || !ours.frames[i].isApprox(frame, 0.2F))
        continue;
      ++found;
      // Its directions run the other way round, and its values are not rooted.
      const double sum = cv::sum(descriptors.row(k))[0];
      for (int bin = 0; bin < 128; ++bin) {
        likeness += ours.descriptors[128 * i + bin] / 512.0 *
                    std::sqrt(descriptors(k, bin / 8 * 8 + (8 - bin % 8) % 8) / sum);
      }
      break;
    }
  }
  EXPECT_GT(found, 0.75 * theirs.size());
  EXPECT_GT(likeness / found, 0.98);
}

TEST_P(OnEveryTarget, PatchesAlignToAFractionOfAPixel) {
  const cv::Mat other = warped(scene(), kSlant) * 0.6 + 30;
  AffineMatches rough;
  const Points<2> corners = find_corners({{scene()}, kFrame}, 300);
  for (const auto corner : corners.rowwise()) {
    rough.push_back(
        match_at([](const Eigen::Vector2d& point) { return mapped(kSlant, point); }, corner, 4));
    rough.back().b += Eigen::Vector2d(1.7, -1.2);
  }
  const auto aligned_with = [&](const cv::Mat& picture) {
    auto ties =
        align_patches({{scene()}, kFrame}, {{picture}, kFrame}, rough, LocalAffine::known, 1);
    std::erase_if(ties, [](const AffineMatch& tie) { return !tie.aligned; });
    return ties;
  };
  const auto ties = aligned_with(other);
  ASSERT_GT(ties.size(), 180);
  double total = 0;
  for (const auto& tie : ties) total += (mapped(kSlant, tie.a) - tie.b).norm();
  EXPECT_LT(total / ties.size(), 0.06);
  EXPECT_LT(aligned_with(texture(scene().size(), 2)).size(), 10);
}

TEST(Features, SpreadIntoTheFaintHalfAndStayOutOfTheMask) {
  cv::Mat pixels = scene().clone();
  pixels.colRange(240, 480) = pixels.colRange(240, 480) * 0.25 + 96;
  cv::Mat mask(pixels.size(), CV_8U, 255);
  mask.rowRange(0, 100) = 0;
  const Features found = detect({pixels, mask}, kFrame).first(300);
  ASSERT_EQ(found.count(), 300);
  EXPECT_GT((found.points.col(0).array() > 250).count(), 45);
  EXPECT_GT(found.points.col(1).minCoeff(), 102);
}

TEST(Features, TinyAndBlankPicturesGiveNone) {
  for (const FeatureKind kind : {FeatureKind::sift, FeatureKind::orb}) {
    for (const Size size : {Size{1, 1}, Size{2, 900'000}, Size{19, 21}, Size{300, 200}}) {
      const Picture blank{cv::Mat(size.height, size.width, CV_8U, 77)};
      EXPECT_EQ(detect(blank, size, {kind}).count(), 0);
      EXPECT_EQ(find_corners({blank, size}, 100).rows(), 0);
    }
  }
}

}  // namespace
}  // namespace tiepoint::testing
