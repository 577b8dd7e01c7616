#include "tiepoint/views/graph.h"

#include <gmock/gmock.h>

#include <atomic>
#include <set>

#include "support/pictures.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/views/guided.h"

namespace tiepoint::testing {
namespace {

using namespace matching;
using Eigen::Vector2d;

View view_of(const cv::Mat& grey) { return {{grey.cols, grey.rows}, {}, {grey}}; }

/// Keeps the inliers of a similarity.
std::optional<Edge<Eigen::Matrix3d>> by_similarity(const Putative& views) {
  const Matches rows = positions(views.matches, views.a.size, views.b.size);
  const auto estimate = find_similarity(rows.a, rows.b, rows.hints(), {.threshold = 1});
  if (estimate.inlier_count < 15) return {};
  Edge<Eigen::Matrix3d> edge{{}, *estimate.model, 1.0 * estimate.inlier_count, true};
  for (std::size_t row = 0; row < views.matches.size(); ++row) {
    if (estimate.inliers[row]) edge.matches.push_back(views.matches[row]);
  }
  return edge;
}

/// Windows of one long picture, 100 pixels apart and out of order.
constexpr int kWindows = 24;
int left_of(int window) { return window * 7 % kWindows * 100; }

std::vector<View> windows() {
  const cv::Mat strip = texture({100 * kWindows + 160, 200});
  std::vector<View> views;
  for (int i = 0; i < kWindows; ++i) views.push_back(view_of(strip({left_of(i), 0, 260, 200})));
  return views;
}

const PairOptions kSmall = {{.max_features = 500, .detect_megapixels = 0.1}};

TEST(ViewGraph, RetrievalPutsAnOverlappingViewFirst) {
  for (const FeatureKind kind : {FeatureKind::sift, FeatureKind::orb}) {
    std::vector<View> views = windows();
    for (View& view : views) view.detect_upright({{kind, 500, 0.1}});
    const auto partners = likely_partners(views, 2);
    for (int i = 0; i < kWindows; ++i) {
      ASSERT_EQ(partners[i].size(), kWindows - 1);
      EXPECT_EQ(std::abs(left_of(partners[i][0]) - left_of(i)), 100) << name(kind) << i;
    }
  }
}

TEST(ViewGraph, JoinsAStripFromFewPairsAndItsFeatureNumbersMakeTracks) {
  std::vector<View> views = windows();
  std::atomic<int> tried = 0;
  const auto counted = [&](const Putative& pair) {
    ++tried;
    return by_similarity(pair);
  };
  const auto graph = connect<Eigen::Matrix3d>(views, counted, kSmall, Effort::tilted);
  EXPECT_THAT(graph.groups(), ::testing::Each(0));
  EXPECT_LT(tried, 5 * kWindows);

  std::vector<Pair> same_point;
  const int stride = kSmall.features.max_features;
  for (const auto& edge : graph.edges) {
    for (const AffineMatch& match : edge.matches) {
      ASSERT_EQ(views[edge.a].features.points.row(match.feature_a), match.a.transpose());
      ASSERT_EQ(views[edge.b].features.points.row(match.feature_b), match.b.transpose());
      same_point.emplace_back(edge.a * stride + match.feature_a, edge.b * stride + match.feature_b);
    }
  }
  const std::vector<int> track = components(kWindows * stride, same_point);
  const auto in_strip = [&](int node) -> Vector2d {
    return views[node / stride].features.points.row(node % stride).transpose() +
           Vector2d(left_of(node / stride), 0);
  };
  std::map<int, std::set<int>> seen_by;
  for (int node = 0; node < std::ssize(track); ++node) {
    if (track[node] == node) continue;
    EXPECT_LT((in_strip(node) - in_strip(track[node])).norm(), 3);
    seen_by[track[node]].insert({node / stride, track[node] / stride});
  }
  EXPECT_GT(std::ranges::count_if(seen_by, [](const auto& one) { return one.second.size() == 3; }),
            200);
}

TEST(ViewGraph, MoreEffortKeepsTheBetterEdgeAndNeverReusesANumber) {
  const cv::Mat picture = texture({320, 240});
  for (const auto& [most, tries] :
       {std::pair(Effort::plain, 1), {Effort::closer, 2}, {Effort::tilted, 3}}) {
    View views[] = {view_of(picture.colRange(0, 300)), view_of(picture.colRange(20, 320))};
    std::map<int, Vector2d> places;
    int calls = 0;
    const auto never_sure = [&](const Putative& pair) {
      for (const AffineMatch& match : pair.matches) {
        EXPECT_EQ(places.emplace(match.feature_a, match.a).first->second, match.a);
      }
      ++calls;
      return Edge<int>{pair.matches, calls, calls == 2 ? 9.0 : 1.0};
    };
    EXPECT_EQ(connect<int>(views, never_sure, kSmall, most).edges.at(0).model, std::min(tries, 2));
    EXPECT_EQ(calls, tries);
  }
}

TEST(ViewGraph, GuidedMatchesKeepTheNumberOfTheirFeature) {
  const cv::Mat picture = texture({320, 240});
  View a = view_of(picture.colRange(0, 300));
  View b = view_of(picture.colRange(20, 320));
  for (View* view : {&a, &b}) view->detect_upright(kSmall);
  AffineMatches seeds = match_upright(a, b, {.ratio = 0.5}, 1);
  seeds.resize(60);
  const Guided guided = follow_neighbours({{0, 1}, a, b, seeds, 1}, seeds);
  EXPECT_GT(guided.matches.size(), 80);
  for (const AffineMatch& match : guided.matches) {
    EXPECT_EQ(a.features.points.row(match.feature_a), match.a.transpose());
    EXPECT_LT((match.a - match.b - Vector2d(20, 0)).norm(), 0.1);
  }
}

}  // namespace
}  // namespace tiepoint::testing
