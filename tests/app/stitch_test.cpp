#include <gmock/gmock.h>

#include "app/program.h"

namespace tiepoint::testing {
namespace {

using ::testing::HasSubstr;
using StitchCommand = InScratchFolder;
namespace fs = std::filesystem;

const std::string kLeft = asset("panorama-left.jpg");
const std::string kRight = asset("panorama-right.jpg");

TEST_F(StitchCommand, StitchesAFolderAndWritesEveryOutput) {
  fs::create_directory("in");
  for (const fs::path photo : {kLeft, kRight}) fs::copy(photo, "in" / photo.filename());
  const Outcome done =
      run_tiepoint({"stitch", "in", "-o", "out.jpg", "--scale", "0.3", "--layers", "new/layers",
                    "--report", "report.html", "--save-alignment", "rig.json", "--json"});
  ASSERT_EQ(done.code, 0) << done.err;
  EXPECT_EQ(done.err, "");
  EXPECT_EQ(done.json()["projection"], "plane");
  EXPECT_NEAR(done.json()["photos"][1]["focal_length"].get<double>(), 1497.7, 5);
  EXPECT_TRUE(fs::exists("new/layers/layer-0002.png"));
  EXPECT_THAT(contents("report.html"), HasSubstr("in/panorama-right.jpg"));

  run_tiepoint({"stitch", kRight, kLeft, "-o", "again.jpg", "--scale=0.3", "--alignment=rig.json"});
  EXPECT_TRUE(contents("again.jpg") == contents("out.jpg"));

  const auto found =
      run_tiepoint({"locate", "rig.json", "900", "400", "--photo", "panorama-left.jpg", "--json"})
          .json();
  ASSERT_EQ(found["photos"].size(), 2);
  EXPECT_NEAR(found["photos"][0]["point"][0].get<double>(), 900, 0.01);
  EXPECT_NEAR(found["photos"][1]["point"][0].get<double>(), 209, 3);
}

TEST_F(StitchCommand, TakesACameraAndItsLens) {
  const auto with = [](const std::string& camera, const std::string& lens) {
    return run_tiepoint({"stitch", kLeft, kRight, "-o", "out.jpg", "--scale=0.2", "--json",
                         "--camera", camera, "--lens", lens});
  };
  for (const std::string lens : {"rectilinear", "fisheye"}) {
    const auto photo = with("1490,1490,539.5,404.5", lens).json()["photos"][0];
    EXPECT_EQ(photo["focal_length"], 1490);
    EXPECT_EQ(photo["lens"], lens);
  }
  EXPECT_THAT(with("missing.yml", "auto").err, HasSubstr("missing.yml"));
}

TEST_F(StitchCommand, RefusesOutputsThatWouldDestroySomething) {
  fs::copy(kLeft, "layer-0001.png");
  for (const std::vector<std::string>& outputs : {
           std::vector<std::string>{"-o", "./layer-0001.png"},
           {"-o", "out.jpg", "--report", "layer-0001.png"},
           {"-o", "out.jpg", "--save-alignment", "layer-0001.png"},
           {"-o", "out.jpg", "--layers", "."},
           {"-o", "out.jpg", "--layers", "layer-0001.png/below"},
           {"-o", "out.jpg", "--report", "./out.jpg"},
           {"-o", "missing/out.jpg"},
       }) {
    std::vector<std::string> words = {"stitch", "layer-0001.png", kRight};
    words.insert(words.end(), outputs.begin(), outputs.end());
    EXPECT_EQ(run_tiepoint(words).code, 2) << outputs.back();
  }
  EXPECT_TRUE(contents("layer-0001.png") == contents(kLeft));
  EXPECT_FALSE(fs::exists("out.jpg"));
}

}  // namespace
}  // namespace tiepoint::testing
