#include "tiepoint/stitch/alignment_file.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "scene.h"
#include "support/scratch.h"

namespace tiepoint::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Never change this file: users have ones like it.
const std::string kVersion1 = asset("../tests/stitch/alignment-version-1.json");

TEST(AlignmentFile, Version1KeepsItsMeaning) {
  const Alignment alignment = read_alignment(kVersion1);
  // The top right pixel, moved by the mesh, lies (200, -149) from the centre.
  const double stretch = 1 / (1 - 0.1 * (200 * 200 + 149 * 149) / (250.0 * 250));
  const double x = 200 * stretch / 400;
  const double y = -149 * stretch / 400;
  const Eigen::Vector2d point = *alignment.to_panorama(alignment.find("right.png"), {399, 0});
  EXPECT_NEAR(point.x(), 90 + 200 * (std::atan(x) + std::asin(0.6)), 1e-9);
  EXPECT_NEAR(point.y(), 70 + 200 * y / std::hypot(x, 1), 1e-9);

  const auto photos = photos_of({Shot(), Shot{180}, Shot{36.87, 0, 0, 400, -0.1}});
  const Panorama panorama = stitch(photos, alignment);
  EXPECT_EQ(panorama.size(), (Size{620, 320}));
  ASSERT_EQ(panorama.left_out.size(), 1);
  EXPECT_EQ(panorama.left_out[0].index, 1);
  EXPECT_LT(
      mean_difference(panorama.image(false)({176, 150, 20, 20}), Shot().take()({190, 140, 20, 20})),
      8);
}

TEST(AlignmentFile, GivesTheSamePixelsWhateverTheOrder) {
  std::vector<Photo> photos = photos_of({Shot{-20, 3}, Shot{5, 0, 2}, Shot{30}});
  const Panorama first = stitch(photos);
  const Panorama small = stitch(photos, {.scale = 0.3, .crop = true});
  const Alignment saved = alignment_from_json(alignment_to_json(small.alignment));
  EXPECT_EQ(alignment_to_json(saved), alignment_to_json(small.alignment));
  std::swap(photos[0], photos[2]);
  EXPECT_EQ(largest_difference(stitch(photos, saved).image(), first.image()), 0);

  photos[1] = Photo::from_pixels(subject(), "other.png");
  EXPECT_THAT([&] { stitch(photos, saved); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("other.png is 700 x 400")));
  photos.pop_back();
  EXPECT_THROW(stitch(photos, saved), std::invalid_argument);
}

TEST(AlignmentFile, Version1IsSavedAgainWhole) {
  const std::string text = contents(kVersion1);
  EXPECT_EQ(nlohmann::json::parse(alignment_to_json(alignment_from_json(text))),
            nlohmann::json::parse(text));
}

TEST(AlignmentFile, OnlyACameraThatVersion1CannotHoldNeedsVersion2) {
  const auto version = [](const Alignment& alignment) {
    return nlohmann::json::parse(alignment_to_json(alignment))["version"];
  };
  EXPECT_EQ(version(stitch(photos_of(halves())).alignment), 1);
  EXPECT_EQ(
      version(
          stitch(photos_of({Shot{-20, 3, 0, 400, -0.05}, Shot{5, 0, 2, 400, -0.05}})).alignment),
      1);

  const Camera camera = {120, 121, 205, 144, 0, {0.02, -0.003}, Lens::fisheye};
  const auto photos = photos_of(row_through(camera, 2, 80));
  const Panorama first = stitch(photos, {.camera = Calibration{camera}});
  EXPECT_EQ(version(first.alignment), 2);
  std::string text = alignment_to_json(first.alignment);
  const Alignment saved = alignment_from_json(text);
  EXPECT_EQ(saved.photos.at(1).camera, camera);
  EXPECT_EQ(largest_difference(stitch(photos, saved).image(), first.image()), 0);
  EXPECT_THROW(stitch(photos, saved, {.camera = Calibration{camera}}), std::invalid_argument);

  text.replace(text.find("fisheye"), 7, "division");
  EXPECT_THAT([&] { alignment_from_json(text); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("photos[0].camera.distortion")));
}

TEST(AlignmentFile, NamesWhatIsWrong) {
  const std::array<std::string, 3> cases[] = {
      {"\"version\": 1", "\"version\": 3", "use a newer one"},
      {"tiepoint-alignment", "other", "not a saved alignment"},
      {"\"index\": 2", "\"index\": 3", "photos[1].index"},
      {"\"index\": 2", "\"index\": 0", "photos[1].index"},
      {"\"rows\": 2", "\"rows\": 3", "photos[1].mesh.offsets"},
      {"[0.8, 0, 0.6]", "[8, 0, 0.6]", "a rotation"},
      {"\"wraps\": false", "\"wraps\": true", "canvas.wraps"},
      {"\"origin\"", "\"start\"", "canvas.origin is missing"},
      {"cylinder", "auto", "canvas.projection"},
      {"\"motion\"", "motion", "line 4"}};
  for (const auto& change : cases) {
    std::string text = contents(kVersion1);
    text.replace(text.find(change[0]), change[0].size(), change[1]);
    EXPECT_THAT([&] { alignment_from_json(text); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(change[2])));
  }
}

}  // namespace
}  // namespace tiepoint::testing
