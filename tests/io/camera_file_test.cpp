#include "tiepoint/io/camera_file.h"

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace tiepoint::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const Camera kCamera{900, 900, 483.5, 356.5, 0, {-0.08, 0.02}};
const std::string kMatrix = "K: [900, 0, 483.5, 0, 900, 356.5, 0, 0, 1]\n";

void expect_sample_camera(const Calibration& calibration) {
  EXPECT_EQ(calibration.camera.matrix(), kCamera.matrix());
  EXPECT_EQ(calibration.camera.distortion, kCamera.distortion);
}

TEST(CameraFile, EveryUsualFormGivesTheSameCamera) {
  expect_sample_camera(calibration_from(asset("boxes-camera.yml")));
  expect_sample_camera(calibration_from("900, 900, 483.5, 356.5, -0.08, 0.02, 0, 0"));
  for (
      const char* text : {
          "\xef\xbb\xbf# From ROS\r\ncamera_matrix:\r\n  rows: 3\r\n  cols: 3\r\n"
          "  data: [900, 0, 483.5, 0, 900, 356.5, 0, 0, 1]\r\ndistortion_model: plumb_bob\r\n"
          "distortion_coefficients:\r\n  data: [-0.08, 0.02, 0, 0, 0]\r\n",
          "camera_matrix:\n- - 900\n  - 0\n  - 483.5\n- - 0\n  - 900\n  - 356.5\n- - 0\n  - 0\n"
          "  - 1\ndist_coeff:\n- - -0.08\n  - 0.02\n  - 0\n  - 0\n",
          R"({"mtx": [[900, 0, 483.5], [0, 900, 356.5], [0, 0, 1]], "dist": [[-0.08, 0.02, 0, 0]]})",
          R"(<?xml version="1.0"?><opencv_storage><Camera_Matrix type_id="opencv-matrix">)"
          "<rows>3</rows><cols>3</cols><dt>d</dt><data>900 0 483.5 0 900 356.5 0 0 1</data>"
          "</Camera_Matrix><distCoeffs>-0.08 0.02 0 0 0</distCoeffs></opencv_storage>",
      }) {
    SCOPED_TRACE(text);
    expect_sample_camera(parse_calibration(text, "lens"));
  }
}

TEST(CameraFile, FollowsAResizedPhotoButNotAnotherShape) {
  const Calibration calibration = read_calibration(asset("boxes-camera.yml"));
  const Camera half = calibration.at_size(Size{480, 360});
  EXPECT_EQ(half.fx, 450);
  EXPECT_EQ(half.cx, 241.5);
  EXPECT_THAT(
      [&] {
        calibration.at_size(Size{720, 960});
      },
      ThrowsMessage<FileError>(HasSubstr("960 x 720")));
}

TEST(CameraFile, WhatCannotBeUsedIsNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "camera_matrix"},
      {"focal: 900", "camera_matrix"},
      {"K: [900, 0, 0, 0, 900, 0, 483.5, 356.5, 1]", "transposing"},
      {"K: [900, 0, x]", "numbers"},
      {"K: [900, 0", "nine"},
      {"<?xml version=", "nine"},
      {"%YAML:1.0\n---\n[]\n- ", "nine"},
      {kMatrix + "D: [-0.08, 0.02, 0", "3 coefficients"},
      {kMatrix + "K: [800, 0, 400, 0, 800, 300, 0, 0, 1]", "two values"},
      {kMatrix + "distortion_model: equidistant", "fisheye"},
      {kMatrix + "distortion_values: [0.1, 0, 0, 0]", "looks like a lens"},
      {kMatrix + "D: [0, 0, 0, 0, 0, 0, 0, 0, 0.1, 0, 0, 0]", "thin-prism"},
  };
  for (const auto& [text, cause] : cases) {
    const auto parse = [text = text] { parse_calibration(text, "lens.yml"); };
    EXPECT_THAT(parse, ThrowsMessage<FileError>(AllOf(HasSubstr("lens.yml"), HasSubstr(cause))))
        << text;
  }
  for (const char* numbers : {"900", "900,900,483,5,356,5", "0,0,1,1", "900,900,nan,1"}) {
    EXPECT_THROW(calibration_from(numbers), std::invalid_argument) << numbers;
  }
}

}  // namespace
}  // namespace tiepoint::testing
