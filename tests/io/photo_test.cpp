#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <map>
#include <vips/vips8>

#include "support/pictures.h"
#include "support/scratch.h"
#include "tiepoint/io/photo_output.h"

namespace tiepoint::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using vips::VImage;
using Photos = InScratchFolder;
using Tags = std::map<std::string, std::string>;

Picture whole(const Path& path, const Path& mask = {}) {
  const Photo photo = Photo::open(path, mask);
  return photo.read(photo.size(), photo.format());
}

cv::Mat with_alpha(const cv::Mat& colour, const cv::Mat& alpha) {
  cv::Mat both;
  cv::merge(std::vector{colour, alpha}, both);
  return both;
}

/// For libvips itself, which writes and checks the files that the library cannot.
VImage borrow(const cv::Mat& pixels) {
  VIPS_INIT("tests");
  return VImage::new_from_memory(pixels.data, pixels.total() * pixels.elemSize(), pixels.cols,
                                 pixels.rows, pixels.channels(), VIPS_FORMAT_UCHAR)
      .copy(VImage::option()->set("interpretation", pixels.channels() == 1
                                                        ? VIPS_INTERPRETATION_B_W
                                                        : VIPS_INTERPRETATION_sRGB));
}

Photo tagged(const Tags& tags, cv::Size size = {300, 200}) {
  const cv::Mat pixels = texture(size);
  VImage image = borrow(pixels).copy();
  for (const auto& [name, value] : tags) image.set(("exif-" + name).c_str(), value.c_str());
  image.jpegsave("tagged.jpg");
  return Photo::open("tagged.jpg");
}

TEST_F(Photos, LosslessTypesKeepEveryValue) {
  for (const char* name : {"a b [1].PNG", "фото 写真.TIF"}) {
    for (const int type : {CV_8UC1, CV_8UC3, CV_16UC1, CV_16UC3}) {
      cv::Mat pixels(75, 101, type);
      cv::randu(pixels, 0, CV_MAT_DEPTH(type) == CV_8U ? 256 : 65536);
      write_photo(name, pixels);
      EXPECT_EQ(cv::norm(whole(name).pixels, pixels), 0) << name << type;
    }
  }
}

TEST_F(Photos, LossyTypesComeClose) {
  cv::Mat pixels;
  cv::resize(colour_texture({32, 24}), pixels, {128, 96});
  for (const char* name : {"a.jpg", "a.webp", "a.heic", "a.avif"}) {
    write_photo(name, pixels);
    EXPECT_LT(mean_difference(whole(name).pixels, pixels), 4) << name;
  }
}

TEST_F(Photos, AllEightOrientationsComeOutUpright) {
  const cv::Mat pixels = texture({96, 64});
  for (int orientation = 1; orientation <= 8; ++orientation) {
    VImage image = borrow(pixels).copy();
    image.set(VIPS_META_ORIENTATION, orientation);
    image.jpegsave("turned.jpg", VImage::option()->set("Q", 100));
    image.autorot().pngsave("upright.png");
    const Photo turned = Photo::open("turned.jpg");
    const Photo upright = Photo::open("upright.png");
    ASSERT_EQ(turned.size(), upright.size());
    EXPECT_LT(mean_difference(whole("turned.jpg").pixels, whole("upright.png").pixels), 1);
    const Size half = turned.quick_size(1000);
    EXPECT_LT(mean_difference(turned.read_grey(half).pixels, upright.read_grey(half).pixels), 2);
  }
}

TEST_F(Photos, OddSidesShrinkIntoPlaceInEveryOrientation) {
  cv::Mat pixels = cv::Mat::zeros(247, 327, CV_8U);
  cv::circle(pixels, {270, 190}, 40, 200, cv::FILLED);
  for (int orientation = 1; orientation <= 8; ++orientation) {
    VImage image = borrow(pixels).copy();
    image.set(VIPS_META_ORIENTATION, orientation);
    image.jpegsave("turned.jpg", VImage::option()->set("Q", 100));
    const Photo photo = Photo::open("turned.jpg");
    const Size small = photo.quick_size(1000);
    const cv::Moments full = cv::moments(whole("turned.jpg").pixels - 4);
    const cv::Moments disc = cv::moments(photo.read_grey(small).pixels - 4);
    EXPECT_NEAR(disc.m10 / disc.m00,
                (full.m10 / full.m00 + 0.5) * small.width / photo.size().width - 0.5, 0.05)
        << orientation;
    EXPECT_NEAR(disc.m01 / disc.m00,
                (full.m01 / full.m00 + 0.5) * small.height / photo.size().height - 0.5, 0.05)
        << orientation;
  }
}

TEST_F(Photos, ShrinkingKeepsPixelCentres) {
  for (const cv::Size size : {cv::Size(800, 640), cv::Size(803, 645)}) {
    cv::Mat pixels = cv::Mat::zeros(size, CV_8U);
    cv::circle(pixels, {700, 500}, 60, 200, cv::FILLED);
    write_photo("disc.jpg", pixels);
    const Photo photo = Photo::open("disc.jpg");
    for (const Size small : {Size{100, 80}, Size{333, 270}, Size{77, 61}}) {
      for (const Picture& picture : {photo.read_grey(small), photo.read(small, photo.format())}) {
        const cv::Moments disc = cv::moments(picture.pixels - 4);
        EXPECT_NEAR(disc.m10 / disc.m00, 700.5 * small.width / size.width - 0.5, 0.05)
            << small.width;
        EXPECT_NEAR(disc.m01 / disc.m00, 500.5 * small.height / size.height - 0.5, 0.05)
            << small.width;
      }
    }
  }
}

TEST_F(Photos, AlphaAndAMaskBothHidePixels) {
  cv::Mat alpha(100, 200, CV_8U, 255);
  alpha.colRange(0, 51) = 0;
  write_photo("a.png", with_alpha(colour_texture(alpha.size()), alpha));
  cv::Mat mask(100, 200, CV_8U, 1);
  mask.rowRange(0, 20) = 0;
  write_photo("mask.png", mask);
  EXPECT_EQ(cv::countNonZero(whole("a.png", "mask.png").mask), 149 * 80);
  EXPECT_EQ(cv::countNonZero(Photo::open("a.png", "mask.png").read_grey({100, 50}).mask), 74 * 40);

  write_photo("square.png", texture({50, 50}));
  EXPECT_THAT([] { Photo::open("a.png", "square.png"); },
              ThrowsMessage<FileError>(HasSubstr("square.png")));
}

TEST_F(Photos, ProfilesAreKeptAndConverted) {
  const cv::Mat colour(32, 32, CV_8UC3, cv::Scalar(200, 60, 40));
  const auto convert = [&](const char* profile) {
    return borrow(colour).icc_transform(profile, VImage::option()->set("input_profile", "srgb"));
  };
  convert("p3").pngsave("wide.png");
  convert("cmyk").jpegsave("print.jpg");
  const Photo wide = Photo::open("wide.png");
  const Photo plain = Photo::from_pixels(colour, "plain");
  EXPECT_GT(mean_difference(whole("wide.png").pixels, colour), 5);
  EXPECT_LT(mean_difference(wide.read({32, 32}, {}).pixels, colour), 1.5);
  EXPECT_LT(mean_difference(whole("print.jpg").pixels, colour), 12);

  const PixelFormat common = common_format(std::array{plain, wide});
  const cv::Mat converted = plain.read({32, 32}, common).pixels;
  EXPECT_LT(mean_difference(converted, whole("wide.png").pixels), 1.5);
  write_photo({"out.jpg", {32, 32}, common}, [&](int) { return converted; });
  EXPECT_EQ(Photo::open("out.jpg").format().profile, wide.format().profile);
}

TEST_F(Photos, FocalLengthFollowsTheTags) {
  EXPECT_FALSE(tagged({}).focal_length());
  EXPECT_NEAR(*tagged({{"ifd2-FocalLengthIn35mmFilm", "36"}}).focal_length(), 300, 1e-9);
  // A 36 mm sensor, 3000 pixels wide, behind a 24 mm lens.
  Tags sensor = {{"ifd2-FocalLength", "24/1"},
                 {"ifd2-FocalPlaneXResolution", "2500/3"},
                 {"ifd2-FocalPlaneResolutionUnit", "3"}};
  EXPECT_NEAR(*tagged(sensor, {3000, 20}).focal_length(), 2000, 1e-9);
  EXPECT_FALSE(tagged(sensor).focal_length()) << "resized, with no trace of the original size";
  sensor.insert({{"ifd0-ImageWidth", "3000"}, {"ifd0-ImageLength", "2000"}});
  EXPECT_NEAR(*tagged(sensor).focal_length(), 200, 1e-9);
  EXPECT_FALSE(tagged(sensor, {200, 200}).focal_length()) << "cropped";
}

TEST_F(Photos, TheLocationIsCopiedOnlyOnRequest) {
  const Photo photo = tagged({{"ifd0-Artist", "A (B) ()"}, {"ifd3-GPSLatitude", "48/1 51/1 0/1"}});
  for (const bool keep : {false, true}) {
    const char* name = keep ? "kept.jpg" : "dropped.jpg";
    write_photo({name, {40, 30}, {1}, false, photo, "", {.keep_location = keep}}, [](int) {
      return texture({40, 30});
    });
    const VImage image = VImage::new_from_file(name);
    EXPECT_EQ(image.get_typeof("exif-ifd3-GPSLatitude") != 0, keep);
    EXPECT_THAT(image.get_string("exif-ifd0-Artist"), ::testing::StartsWith("A (B) (A (B), ASCII"));
    EXPECT_THAT(image.get_string("exif-ifd2-PixelXDimension"), ::testing::StartsWith("40 "));
  }
}

TEST_F(Photos, BrokenFilesAreNamed) {
  std::vector<std::string> names = {saved("empty.jpg", ""), saved("text.png", "no picture here"),
                                    "gone.jpg"};
  for (const std::string type : {".jpg", ".png", ".tif", ".webp", ".heic"}) {
    const std::string bytes = encode_photo(colour_texture({160, 120}), type);
    EXPECT_EQ(whole(saved("misnamed.jpg", bytes)).size(), (Size{160, 120}));
    names.push_back(saved("cut" + type, bytes.substr(0, bytes.size() * 3 / 4)));
  }
  for (const std::string& name : names) {
    EXPECT_THAT([&] { whole(name); }, ThrowsMessage<FileError>(HasSubstr(name)));
    EXPECT_THAT(
        [&] {
          Photo::open(name).read_grey({40, 30});
        },
        ThrowsMessage<FileError>(HasSubstr(name)));
  }
}

TEST_F(Photos, AJpegCutInItsLastRowsIsAlwaysRefused) {
  const std::string bytes = encode_photo(colour_texture({160, 120}), ".jpg");
  const Photo photo = Photo::open(saved("cut.jpg", bytes.substr(0, bytes.size() * 9 / 10)));
  for (int repeat = 0; repeat < 20; ++repeat) EXPECT_THROW(photo.read_grey({40, 30}), FileError);
}

TEST_F(Photos, TheHeaderAloneRefusesAHugePhoto) {
  std::string bytes = encode_photo(texture({64, 64}), ".jpg");
  bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xf0\xf0\xf0\xf0");
  EXPECT_THAT([&] { Photo::open(saved("huge.jpg", bytes)); },
              ThrowsMessage<FileError>(AllOf(HasSubstr("61680 x 61680"), HasSubstr("limit"))));
}

TEST_F(Photos, StripsStreamInOrderBothWays) {
  const cv::Mat pixels = colour_texture({70, 1000});
  for (const char* name : {"a.png", "a.tif"}) {
    int next = 0;
    write_photo({name, {70, 1000}, {}}, [&](int top) {
      EXPECT_EQ(top, next);
      next = std::min(1000, top + 37);
      return pixels.rowRange(top, next);
    });
    PhotoRows rows(Photo::open(name), {70, 1000}, {});
    cv::Mat read(pixels.size(), pixels.type());
    for (int top = 0; top < 1000; top += 25) rows.read(read.rowRange(top, top + 25));
    EXPECT_EQ(cv::norm(read, pixels), 0);
  }
}

TEST_F(Photos, AFailedWriteKeepsTheEarlierResult) {
  saved("out.png", "earlier");
  const auto failing = [](int top) {
    return top < 300 ? texture({50, 100}) : throw std::domain_error("stop");
  };
  EXPECT_THROW(write_photo({"out.png", {50, 600}, {1}}, failing), std::domain_error);
  EXPECT_EQ(contents("out.png"), "earlier");
  EXPECT_THAT(
      [] {
        check_photo_output("wide.jpg", {}, {70'000, 10});
      },
      ThrowsMessage<FileError>(HasSubstr("65500")));
  EXPECT_THROW(check_photo_output("out.doc", {}), FileError);

  rlimit usual{};  // A limit on file size stands in for a full disk.
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{300, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  for (const char* name : {"out.png", "out.jpg", "out.tif", "out.webp"}) {
    for (const int side : {64, 400}) {
      saved(name, "earlier");
      setrlimit(RLIMIT_FSIZE, &tight);
      const bool refused = ::testing::Value(
          [&] {
            write_photo(name, colour_texture({side, side}));
          },
          ::testing::Throws<FileError>());
      setrlimit(RLIMIT_FSIZE, &usual);
      EXPECT_TRUE(refused) << name << side;
      EXPECT_TRUE(contents(name) == "earlier");
    }
  }
}

}  // namespace
}  // namespace tiepoint::testing
