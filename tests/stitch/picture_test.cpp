#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "scene.h"

namespace tiepoint::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

cv::Mat stitched(const std::vector<cv::Mat>& pictures, const StitchOptions& options = {}) {
  return stitch(photos_of(pictures), options).image(false);
}

/// The least and the greatest ratio of two pictures' brightness, over blocks and channels.
std::pair<double, double> ratio_range(const cv::Mat& a, const cv::Mat& b) {
  cv::Mat3f blocks[2] = {a, b};
  for (cv::Mat3f& picture : blocks) cv::resize(picture, picture, {28, 8}, 0, 0, cv::INTER_AREA);
  std::pair<double, double> range;
  cv::minMaxLoc(cv::Mat(blocks[0] / blocks[1]).reshape(1), &range.first, &range.second);
  return range;
}

TEST(Picture, CropsComeBackExactlyInEveryFormatOnEveryTarget) {
  cv::Mat deep;
  subject().convertTo(deep, CV_16U, 15.3, 1000);
  cv::Mat deep_grey;
  cv::extractChannel(deep, deep_grey, 0);
  for (const cv::Mat& whole : {subject(), texture({700, 400}), deep, deep_grey}) {
    const Panorama panorama = stitch(photos_of(halves(whole)), {.crop = true});
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_EQ(largest_difference(panorama.image(false), whole), 0) << hwy::TargetName(target);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Picture, TargetsThreadsAndTheCacheChangeNothing) {
  const auto photos = photos_of({Shot{-25, 2}.take(), Shot{0, 0, 4}.take() * 0.8, Shot{25}.take()});
  const Panorama panorama = stitch(photos, {.threads = 1});
  const cv::Mat image = panorama.image();
  EXPECT_EQ(largest_difference(image, stitch(photos, {.cache_megabytes = 0, .threads = 5}).image()),
            0);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_LT(mean_difference(panorama.image(), image), 0.01) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Picture, EvensOutExposureWhiteBalanceAndVignetting) {
  const cv::Mat whole = subject() * 0.7;
  std::vector<cv::Mat> pictures = halves(whole);
  cv::multiply(pictures[1], cv::Scalar(1.3, 1.2, 1.05), pictures[1]);
  for (cv::Mat& picture : pictures) {
    for_each_pixel<cv::Vec3b>(picture, [](cv::Vec3b& pixel, int x, int y) {
      pixel *= 1 - 0.25 * (std::pow(x - 224.5, 2) + std::pow(y - 199.5, 2)) / (301 * 301);
    });
  }
  cv::Mat expected;  // The photos meet half way.
  cv::multiply(whole, cv::Scalar(std::sqrt(1.3), std::sqrt(1.2), std::sqrt(1.05)), expected);
  const auto [least, most] = ratio_range(stitched(pictures), expected);
  EXPECT_GT(least, 0.97);
  EXPECT_LT(most, 1.03);
}

TEST(Picture, AVeryLargeGainIsTakenBackGradually) {
  std::vector<cv::Mat> pictures = halves(subject() * 0.8);
  pictures[1] *= 0.2;
  cv::Mat3f columns[2] = {stitched(pictures), cv::Mat(subject() * 0.8)};
  for (cv::Mat3f& picture : columns) cv::reduce(picture, picture, 0, cv::REDUCE_AVG);
  const cv::Mat3f ratio = columns[0] / columns[1];
  EXPECT_GT(ratio(0, 0)[1], 0.55);  // Meeting half way would give 0.45 throughout.
  EXPECT_LT(ratio(0, 699)[1], 0.38);
  EXPECT_LT(largest_difference(ratio.colRange(0, 690), ratio.colRange(10, 700)), 0.025);
}

TEST(Picture, ScreenshotsUnderAFixedHeaderComeBackExactly) {
  cv::Mat page(900, 500, CV_8UC3, cv::Scalar::all(255));
  cv::RNG random(3);
  for (int y = 60; y < 900; y += 20) {
    std::string line(random.uniform(20, 45), ' ');
    for (char& letter : line) letter = static_cast<char>(random.uniform('a', 'z'));
    cv::putText(page, line, {10, y}, 0, 0.5, {30, 30, 30}, 1, cv::LINE_AA);
  }
  page.rowRange(0, 40).setTo(cv::Scalar(30, 60, 90));
  cv::putText(page, "Home  About  Search", {10, 30}, 0, 0.9, {255, 255, 255}, 2);
  std::vector<cv::Mat> screens;
  for (const int top : {0, 233, 500}) {
    screens.push_back(page.rowRange(top, top + 400).clone());
    page.rowRange(0, 40).copyTo(screens.back().rowRange(0, 40));
  }
  EXPECT_EQ(largest_difference(stitched(screens), page), 0);
}

TEST(Picture, BlendingAloneSpreadsAStepWide) {
  std::vector<cv::Mat> pictures = halves(subject() * 0.7);
  pictures[1] += cv::Scalar::all(30);
  cv::Mat3f added =
      cv::Mat3f(stitched(pictures, {.even_exposure = false})) - cv::Mat3f(subject() * 0.7);
  cv::reduce(added, added, 0, cv::REDUCE_AVG);
  EXPECT_LT(largest_difference(added.colRange(0, 690), added.colRange(10, 700)), 3);
  EXPECT_NEAR(added(0, 699)[0] - added(0, 0)[0], 30, 2);
}

TEST(Picture, AThingThatMovedIsWholeOrGone) {
  std::vector<cv::Mat> pictures = halves();
  const cv::Rect thing(315, 150, 70, 90);
  pictures[0](thing).setTo(cv::Scalar(255, 0, 255));
  const cv::Mat image = stitched(pictures);
  EXPECT_LE(std::min(largest_difference(image, subject()),
                     largest_difference(image.colRange(0, 450), pictures[0])),
            1);
}

TEST(Picture, MaskedPixelsStayOutAndUncoveredOnesAreTransparent) {
  std::vector<cv::Mat> pictures = halves();
  std::vector<cv::Mat> masks;
  for (cv::Mat& picture : pictures) {
    cv::Mat1b mask(picture.size(), 255);
    mask({masks.empty() ? 380 : 20, 100, 50, 150}) = 0;
    for (int y = 7; y < 400; y += 31) mask(y, masks.empty() ? 330 + y / 40 : 105 + y / 40) = 0;
    if (masks.empty()) mask({40, 40, 21, 13}) = 0;
    picture.setTo(cv::Scalar(0, 255, 0), mask == 0);
    masks.push_back(mask);
  }
  const std::vector photos = {Photo::from_pixels(pictures[0], "a", masks[0]),
                              Photo::from_pixels(pictures[1], "b", masks[1])};
  cv::Mat expected;
  cv::cvtColor(subject(), expected, cv::COLOR_RGB2RGBA);
  expected({40, 40, 21, 13}) = cv::Scalar::all(0);
  EXPECT_LE(largest_difference(stitch(photos).image(), expected), 1);
  EXPECT_EQ(stitch(photos, {.crop = true}).size(), (Size{700 - 61, 400}));
}

TEST(Picture, GreyAndColourGiveColourButAStrayHasNoSay) {
  cv::Mat grey;
  cv::cvtColor(subject(), grey, cv::COLOR_RGB2GRAY);
  const cv::Mat mixed = stitched({halves(grey)[0], halves()[1]});
  ASSERT_EQ(mixed.channels(), 3);
  EXPECT_LT(mean_difference(mixed.colRange(550, 700), subject().colRange(550, 700)), 3);
  EXPECT_LT(mean_difference(cv::Mat(mixed.colRange(0, 150).clone().reshape(1, 60000).col(0)),
                            grey.colRange(0, 150).clone().reshape(1, 60000)),
            3);
  EXPECT_EQ(largest_difference(stitched({halves(grey)[0], halves(grey)[1], Shot().take()}), grey),
            0);
}

TEST(Picture, ScalesWithoutAliasing) {
  cv::Mat whole = subject().clone();
  for (int x = 0; x < whole.cols; x += 2) whole({x, 0, 1, 100}) += cv::Scalar::all(60);
  cv::Mat expected;
  cv::resize(whole, expected, {140, 80}, 0, 0, cv::INTER_AREA);
  const cv::Mat image = stitched(halves(whole), {.scale = 0.2});
  ASSERT_EQ(image.size(), expected.size());
  EXPECT_LT(mean_difference(image, expected), 1);
  EXPECT_EQ(stitched(halves(), {.scale = 0.001, .crop = true}).size(), cv::Size(1, 1));
}

TEST(Picture, CropLeavesNoHoleAndLittleToGain) {
  const auto photos = photos_of({Shot{-20, 3, 2}, Shot{5, -2, -3}, Shot{30, 1}});
  const Panorama whole = stitch(photos);
  const Canvas kept = stitch(photos, {.crop = true}).alignment.output;
  const Eigen::Vector2d corner = whole.alignment.output.origin - kept.origin;
  const cv::Rect window(cvRound(corner.x()), cvRound(corner.y()), kept.size.width,
                        kept.size.height);
  cv::Mat alpha;
  cv::extractChannel(whole.image(), alpha, 3);
  EXPECT_EQ(cv::countNonZero(alpha(window) == 0), 0);
  for (const cv::Rect larger : {window + cv::Size(1, 0), window + cv::Size(0, 1)}) {
    EXPECT_TRUE(!larger.br().inside({0, 0, alpha.cols + 1, alpha.rows + 1}) ||
                cv::countNonZero(alpha(larger) == 0) > 0);
  }
  EXPECT_GT(window.area(), 0.6 * alpha.total());
}

TEST(Report, KeepsNamesAsTextAndNeedsNoOtherFile) {
  const std::vector photos = {Photo::from_pixels(halves()[0], "<script>a&b.png"),
                              Photo::from_pixels(halves()[1], "caf\xe9.png"),
                              Photo::from_pixels(Shot().take(), "\"><img src=x>")};
  const std::string html = stitch(photos).report_html();
  EXPECT_THAT(html, HasSubstr("&lt;script&gt;a&amp;b.png"));
  EXPECT_THAT(html, HasSubstr("caf\xef\xbf\xbd.png"));
  EXPECT_THAT(html, HasSubstr("no overlap"));
  for (const char* outside : {"<script", "<img", "://"}) EXPECT_THAT(html, Not(HasSubstr(outside)));
}

}  // namespace
}  // namespace tiepoint::testing
