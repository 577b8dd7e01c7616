#include <fmt/format.h>
#include <gmock/gmock.h>

#include "app/program.h"
#include "support/pictures.h"
#include "support/views.h"
#include "tiepoint/io/cloud_file.h"
#include "tiepoint/io/photo_output.h"

namespace tiepoint::testing {
namespace {

namespace fs = std::filesystem;
using Eigen::Matrix3d;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

const cv::Size kSize(480, 360);
const Matrix3d kTruth{{0.9, 0.05, 30}, {-0.04, 1.05, 10}, {1e-4, -5e-5, 1}};
const std::string kBoxesA = asset("boxes-a.jpg");
const std::string kBoxesB = asset("boxes-b.jpg");
const std::string kLens = asset("boxes-camera.yml");

Matrix3d matrix(const nlohmann::json& rows) {
  return Matrix3d::NullaryExpr([&](int i, int j) { return rows.at(i).at(j).get<double>(); });
}

Eigen::Vector3d vector(const nlohmann::json& values) {
  return Eigen::Vector3d::NullaryExpr([&](int i) { return values.at(i).get<double>(); });
}

nlohmann::json result(Words words) {
  words.emplace_back("--json");
  const Outcome outcome = run_tiepoint(words);
  EXPECT_EQ(outcome.code, 0) << outcome.err;
  return outcome.json();
}

void expect_refusal(const Words& words, int code, const std::string& cause) {
  const Outcome outcome = run_tiepoint(words);
  EXPECT_EQ(outcome.code, code) << cause;
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

/// Has a.png and b.png, which differ by `kTruth`.
class TwoPhotos : public InScratchFolder {
  void SetUp() override {
    InScratchFolder::SetUp();
    write_photo("a.png", colour_texture(kSize));
    write_photo("b.png", warped(colour_texture(kSize), kTruth));
  }
};

TEST_F(TwoPhotos, HomographyWarpsAndDraws) {
  const auto found = result({"homography", "a.png", "b.png", "-o", "w.png", "--draw", "m.png"});
  EXPECT_LT(gap(matrix(found["matrix"]), kTruth, kSize), 0.03);
  const Picture warp = Photo::open("w.png").read({480, 360}, {});
  const cv::Rect middle(60, 60, 360, 240);
  EXPECT_LT(mean_difference(warp.pixels(middle),
                            Photo::open("b.png").read({480, 360}, {}).pixels(middle)),
            1);
  EXPECT_EQ(warp.mask.at<std::uint8_t>(100, 5), 0);

  const Photo drawn = Photo::open("m.png");
  cv::Mat green;
  cv::inRange(drawn.read(drawn.size(), {}).pixels, cv::Scalar(70, 255, 130),
              cv::Scalar(70, 255, 130), green);
  EXPECT_GT(cv::countNonZero(green), 4 * found["inliers"].get<int>());
}

TEST_F(TwoPhotos, SavedMatchesStandInForThePhotos) {
  const int count = result({"match", "a.png", "b.png", "-o", "m.csv"})["matches"];
  const auto found = result({"homography", "--matches", "m.csv", "--size", "480x360"});
  EXPECT_EQ(found["matches"], count);
  EXPECT_LT(gap(matrix(found["matrix"]), kTruth, kSize), 0.05);
  const auto affine =
      result({"homography", "--matches", "m.csv", "--model", "affine", "--threshold", "9"});
  EXPECT_EQ(matrix(affine["matrix"]).row(2), Eigen::RowVector3d(0, 0, 1));

  // A truth that is off by two pixels must show as such, for every method.
  std::ostringstream truth;
  truth << Matrix3d{{1, 0, 2}, {0, 1, 0}, {0, 0, 1}} * kTruth;
  const auto methods = result({"compare", "--matches", "m.csv", "--truth",
                               saved("H.txt", truth.str()), "--repeats", "1"})["methods"];
  ASSERT_EQ(methods.size(), 6);
  for (const auto& method : methods) {
    EXPECT_NEAR(method["truth_error"], 2, 0.3) << method["name"];
    EXPECT_GT(method["inliers"], 0.8 * count);
  }
  expect_refusal({"compare", "--matches", "m.csv", "--truth", saved("H.txt", "1 2\n3 4\n")}, 2,
                 "nine");
}

TEST_F(TwoPhotos, NoResultWritesNothing) {
  write_photo("c.png", texture(kSize, 9));
  expect_refusal({"homography", "a.png", "c.png", "-o", "w.png", "--draw", "m.png"}, 1, "overlap");
  EXPECT_FALSE(fs::exists("w.png") || fs::exists("m.png"));
  const auto flat = run_tiepoint({"fundamental", "a.png", "b.png", "--json"}).json();
  EXPECT_EQ(flat["status"], "degenerate");
  EXPECT_TRUE(flat["matrix"].is_null());
}

TEST_F(TwoPhotos, BadCallsNameTheirCause) {
  expect_refusal({"homography", "a.png", "gone.png"}, 2, "gone.png");
  expect_refusal({"homography", "a.png"}, 2, "two photos");
  expect_refusal({"homography", "a.png", "b.png", "-o", "./a.png"}, 2, "overwrite");
  expect_refusal({"homography", "a.png", "b.png", "-o", "w.png", "--draw", "./w.png"}, 2,
                 "two outputs");
  expect_refusal({"homography", "a.png", "b.png", "--ratio", "0,8"}, 2, "0,8");
  expect_refusal({"homography", "a.png", "b.png", "--features", "surf"}, 2, "sift, orb");
  expect_refusal({"match", "a.png", "b.png", "-o", "b.png"}, 2, "overwrite");
  expect_refusal({"pose", "a.png", "b.png"}, 1, "--camera");  // A flat scene fixes no focal length.
  expect_refusal({"pose", "a.png", "b.png", "--lens", "fisheye"}, 2, "--camera");
}

TEST_F(TwoPhotos, FlagsOverrideAConfigFile) {
  const Words call = {"homography", "a.png", "b.png", "--config", "c.toml"};
  saved("c.toml", "threshold = 2\nrepeats = 3 # Of another command.\nMax-Trials = 500\n");
  EXPECT_EQ(result(call)["threshold"], 2);
  EXPECT_EQ(result({"homography", "a.png", "b.png", "--threshold", "1.5", "--config",
                    "c.toml"})["threshold"],
            1.5);
  for (const auto& [text, cause] : {std::pair("\ntreshold = 2", "line 2: unknown key 'treshold'"),
                                    {"threshold = 2,5", "c.toml: line 1"},
                                    {"[ransac]\nseed = 1", "section"},
                                    {"seed = -1", "whole number"},
                                    {"refine = 1", "true or false"}}) {
    saved("c.toml", text);
    expect_refusal(call, 2, cause);
  }
}

TEST_F(TwoPhotos, EveryPresetWorksAndTheDefaultChangesNothing) {
  const auto with = [](const std::string& preset) {
    return result(
        {"homography", "a.png", "b.png", "--config", asset("../configs/" + preset + ".toml")});
  };
  EXPECT_EQ(with("default"), result({"homography", "a.png", "b.png"}));
  for (const char* preset : {"fast", "accurate"}) {
    EXPECT_LT(gap(matrix(with(preset)["matrix"]), kTruth, kSize), 0.1) << preset;
  }
}

TEST_F(TwoPhotos, AFolderIsMatchedAroundABrokenFile) {
  saved("a2.JPG", "broken");
  const auto found = result({"match", ".", "-o", "tables"});
  ASSERT_EQ(found["pairs"].size(), 1);
  EXPECT_EQ(found["left_out"].at(0)["file"], "./a2.JPG");
  result({"match", "a.png", "b.png", "-o", "m.csv"});
  EXPECT_EQ(contents("tables/a.png--b.png.csv"), contents("m.csv"));
}

using Samples = InScratchFolder;

TEST_F(Samples, PoseMatchesTheTruthAndPointsLieOnTheWall) {
  const auto truth = nlohmann::json::parse(contents(asset("boxes-truth.json")));
  const auto found = result({"pose", kBoxesA, kBoxesB, "--camera", kLens, "--points", "c.ply"});
  EXPECT_EQ(found["scene"], "general");
  EXPECT_LT((matrix(found["rotation"]) - matrix(truth["rotation"])).norm(), 5e-4);
  EXPECT_LT((vector(found["translation"]) - vector(truth["translation"])).norm(), 1e-3);

  // The far wall is 7 m ahead of camera a, which is pitched by 14° and turned by 5°.
  const Eigen::Vector3d turn = Eigen::Vector3d(-14, 5, 1) * EIGEN_PI / 180;
  const Eigen::Vector3d ahead = Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix().row(2);
  const Eigen::ArrayXd depths = read_cloud("c.ply").points * ahead * std::hypot(1.1, 0.1, 0.3);
  EXPECT_GT(((depths - 7).abs() < 0.05).count(), depths.size() / 5);

  EXPECT_THAT(run_tiepoint({"pose", kBoxesA, kBoxesB, "--camera", kLens}).out,
              ::testing::ContainsRegex(
                  "B turned +14\\...° in all: 1[34]\\...° left.*B moved +0\\.9. right"));
}

TEST_F(Samples, PoseEstimatesTheFocalLengthWithoutACamera) {
  const auto truth = nlohmann::json::parse(contents(asset("boxes-truth.json")));
  const auto found = result({"pose", kBoxesA, kBoxesB, "--points", "c.ply"});
  // Loosely, since the lens distorts.
  EXPECT_NEAR(found["focal_length"].get<double>(), 900, 70);
  EXPECT_LT((vector(found["translation"]) - vector(truth["translation"])).norm(), 0.05);
  EXPECT_GT(read_cloud("c.ply").points.rows(), 500);
}

TEST_F(Samples, PoseTakesAFisheyeByItsCoefficients) {
  const Views views(1, {.inliers = 60, .camera_a = kFisheye, .camera_b = kFisheye});
  std::string table;
  for (int i = 0; i < 60; ++i) {
    table += fmt::format("{},{}\n", fmt::join(views.a.row(i), ","), fmt::join(views.b.row(i), ","));
  }
  const auto found = result({"pose", "--matches", saved("m.csv", table), "--lens", "fisheye",
                             "--camera", "155,156,320,240,0.02,-0.001,0.0001,0"});
  EXPECT_LT((matrix(found["rotation"]) - Views::Setup().motion.rotation).norm(), 1e-6);
}

TEST_F(Samples, ExifGivesTheCameraOfAPanorama) {
  const auto found = result({"pose", asset("panorama-left.jpg"), asset("panorama-right.jpg")});
  EXPECT_EQ(found["scene"], "rotation_only");
  EXPECT_TRUE(found["translation"].is_null());
  EXPECT_NEAR(Eigen::AngleAxisd(matrix(found["rotation"])).angle() * 180 / EIGEN_PI, 26, 0.05);
}

TEST_F(Samples, TheFundamentalMatrixPutsTheEpipoleAtTheOtherCamera) {
  const auto truth = nlohmann::json::parse(contents(asset("boxes-truth.json")));
  const Matrix3d lens{{900, 0, 483.5}, {0, 900, 356.5}, {0, 0, 1}};
  const Matrix3d essential =
      lens.transpose() * matrix(result({"fundamental", kBoxesA, kBoxesB})["matrix"]) * lens;
  // Loosely, since the lens distorts.
  EXPECT_LT((essential.normalized().transpose() * vector(truth["translation"])).norm(), 0.1);
}

}  // namespace
}  // namespace tiepoint::testing
