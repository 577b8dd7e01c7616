#include "tiepoint/io/cloud_file.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/scratch.h"

namespace tiepoint::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class CloudFiles : public InScratchFolder {};

const std::string kPlyXyz = "property float x\nproperty float y\nproperty float z\nend_header\n";
const std::string kPcdXyz = "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\n";

std::vector<double> coordinates(const std::string& bytes) {
  const Points<3> points = parse_cloud(bytes, "scan").points;
  return {points.data(), points.data() + points.size()};
}

void expect_no_cloud(const std::string& bytes, const std::string& part) {
  EXPECT_THAT([&] { coordinates(bytes); }, ThrowsMessage<FileError>(HasSubstr(part)));
}

TEST_F(CloudFiles, KeepEveryDigitInEveryFormat) {
  const Points<3> survey = Points<3>::Random(20, 3).array() + 5.4e6;
  const std::vector<Colour> colours(20, {200, 100, 7});
  const std::vector<std::int32_t> labels(20, 3);
  for (const Points<3>& points : {survey, Points<3>(survey.cast<float>().cast<double>())}) {
    for (const std::string name : {"a.ply", "a.PCD", "a.xyz", "a.csv"}) {
      write_cloud(name, points, {colours, labels});
      EXPECT_EQ(read_cloud(name).points, points) << name;
    }
    EXPECT_EQ(read_cloud("a.ply").colours, colours);
    EXPECT_EQ(read_cloud("a.PCD").colours, colours);
  }
  EXPECT_THROW(write_cloud("a.las", survey), FileError);
}

TEST(Ply, IsReadPastOtherElementsAndProperties) {
  EXPECT_THAT(coordinates("ply\r\nformat ascii 1.0\r\ncomment a scan\r\nelement face 1\r\n"
                          "property list uchar int corners\r\nelement vertex 2\r\n"
                          "property int id\r\nproperty double z\r\nproperty double y\r\n"
                          "property double x\r\nend_header\r\n3 0 1 1\r\n7 3 2 1\r\n8 6 5 +4"),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Ply, IsReadInBigEndianOrder) {
  EXPECT_THAT(coordinates("ply\nformat binary_big_endian 1.0\nelement vertex 1\nproperty float x\n"
                          "property short y\nproperty double z\nend_header\n"
                          "\x3f\xc0\0\0\xff\xfe\x40\x08\0\0\0\0\0\0"s),
              ElementsAre(1.5, -2, 3));
}

TEST_F(CloudFiles, KeepPositionsWithoutColours) {
  const Points<3> doubles = Points<3>::Random(20, 3);
  const std::vector<std::int32_t> labels(20, 3);
  for (const Points<3>& points : {doubles, Points<3>(doubles.cast<float>().cast<double>())}) {
    for (const std::string name : {"a.ply", "a.pcd"}) {
      write_cloud(name, points, {.labels = labels});
      EXPECT_EQ(read_cloud(name).points, points) << name;
    }
  }
  EXPECT_THAT(coordinates("ply\nformat binary_big_endian 1.0\nelement vertex 1\nproperty uchar id\n"
                          "property float z\nproperty float y\nproperty float x\nend_header\n"
                          "\7\x40\x40\0\0\xc0\0\0\0\x3f\xc0\0\0"s),
              ElementsAre(1.5, -2, 3));
}

TEST(Pcd, IsReadAsTextWithMissingReadings) {
  const Cloud cloud = parse_cloud(
      "FIELDS x y z normal rgb\nSIZE 4 4 4 4 4\nTYPE F F F F F\nCOUNT 1 1 1 2 1\nWIDTH 1\n"
      "HEIGHT 2\nDATA ascii\n1 2 3 0 0 66051\nnan nan nan 0 0 9.2557e-41\n",
      "scan");
  EXPECT_EQ(cloud.points(0, 2), 3);
  EXPECT_TRUE(std::isnan(cloud.points(1, 0)));
  EXPECT_THAT(cloud.colours, ElementsAre(Colour{1, 2, 3}, Colour{1, 2, 3}));
}

TEST(Pcd, IsReadCompressedFieldByField) {
  // One run of six literal bytes: both x, both y, both z.
  EXPECT_THAT(coordinates("FIELDS x y z\nSIZE 1 1 1\nTYPE U U U\nPOINTS 2\nDATA binary_compressed\n"
                          "\7\0\0\0\6\0\0\0\5\1\4\2\5\3\6"s),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(CloudHeaders, ThatPromiseTooMuchAreRefused) {
  expect_no_cloud("ply\nformat ascii 1.0\nelement vertex 2000000000\n" + kPlyXyz + "1 2 3\n",
                  "promises 2000000000");
  expect_no_cloud("ply\nformat ascii 1.0\nelement vertex 99999999999\n" + kPlyXyz, "line 3");
  expect_no_cloud(kPcdXyz + "WIDTH 2000000000\nHEIGHT 2000000000\nDATA binary\n", "promises");
  expect_no_cloud(kPcdXyz + "POINTS 300000000\nDATA binary_compressed\n\1\0\0\0\0\0\0\xf0\0"s,
                  "promises");
}

TEST(CloudBodies, ThatAreDamagedAreRefused) {
  const std::string header = "ply\nformat ascii 1.0\nelement vertex 2\n" + kPlyXyz;
  expect_no_cloud(header + "1 2 3\n4 five 6\n", "line 9: \"five\"");
  expect_no_cloud(header + "1 2 3 4\n5 6 7 8\n", "line 8");
  expect_no_cloud(header + "1.000 2.000 3.000\n4", "ends before");
  expect_no_cloud(kPcdXyz + "POINTS 1\nDATA binary_compressed\n\2\0\0\0\x0c\0\0\0\xff\xff"s,
                  "damaged");
  expect_no_cloud("ply\nformat ascii 1.0\n", "header does not end");
  expect_no_cloud("1,2\n3,4\n", "three");
}

}  // namespace
}  // namespace tiepoint::testing
