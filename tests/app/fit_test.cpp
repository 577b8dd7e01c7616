#include <gmock/gmock.h>

#include "app/program.h"
#include "tiepoint/io/cloud_file.h"

namespace tiepoint::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class FitCommand : public InScratchFolder {};
class CommandsIn3d : public InScratchFolder {};

void expect_bad_call(const std::vector<std::string>& words, const std::string& part) {
  const Outcome outcome = run_tiepoint(words);
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr(part));
}

TEST_F(FitCommand, GivesTheLineThePictureAndTheRowsBack) {
  const Outcome outcome =
      run_tiepoint({"fit", "line", asset("flats.csv"), "--x", "AREA", "--y", "price", "--plot",
                    "fit.svg", "-o", "labelled.csv", "--json"});
  EXPECT_NEAR(outcome.json()["coefficients"][0].get<double>(), 2500, 80);
  EXPECT_NEAR(outcome.json()["inliers"].get<int>(), 101, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("line 42"), HasSubstr("on request")));
  EXPECT_THAT(contents("labelled.csv"),
              AllOf(HasSubstr("name,area,price,residual,inlier\n"), HasSubstr("on request,,0\n")));
  // Prices of millions would squeeze the flats into a tenth of the height.
  EXPECT_THAT(contents("fit.svg"), AllOf(HasSubstr("stroke-dasharray"), HasSubstr(">price<"),
                                         HasSubstr(">400000<"), Not(HasSubstr(">1000000<"))));
}

TEST_F(FitCommand, KeepsColumnNamesAsTextInAPlot) {
  saved("t.csv", "<a>&\x01\xff,b,c\n1,0,1\n2,1,3\n3,0,3\n4,5,9\n5,2,7\n");
  EXPECT_EQ(run_tiepoint({"fit", "line", "t.csv", "--x", "1", "--y", "c", "--method", "huber",
                          "--plot", "a.svg"})
                .code,
            0);
  EXPECT_THAT(contents("a.svg"), HasSubstr(">&lt;a&gt;&amp; \ufffd<"));
  EXPECT_EQ(run_tiepoint({"fit", "hyperplane", "t.csv", "--y", "c", "--method", "em", "--plot",
                          "b.svg", "-o", "b.csv"})
                .code,
            0);
  EXPECT_THAT(contents("b.svg"), HasSubstr(">fitted c<"));
  EXPECT_THAT(contents("b.csv"), HasSubstr("residual,inlier,probability\n"));
}

TEST_F(FitCommand, OffersTheShapesOfTheCatalogue) {
  saved("t.csv", "east,north\n15,20\n13,24\n10,25\n6,23\n5,20\n7,16\n14,17\n11,21\n");
  const auto circle =
      run_tiepoint({"fit", "circle", "t.csv", "-o", "out.csv", "--plot", "c.svg", "--json"}).json();
  EXPECT_NEAR(circle["radius"].get<double>(), 5, 1e-9);
  EXPECT_NEAR(circle["centre"][1].get<double>(), 20, 1e-9);
  EXPECT_THAT(contents("out.csv"), ::testing::ContainsRegex("\n11,21,3\\.5[0-9]*,0\n"));
  EXPECT_THAT(contents("c.svg"), HasSubstr("7 inliers"));
  expect_bad_call({"fit", "sphere", "t.csv"}, "t.csv");
  expect_bad_call({"fit", "circle", "t.csv", "--y", "north"}, "--x");
}

TEST_F(FitCommand, WritesNothingWithoutAResult) {
  saved("t.csv", "0,0\n0,1\n1,0\n1,1\n0.5,0.4\n");
  const Outcome outcome = run_tiepoint({"fit", "line", "t.csv", "-o", "out.csv", "--json"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_EQ(outcome.json()["status"], "no_consensus");
  EXPECT_TRUE(outcome.json()["normal"].is_null());
  EXPECT_FALSE(std::filesystem::exists("out.csv"));
}

TEST_F(FitCommand, NamesWhatIsWrongWithACall) {
  saved("t.csv", "a,b,c\n1,2,3\n2,4,5\n");
  expect_bad_call({"fit", "torus", "t.csv"}, "torus");
  expect_bad_call({"fit", "line", "t.csv"}, "--x and --y");
  expect_bad_call({"fit", "line", "t.csv", "--x", "a", "--y", "cost"}, "cost");
  expect_bad_call({"fit", "line", "t.csv", "--x", "a", "--y", "A"}, "twice");
  expect_bad_call({"fit", "plane", "t.csv", "-o", "t.csv"}, "t.csv");
  expect_bad_call({"fit", "plane", "t.csv", "-o", "t.xlsx"}, ".csv");
  expect_bad_call({"fit", "plane", "t.csv", "--normal", "up"}, "0,0,1");
}

TEST_F(CommandsIn3d, LabelFloorAndCeiling) {
  const Outcome outcome =
      run_tiepoint({"fit", "plane", asset("room-a.ply"), "--count", "2", "--normal", "0,0,1", "-o",
                    "planes.ply", "--plot", "planes.svg", "--json"});
  const auto planes = outcome.json()["planes"];
  EXPECT_NEAR(planes.at(0)["offset"].get<double>(), -1.1, 0.002);
  EXPECT_NEAR(planes.at(1)["offset"].get<double>(), 1.4, 0.002);
  const Cloud labelled = read_cloud("planes.ply");
  EXPECT_EQ(labelled.points, read_cloud(asset("room-a.ply")).points);
  EXPECT_EQ(std::ranges::count(labelled.colours, Colour{0, 114, 178}), planes[0]["inliers"]);
  EXPECT_THAT(contents("planes.svg"), HasSubstr("plane 2"));
}

TEST_F(CommandsIn3d, MoveOneScanOntoAnother) {
  const Outcome outcome = run_tiepoint({"register", asset("room-b.ply"), asset("room-a.ply"), "-o",
                                        "moved.pcd", "--plot", "both.svg", "--json"});
  const auto matrix = outcome.json()["matrix"];
  EXPECT_NEAR(matrix.at(0)[3].get<double>(), 1, 0.003);
  EXPECT_NEAR(matrix.at(1)[0].get<double>(), 0.6428, 0.001);
  EXPECT_NEAR(read_cloud("moved.pcd").points.col(0).maxCoeff(), 3.8, 0.03);
  EXPECT_THAT(contents("both.svg"), HasSubstr(">After<"));
}

TEST_F(CommandsIn3d, FindAMotionAndACameraFromPairs) {
  const auto motion = run_tiepoint({"rigid", asset("marker-pairs.csv"), "--json"}).json();
  EXPECT_NEAR(motion["inliers"].get<int>(), 23, 1);
  EXPECT_NEAR(motion["matrix"].at(0)[3].get<double>(), 0.5, 0.01);
  const auto pose = run_tiepoint({"absolute-pose", asset("marker-pixels.csv"), "--camera",
                                  "900,900,479.5,359.5", "-o", "rows.csv", "--json"})
                        .json();
  EXPECT_NEAR(pose["translation"].at(2).get<double>(), 1, 0.01);
  EXPECT_THAT(contents("rows.csv"), HasSubstr("u,v,residual,inlier\n"));
  expect_bad_call({"rigid", asset("flats.csv")}, "x1, y1, z1");
}

}  // namespace
}  // namespace tiepoint::testing
