#include "tiepoint/features/two_view.h"

#include <gmock/gmock.h>

#include "support/pictures.h"

namespace tiepoint::testing {
namespace {

using Eigen::Matrix3d;

const cv::Size kSize(640, 480);
const Matrix3d kTruth{{0.9, 0.15, 10}, {-0.12, 0.95, 40}, {1e-4, -1e-4, 1}};

Photo photo(const cv::Mat& pixels, const cv::Mat& mask = {}) {
  return Photo::from_pixels(pixels, "photo", mask);
}

TEST(TwoView, AHomographyIsFoundToHundredthsOfAPixel) {
  const cv::Mat a = texture(kSize);
  for (const FeatureKind kind : {FeatureKind::sift, FeatureKind::orb}) {
    const auto found =
        homography_between(photo(a), photo(warped(a, kTruth) * 0.7), {.features = {kind}});
    ASSERT_TRUE(found.ok());
    EXPECT_LT(gap(*found.model, kTruth, kSize), 0.03) << name(kind);
    ASSERT_EQ(std::ssize(found.inliers), found.matches.a.rows());
    for (int row = 0; row < found.matches.a.rows(); ++row) {
      const double residual =
          (mapped(*found.model, found.matches.a.row(row)) - found.matches.b.row(row).transpose())
              .norm();
      ASSERT_EQ(found.inliers[row] != 0, residual <= found.threshold);
    }
  }
}

TEST(TwoView, ASteepViewIsFoundByTryingHarder) {
  const Matrix3d steep{{0.27, 0.1, 220}, {-0.05, 1, 10}, {0, 0, 1}};
  cv::Mat a = texture(kSize);
  cv::GaussianBlur(a, a, {}, 1.2);
  const Photo b = photo(warped(a, steep));
  EXPECT_FALSE(homography_between(photo(a), b, {.try_harder = false}).ok());
  const auto found = homography_between(photo(a), b);
  ASSERT_TRUE(found.ok());
  EXPECT_LT(gap(*found.model, steep, kSize), 0.1);
}

TEST(TwoView, UnrelatedPhotosAreRefused) {
  const Photo a = photo(texture(kSize, 1));
  const Photo b = photo(texture(kSize, 2));
  const Camera camera{600, 600, 320, 240};
  const PairOptions quick{{.max_features = 600, .detect_megapixels = 0.1}};
  EXPECT_EQ(homography_between(a, b, quick).status, Status::no_consensus);
  EXPECT_EQ(pose_between(a, b, camera, camera, quick).status, Status::no_consensus);
}

TEST(TwoView, AMaskHidesAnOverlayThatWouldWin) {
  const cv::Mat a = texture(kSize);
  cv::Mat b = warped(a, kTruth);
  a.rowRange(0, 320).copyTo(b.rowRange(0, 320));
  cv::Mat mask(kSize, CV_8U, 255);
  mask.rowRange(0, 320) = 0;
  EXPECT_LT(gap(homography_between(photo(a), photo(b)).model.value(), Matrix3d::Identity(), kSize),
            0.1);
  EXPECT_LT(gap(homography_between(photo(a), photo(b, mask)).model.value(), kTruth, kSize), 0.3);
}

TEST(TwoView, TheThreadCountChangesNothing) {
  const cv::Mat a = texture(kSize);
  const auto with = [&](int threads) {
    return homography_between(photo(a), photo(warped(a, kTruth)), {.threads = threads})
        .model.value();
  };
  EXPECT_EQ(with(1), with(5));
}

TEST(TwoView, ManyPhotosAreOpenedOnceAndABadOneIsSkipped) {
  constexpr int kCount = 11;
  const cv::Mat strip = texture({200 + 20 * kCount, 150});
  const auto crop = [&](int i) { return photo(strip.colRange(20 * i, 20 * i + 200)); };
  std::vector<int> opened(kCount);
  const auto open = [&](int i) {
    ++opened[i];
    return i == 4 ? throw FileError("four.jpg", "is cut off") : crop(i);
  };
  int pairs = 0;
  const auto take = [&](int a, int b, const Matches& matches) {
    ++pairs;
    EXPECT_TRUE(a < b && b <= a + 2);
    EXPECT_EQ(matches.b, match_photos(crop(a), crop(b), {.try_harder = false}).b);
  };
  const std::vector<std::string> problems = match_all(kCount, open, take, {.threads = 1}, 2);
  EXPECT_THAT(opened, ::testing::Each(1));
  EXPECT_EQ(pairs, 2 * kCount - 3 - 4);
  EXPECT_EQ(problems[4], "four.jpg: is cut off");
  EXPECT_EQ(std::ranges::count(problems, ""), kCount - 1);
}

}  // namespace
}  // namespace tiepoint::testing
