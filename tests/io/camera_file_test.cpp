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
  EXPECT_EQ(calibration.camera.lens, Lens::rectilinear);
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
          "%YAML:1.0\nK: !!opencv-matrix\n  rows: 3\n  cols: 3\n  dt: d\n"
          "  data: [900., 0., 483.5, 0., 900., 356.5, 0., 0., 1.]\nfisheye_model: 0\n"
          "D: !!opencv-nd-matrix\n  sizes: [5]\n  dt: d\n  data: [-8e-02, 0.02, 0., 0., 0.]\n",
          "{\n\t// flags: none\n\t\"K\": {\"type_id\": \"opencv-matrix\", \"rows\": 3, \"data\": "
          R"([900, 0, 483.5, 0, 900, 356.5, 0, 0, 1]}, "D": [-0.08, 0.02, 0, 0], "model": "X100"})",
          "cam0:\n  camera_model: pinhole\n  intrinsics: [900, 900, 483.5, 356.5]\n"
          "  distortion_model: radtan\n  distortion_coeffs: [-0.08, 0.02, 0, 0]\n",
      }) {
    SCOPED_TRACE(text);
    expect_sample_camera(parse_calibration(text, "lens"));
  }
}

TEST(CameraFile, AMatrixMayStandAlone) {
  for (const char* text : {"# savetxt\n900 0 483.5\n0 900 356.5\n0 0 1\n",
                           "[[900. 0. 483.5]\n [0. 900. 356.5]\n [0. 0. 1.]]"}) {
    EXPECT_EQ(parse_calibration(text, "K").camera.matrix(), kCamera.matrix()) << text;
  }
}

TEST(CameraFile, AFisheyeIsNeverTakenForAPinhole) {
  const std::string lens = kMatrix + "D: [0.25, 0.07, 0.02, 0.05]\n";
  Camera fisheye{900, 900, 483.5, 356.5, 0, {0.25, 0.07, 0.02, 0.05}, Lens::fisheye};
  for (const char* declared : {"distortion_model: equidistant", "distortion_model: kannala_brandt",
                               "fisheye_model: 1", "model: OPENCV_FISHEYE", "is_fisheye: true",
                               "camera_model: pinhole\ndistortion_model: equi"}) {
    EXPECT_EQ(parse_calibration(lens + declared, "lens").camera, fisheye) << declared;
    EXPECT_THROW(parse_calibration(lens + declared, "lens", LensChoice::rectilinear), FileError);
  }
  EXPECT_EQ(parse_calibration(lens, "lens", LensChoice::fisheye).camera, fisheye);
  EXPECT_EQ(calibration_from("900,900,483.5,356.5,.25,.07,.02,.05", LensChoice::fisheye).camera,
            fisheye);
  EXPECT_EQ(parse_calibration(lens + "fisheye: false", "lens").camera.lens, Lens::rectilinear);
}

TEST(CameraFile, TakesTheSizeOfThePictureAndOfNothingElse) {
  for (const char* size : {"height: 720\nwidth: 960\nroi:\n  height: 0\n  width: 0\n---\n",
                           "image_width: 960\nimage_height: 720\nwidth: 8\nheight: 6",
                           "resolution: [960, 720]", "image: {width: 960, height: 720}"}) {
    EXPECT_EQ(parse_calibration(kMatrix + size, "lens").size, (Size{960, 720})) << size;
  }
  EXPECT_FALSE(parse_calibration(kMatrix + "board: {width: 8, height: 6}", "lens").size);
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
      {"K: [900, 0]", "nine"},
      {"a: 1\nK: [900, 0", "line 2"},
      {"<?xml version=", "line 1 is not valid XML"},
      {"%YAML:1.0\n---\n[]\n- ", "nine"},
      {"K: &loop [*loop]", "repeats"},
      {kMatrix + "D: [-0.08, 0.02, 0]", "3 coefficients"},
      {kMatrix + "K: [800, 0, 400, 0, 800, 300, 0, 0, 1]", "two values"},
      {kMatrix + "D: [0.25, 0.07, 0.02, 0.05]", "could be a fisheye"},
      {"K: [190, 0, 255, 0, 190, 255, 0, 0, 1]\nD: [0.003, 0, -0.002, 0]", "could be a fisheye"},
      {kMatrix + "distortion_model: fov", R"("fov" is not supported)"},
      {kMatrix + "model: THIN_PRISM_FISHEYE", "THIN_PRISM_FISHEYE"},
      {"camera_model: omni\nintrinsics: [1, 900, 900, 483, 356]", "omni"},
      {kMatrix + "width: 960\nheight: 720\nroi: {width: 480, height: 360}", "roi"},
      {kMatrix + "distortion: {radial: [0.1, 0.2]}", "looks like a lens"},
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
