#include <gmock/gmock.h>

#include "support/generated.h"
#include "support/pictures.h"
#include "support/scratch.h"
#include "tiepoint/io/document.h"
#include "tiepoint/plot/figure.h"
#include "tiepoint/plot/fit_plots.h"
#include "tiepoint/plot/match_picture.h"
#include "tiepoint/plot/warped_photo.h"

namespace tiepoint::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

/// The text that an XML parser finds.
std::vector<std::string> labels_of(const std::string& svg) {
  std::vector<std::string> labels;
  for (const Entry& entry : parse_document(svg)) {
    if (entry.key == "text" && !entry.text.empty()) labels.push_back(entry.text.substr(1));
  }
  return labels;
}

int dots_in(std::string_view svg) {
  int count = 0;
  for (std::size_t at = 0; (at = svg.find("h.01", at + 1)) != svg.npos;) ++count;
  return count;
}

TEST(Figure, PlacesPointsAndLinesByItsAxes) {
  // The frame runs from (92, 40) to (692, 424).
  Figure figure("", {"x", {0, 10}}, {"y", {-1, 1}});
  figure.dots(Points<2>{{5, 0}, {10, 1}, {99, 0}, {NAN, 0}}, "red", "");
  figure.straight({1, 0}, -2.5, "blue", "");
  figure.band({0, 2}, -1, 0.5, "green", "");
  const std::string svg = to_svg({&figure, 1});
  EXPECT_THAT(svg, HasSubstr(R"(stroke-width="96.0" d="M1332.0 136.0l-2480.0 )"));
  EXPECT_THAT(svg, AllOf(HasSubstr(R"("M392.0 232.0h.01M692.0 40.0h.01")"),
                         HasSubstr(R"("M698.0 232.0l)"), HasSubstr("M242.0 1664.0l")));
  EXPECT_THAT(labels_of(svg), IsSupersetOf({"0", "2", "10", "-1.0", "0.0", "0.5"}));
}

TEST(Figure, AnyNameGivesValidXml) {
  Figure figure("a < b & c", {"</svg>", {}}, {"tab\tbell\a\xff", {}});
  EXPECT_THAT(labels_of(to_svg({&figure, 1})),
              IsSupersetOf({"a < b & c", "</svg>", "tab bell \ufffd"}));
}

TEST(Figure, AViewLeavesOutFarValuesUnlessTheyAreKept) {
  const Eigen::VectorXd values{{1, 2, 3, 4, 5, 6, 7, 1e6, NAN}};
  EXPECT_NEAR(viewing_range(values).low, 1, 0.5);
  EXPECT_NEAR(viewing_range(values).high, 7, 0.5);
  EXPECT_GT(viewing_range(values, std::array{3.0, 1e6}).high, 1e6);
  const Interval constant = viewing_range(Eigen::VectorXd::Constant(5, 3));
  EXPECT_TRUE(constant.low < 3 && constant.high > 3);
}

TEST(FitPlots, ARegressionShowsItsEquationAndEveryRow) {
  const Points<Eigen::Dynamic> x = Eigen::VectorXd::LinSpaced(50, 0, 49);
  std::vector<double> y;
  for (int row = 0; row < 50; ++row) y.push_back(7 - 2 * row + (row % 10 == 5 ? 20 : 0));
  const std::vector<std::string> names = {"age", "price"};
  const auto fit = fit_regression(x, y);
  const std::string svg = plot_regression(x, y, fit, names);
  EXPECT_THAT(labels_of(svg),
              IsSupersetOf({"price = 7 − 2 × age", "45 inliers", "5 outliers", "least squares"}));
  EXPECT_EQ(dots_in(svg), 50);
  EXPECT_THROW(plot_regression(x, y, fit, std::span(names).first(1)), std::invalid_argument);
  EXPECT_THROW(plot_regression(x, y, {}, names), std::invalid_argument);
}

TEST(FitPlots, PlanesAreDrawnInAnyDimensionFromASampleOfTheRows) {
  Generator random(0);
  for (const auto& [columns, title, dots] : {std::tuple(2, "least squares", 10'000),
                                             {3, "Along its edge", 40'000},
                                             {4, "Residuals", 10'000}}) {
    Points<Eigen::Dynamic> points = random.box(30'000, columns);
    points.col(0) = points.col(1) + random.blob(30'000, 1, 0.01);
    const std::string svg =
        plot_planes(points, find_planes(points, 1), std::vector<std::string>(columns, "x"));
    EXPECT_THAT(labels_of(svg), ::testing::Contains(title));
    EXPECT_EQ(dots_in(svg), dots);
    EXPECT_THAT(svg, Not(HasSubstr("nan")));
  }
}

TEST(FitPlots, RegisteredScansCoincideOnlyAfterwards) {
  Generator random(1);
  const Points<3> a = random.hills(1000, 0, 10, 1);
  const Rigid motion = random.motion();
  const std::string svg = plot_registration(a, moved(a, motion), motion);
  std::vector<std::string> scans;
  for (std::size_t end = 0; (end = svg.find("h.01\"", end + 1)) != svg.npos;) {
    scans.emplace_back(svg, svg.rfind('"', end), end - svg.rfind('"', end));
  }
  ASSERT_EQ(scans.size(), 4);
  EXPECT_NE(scans[0], scans[1]);
  EXPECT_EQ(scans[2], scans[3]);
}

TEST(MatchPicture, MarksInliersGreenAndOutliersRedInBothPhotos) {
  const Photo photo = Photo::from_pixels(cv::Mat::zeros(100, 200, CV_8U), "black");
  const Matches matches{Points<2>{{10, 20}, {30, 80}}, Points<2>{{50, 20}, {70, 80}}};
  const cv::Mat picture = draw_matches(photo, photo, matches, std::vector<std::uint8_t>{1, 0});
  const auto brightest = [&](int x, int y) {
    const auto& colour = picture.at<cv::Vec3b>(y, x);
    return colour == cv::Vec3b() ? '-' : "rgb"[std::ranges::max_element(colour.val) - colour.val];
  };
  const int b = picture.cols - 200;
  EXPECT_EQ((std::string{brightest(10, 20), brightest(b + 50, 20), brightest(30, 80),
                         brightest(b + 70, 80), brightest(100, 50)}),
            "ggrr-");
}

using WarpedPhoto = InScratchFolder;

TEST_F(WarpedPhoto, LiesWhereTheHomographyPutsItAndIsTransparentElsewhere) {
  const cv::Mat pixels = colour_texture({120, 90});
  write_warped("warped.png", Photo::from_pixels(pixels, "a"),
               Eigen::Matrix3d{{1, 0, 30}, {0, 1, 50}, {0, 0, 1}}, {200, 160});
  const Picture found = Photo::open("warped.png").read({200, 160}, {});
  const cv::Rect place(30, 50, 120, 90);
  EXPECT_EQ(mean_difference(found.pixels(place), pixels), 0);
  EXPECT_EQ(cv::boundingRect(found.mask), place);
}

}  // namespace
}  // namespace tiepoint::testing
