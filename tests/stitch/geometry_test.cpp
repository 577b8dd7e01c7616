#include <gmock/gmock.h>

#include "scene.h"
#include "tiepoint/stitch/place/canvas.h"
#include "tiepoint/stitch/place/place.h"

namespace tiepoint::testing {
namespace {

using Eigen::Vector2d;
using ::testing::HasSubstr;

/// Checks every relative rotation, focal length and distortion against the truth.
void expect_cameras(const Panorama& panorama, const std::vector<Shot>& shots,
                    double degrees = 0.1) {
  ASSERT_TRUE(panorama.ok()) << panorama.reason;
  const std::vector<Placement>& photos = panorama.alignment.photos;
  ASSERT_EQ(photos.size(), shots.size());
  EXPECT_EQ(panorama.alignment.motion, CameraMotion::turning);
  for (std::size_t i = 0; i < shots.size(); ++i) {
    const Eigen::Matrix3d found =
        photos[0].scene_from_photo.transpose() * photos[i].scene_from_photo;
    const Eigen::Matrix3d truth =
        shots[0].scene_from_photo().transpose() * shots[i].scene_from_photo();
    EXPECT_LT(Eigen::AngleAxisd(found * truth.transpose()).angle(), degrees * kDegree) << i;
    const Shot& shot = shots[i];
    const Placement expected{
        .name = {},
        .size = photos[i].size,
        .camera = shot.camera.value_or(
            centred_camera(photos[i].size, shot.focal_length, Lens::division, shot.distortion))};
    EXPECT_EQ(photos[i].camera.lens, expected.camera.lens) << i;
    EXPECT_NEAR(photos[i].camera.fx / expected.camera.fx, 1, 0.005) << i;
    EXPECT_NEAR(photos[i].distortion(), expected.distortion(), 0.003) << i;
    EXPECT_TRUE(photos[i].mesh.offsets.empty()) << "aligned photos need no local warp";
  }
}

TEST(Stitch, FindsTwoCamerasAndKeepsLinesStraight) {
  const std::vector<Shot> shots = {{-14, 2, 1}, {15, -1, -2}};
  const Panorama panorama = stitch(photos_of(shots));
  expect_cameras(panorama, shots);
  EXPECT_EQ(panorama.alignment.output.projection, Projection::plane);
}

TEST(Stitch, FindsLensDistortionAndLevelsATiltedRow) {
  std::vector<Shot> shots;
  for (const double yaw : {30, -60, 0, 60, -30}) shots.push_back({yaw, 12, 0, 400, -0.06});
  const Panorama panorama = stitch(photos_of(shots));
  expect_cameras(panorama, shots, 0.2);
  EXPECT_EQ(panorama.alignment.output.projection, Projection::cylinder);
  for (const Placement& photo : panorama.alignment.photos) {
    EXPECT_NEAR(std::asin(-photo.scene_from_photo(1, 2)) / kDegree, 12, 1);
  }
}

TEST(Stitch, FindsAZoomBetweenPhotos) {
  const std::vector<Shot> shots = {{-25}, {0, 3, 0, 480}, {22}};
  expect_cameras(stitch(photos_of(shots)), shots, 0.2);
}

TEST(Stitch, FindsAFisheyeAndClosesItsRing) {
  // Equisolid, and 180 degrees from side to side.
  const auto shots = row_through({142, 142, 199.5, 149.5, 0, {-1.0 / 24}, Lens::fisheye}, 4, 90);
  const std::vector<Photo> photos = photos_of(shots);
  for (const LensChoice lens : {LensChoice::automatic, LensChoice::fisheye}) {
    const Panorama panorama = stitch(photos, {.lens = lens});
    expect_cameras(panorama, shots);
    EXPECT_TRUE(panorama.alignment.output.wraps);
    EXPECT_THAT(panorama.warnings, ::testing::IsEmpty());
  }
  for (const Placement& photo :
       stitch(photos, {.lens = LensChoice::rectilinear}).alignment.photos) {
    EXPECT_EQ(photo.camera.lens, Lens::division);
  }
}

TEST(Stitch, KeepsACalibrationAsItIs) {
  const Camera fisheye = {120, 121, 205, 144, 0, {0.02, -0.003}, Lens::fisheye};
  const Camera barrel = {380, 372, 190, 160, 0, {-0.2, 0.06, 0.002, -0.001}};
  for (const auto& shots : {row_through(fisheye, 3, 100), row_through(barrel, 3, 30)}) {
    const Panorama panorama = stitch(photos_of(shots), {.camera = Calibration{*shots[0].camera}});
    expect_cameras(panorama, shots);
    for (const Placement& photo : panorama.alignment.photos) {
      EXPECT_EQ(photo.camera, shots[0].camera);
    }
  }
  const auto photos = photos_of(halves());
  const Calibration pinhole = {{500, 500, 210, 190}};
  EXPECT_EQ(largest_difference(stitch(photos, {.camera = pinhole}).image(false), subject()), 0);
  EXPECT_THROW(stitch(photos, {.camera = pinhole, .lens = LensChoice::fisheye}),
               std::invalid_argument);
  EXPECT_THROW(stitch(photos, {.motion = CameraMotion::flat, .camera = Calibration{fisheye}}),
               std::invalid_argument);
  EXPECT_THROW(stitch(photos, {.camera = Calibration{barrel, Size{800, 600}}}), FileError);
  EXPECT_THROW(stitch(photos_of({subject(), halves()[0]}), {.camera = pinhole}),
               std::invalid_argument);
}

TEST(Stitch, PutsATallColumnOnALyingCylinder) {
  const std::vector<Shot> shots = {{0, -48}, {1, -24}, {0, 0}, {-1, 24}, {0, 48}};
  const Panorama panorama = stitch(photos_of(shots));
  expect_cameras(panorama, shots, 0.3);
  EXPECT_TRUE(panorama.alignment.output.sideways);
  EXPECT_NEAR(panorama.size().height, 400 * (96 + 41.1) * kDegree, 20);
}

TEST(Stitch, ClosesARingGivenInAnyOrderAndWrapsWithoutASeam) {
  std::vector<Shot> shots;
  for (int k = 0; k < 11; ++k) {
    shots.push_back({k * 4 % 11 * 360.0 / 11 + 16, k % 3 - 1.0, k % 2 - 0.5});
  }
  std::vector<cv::Mat> pictures;
  for (const Shot& shot : shots) pictures.push_back(shot.take() * (1 - shot.yaw / 1500));
  const std::vector<Photo> photos = photos_of(pictures);
  const Panorama panorama = stitch(photos, {.crop = true});
  expect_cameras(panorama, shots);
  ASSERT_TRUE(panorama.alignment.output.wraps);
  EXPECT_NEAR(panorama.size().width, 400 * 360 * kDegree, 9);
  const cv::Mat image = panorama.image();
  const int last = image.cols - 1;
  EXPECT_LT(mean_difference(image.col(0), image.col(last)),
            1.6 * mean_difference(image.col(last - 1), image.col(last)));
  EXPECT_THAT(stitching::photo_sphere_metadata(panorama.alignment.output),
              HasSubstr("FullPanoWidthPixels=\"" + std::to_string(image.cols)));
  EXPECT_THROW(stitch(photos, panorama.alignment, {.projection = Projection::plane}),
               std::invalid_argument);
}

TEST(Stitch, CoversThePole) {
  std::vector<Shot> shots = {{0, 88, 0, 250}};
  for (int k = 0; k < 6; ++k) shots.push_back({60.0 * k, 45, 0, 250});
  const Panorama panorama = stitch(photos_of(shots));
  ASSERT_TRUE(panorama.ok());
  EXPECT_EQ(panorama.alignment.output.projection, Projection::sphere);
  cv::Mat alpha;
  cv::extractChannel(panorama.image().rowRange(0, 200), alpha, 3);
  EXPECT_EQ(cv::countNonZero(alpha == 0), 0);
}

TEST(Stitch, PlacesTurnedAndTiltedViewsOfAFlatSubject) {
  const cv::Mat whole = colour_texture({1100, 500});
  const std::vector<Eigen::Matrix3d> photo_from_whole = {
      Eigen::Matrix3d{{1, 0.03, -20}, {-0.03, 1, -40}, {0, 2e-4, 1}},
      Eigen::Matrix3d{{1, -0.05, -270}, {0.05, 1, -90}, {0, -2e-4, 1}},
      Eigen::Matrix3d{{1.1, 0, -620}, {0, 1.1, -50}, {1e-4, 0, 1}}};
  std::vector<cv::Mat> pictures;
  for (const auto& h : photo_from_whole) pictures.push_back(warped(whole, h)({0, 0, 480, 340}));
  const Panorama panorama = stitch(photos_of(pictures));
  ASSERT_EQ(panorama.alignment.photos.size(), 3);
  EXPECT_EQ(panorama.alignment.motion, CameraMotion::flat);
  const Eigen::Matrix3d found =
      panorama.alignment.homography(2)->inverse() * *panorama.alignment.homography(1);
  EXPECT_LT(gap(found, photo_from_whole[2] * photo_from_whole[1].inverse(), {480, 340}), 0.5);
}

TEST(Stitch, MatchesFewPairsOfAShuffledGridAndGivesItBackExactly) {
  const cv::Mat whole = texture({1100, 830});
  std::vector<cv::Mat> tiles;
  for (int k = 0; k < 20; ++k) {
    tiles.push_back(whole({k * 7 % 20 % 5 * 200, k * 7 % 20 / 5 * 190, 300, 260}));
  }
  int matched = 0;
  const Panorama panorama = stitch(photos_of(tiles), {}, [&](std::string_view stage, double share) {
    matched += stage == "matching" && share > 0 ? 1 : 0;
  });
  EXPECT_EQ(largest_difference(panorama.image(false), whole), 0);
  EXPECT_LT(matched, 5 * 20);
}

TEST(Stitch, AbsorbsParallaxAndLeavesTheFarSideAlone) {
  // The lower a thing is in the right photo, the nearer, and the further it has shifted.
  const auto parallax = [](double y) { return 14 * std::pow(std::max(0.0, y / 200 - 1), 2); };
  std::vector<cv::Mat> pictures = halves();
  cv::Mat2f where(pictures[1].size());
  for_each_pixel<cv::Vec2f>(
      where, [&](cv::Vec2f& at, int x, int y) { at = cv::Vec2f(250 + x - parallax(y), y); });
  cv::remap(subject(), pictures[1], where, {}, cv::INTER_CUBIC);
  const auto ghost = [&](const Alignment& alignment) {
    double worst = 0;
    for (double y = 20; y < 390; y += 20) {
      const Vector2d right = *alignment.to_panorama(1, {100 + parallax(y), y});
      worst = std::max(worst, (*alignment.to_panorama(0, {350, y}) - right).norm());
    }
    return worst;
  };
  const Alignment bent = stitch(photos_of(pictures)).alignment;
  EXPECT_GT(ghost(stitch(photos_of(pictures), {.local_warp = false}).alignment), 2);
  EXPECT_LT(ghost(bent), 0.6);
  for (double y = 0; y < 400; y += 50) {
    EXPECT_LT(bent.photos[0].mesh.offset({0, y}, bent.photos[0].size).norm(), 1);
  }
}

TEST(Stitch, FollowsTheGroundAcrossAGapWithNoDetail) {
  const auto parallax = [](double y) { return 0.22 * std::max(0.0, y - 200); };
  cv::Mat whole = subject().clone();
  whole.rowRange(215, 300).setTo(cv::Scalar::all(128));
  std::vector<cv::Mat> pictures = halves(whole);
  const Eigen::Matrix3d ground{{1, 0.22, -250 - 0.22 * 200}, {0, 1, 0}, {0, 0, 1}};
  warped(whole, ground)({0, 200, 450, 200}).copyTo(pictures[1].rowRange(200, 400));
  const Alignment alignment = stitch(photos_of(pictures)).alignment;
  for (const double y : {50, 150, 320, 380}) {
    const Vector2d right = *alignment.to_panorama(1, {100 + parallax(y), y});
    EXPECT_LT((*alignment.to_panorama(0, {350, y}) - right).norm(), 1) << y;
  }
}

TEST(Stitch, KeepsAColumnOverTheZenithCompact) {
  std::vector<Shot> shots;
  for (int k = 0; k < 8; ++k) shots.push_back({28.0 * k - 98, 0, 90});
  const Panorama panorama = stitch(photos_of(shots));
  ASSERT_EQ(panorama.alignment.photos.size(), 8);
  EXPECT_TRUE(panorama.alignment.output.sideways);
  EXPECT_LT(panorama.size().width, 450);
}

TEST(Stitch, IsNotHeldByATimestamp) {
  std::vector<cv::Mat> pictures = halves();
  for (cv::Mat& picture : pictures) {
    picture.convertTo(picture, -1, 0.3, 90);
    for (const int y : {30, 385}) {
      cv::putText(picture, "2031-04-05 17:26:48 CAM 9", {5, y}, 0, 0.9, {255, 255, 0}, 2);
    }
  }
  const Panorama panorama = stitch(photos_of(pictures));
  ASSERT_TRUE(panorama.ok());
  EXPECT_EQ(panorama.size(), (Size{700, 400}));

  std::vector<cv::Mat> unrelated = {pictures[0], pictures[0].clone()};
  cv::flip(pictures[0].rowRange(50, 350), unrelated[1].rowRange(50, 350), 0);
  EXPECT_FALSE(stitch(photos_of(unrelated)).ok());
}

TEST(Stitch, NamesAStrayAndTakesRepeatsInItsStride) {
  const std::vector<cv::Mat> parts = halves();
  const cv::Mat stray = texture({400, 300}, 77);
  const auto photos =
      photos_of({stray, parts[0], stray, parts[1], parts[0], subject().colRange(1, 451)});
  const Panorama panorama = stitch(photos);
  EXPECT_EQ(largest_difference(panorama.image(false), subject()), 0);
  ASSERT_EQ(panorama.left_out.size(), 2);
  EXPECT_EQ(panorama.left_out[1].name, "photo 2");
  EXPECT_THAT(panorama.left_out[1].reason, HasSubstr("photo 0"));
  EXPECT_FALSE(stitch(photos, {.strict = true}).ok());
}

TEST(Stitch, PrefersANarrowSureOverlapToAWideLookAlike) {
  // The last photo repeats the top of the first, as twin buildings would.
  cv::Mat whole = colour_texture({1200, 300});
  whole({30, 0, 480, 90}).copyTo(whole({720, 0, 480, 90}));
  const std::vector<cv::Mat> parts = {whole.colRange(0, 480), whole.colRange(360, 840),
                                      whole.colRange(720, 1200)};
  const Panorama panorama = stitch(photos_of(parts));
  EXPECT_EQ(largest_difference(panorama.image(false), whole), 0);
  EXPECT_THAT(panorama.warnings, ::testing::IsEmpty());

  EXPECT_THAT(stitch(photos_of({parts[0], parts[2]})).warnings,
              ::testing::ElementsAre(HasSubstr("photo 1")));
}

TEST(Stitch, LooksPastARepeatedSignThatOutvotesTheOverlap) {
  cv::Mat whole = colour_texture({1140, 400});
  whole({20, 30, 480, 110}).copyTo(whole({640, 90, 480, 110}));
  const Panorama panorama = stitch(photos_of({whole.colRange(0, 600), whole.colRange(540, 1140)}));
  EXPECT_EQ(largest_difference(panorama.image(false), whole), 0);
}

TEST(Stitch, DoubtfulLinksDoNotOutvoteASureOne) {
  // Photos 0 to 2 lie in a tight row. Two doubtful links would pull photo 3 out of place.
  const auto link = [](int a, int b, double shift, bool doubtful) {
    stitching::Link made{{}, {}, doubtful ? 0.2 : 60, !doubtful, a, b};
    for (int k = 0; k < 60; ++k) {
      const Vector2d point(250 + k % 6 * 25, k * 4.5);
      made.matches.push_back({point, point - Vector2d(shift, 0), Eigen::Matrix2d::Identity(), 0});
    }
    return made;
  };
  const std::vector links = {link(0, 1, 50, false), link(1, 2, 50, false), link(2, 3, 100, false),
                             link(0, 3, 160, true), link(1, 3, 110, true)};
  const auto photos = photos_of(std::vector(4, cv::Mat(300, 400, CV_8U, 90)));
  const auto layout = stitching::lay_out(photos, links, {.motion = CameraMotion::flat});
  for (const auto& one : links) EXPECT_EQ(stitching::meets(one, layout.photos), one.sure);
}

TEST(Stitch, RefusesPhotosWithNothingInCommon) {
  const cv::Mat blank(300, 400, CV_8U, 90);
  const cv::Mat speck(1, 1, CV_8U, 90);
  const Panorama panorama = stitch(
      photos_of({texture({400, 300}, 5), texture({400, 300}, 6), blank, blank, speck, speck}));
  EXPECT_EQ(panorama.status, Status::no_consensus);
  EXPECT_EQ(panorama.left_out.size(), 6);
  EXPECT_THROW(panorama.image(), std::invalid_argument);
  EXPECT_THROW(stitch(photos_of(std::vector{blank})), std::invalid_argument);
}

TEST(Alignment, MapsPointsToThePixelsThatShowThem) {
  const std::vector<Shot> shots = {{-15, 4, 3, 400, -0.05}, {12, 0, 0, 400, -0.05}};
  const cv::Mat photo = shots[0].take();
  for (const Projection projection :
       {Projection::plane, Projection::cylinder, Projection::sphere}) {
    const Panorama panorama =
        stitch(photos_of(shots), {.projection = projection, .scale = 2, .crop = true});
    const cv::Mat image = panorama.image(false);
    for (const Vector2d& pixel : {Vector2d(80, 90), Vector2d(200, 220), Vector2d(330, 150)}) {
      const Vector2d point = *panorama.alignment.to_panorama(0, pixel);
      EXPECT_LT((*panorama.alignment.to_photo(0, point) - pixel).norm(), 0.01);
      cv::Mat shown;
      cv::getRectSubPix(image, {1, 1}, cv::Point2d(point.x(), point.y()), shown);
      EXPECT_LT(largest_difference(shown, photo(cv::Rect(pixel.x(), pixel.y(), 1, 1))), 4);
    }
    EXPECT_FALSE(panorama.alignment.to_photo(1, {0, 0}));
  }
}

}  // namespace
}  // namespace tiepoint::testing
