// Accuracy on the matches that our own detector and matcher find in rendered photos.
#include "accuracy/photos.h"
#include "accuracy/tally.h"
#include "support/views.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/estimate/rigid.h"

namespace tiepoint::testing {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;

using Bars = std::array<Bar, kSuites.size()>;

/// `estimate(pair, matches)` gives an optional model, and `error(pair, model)` measures it.
void expect_bars(const auto& pairs, const Tally& empty, const auto& estimate, const auto& error,
                 const Bars& bars) {
  for (std::size_t suite = 0; suite < kSuites.size(); ++suite) {
    Tally tally = empty;
    for (const auto& pair : pairs) {
      tally.add(estimate(pair, pair.matches[suite]),
                [&](const auto& model) { return error(pair, model); });
    }
    tally.expect(kSuites[suite], bars[suite]);
  }
}

/// The mean of `error(a, b)` over a grid of pixels a whose true partner b lies in the photo.
double mean_over_overlap(const auto& partner, const auto& error) {
  const Eigen::AlignedBox2d photo(Vector2d::Zero(), Vector2d(kPhotoSize.width, kPhotoSize.height));
  double sum = 0;
  int count = 0;
  for (int y = 20; y < kPhotoSize.height; y += 40) {
    for (int x = 20; x < kPhotoSize.width; x += 40) {
      const Vector2d a(x, y);
      const Vector2d b = partner(a);
      if (!photo.contains(b)) continue;
      sum += error(a, b);
      ++count;
    }
  }
  return sum / count;
}

void expect_flat_bars(Warp warp, const auto& find, const Bars& bars) {
  const auto estimate = [&](const FlatPair&, const Matches& matches) {
    return find(matches.a, matches.b, matches.hints(), default_options()).model;
  };
  const auto pixels_off = [](const FlatPair& pair, const Matrix3d& map) {
    return mean_over_overlap(
        [&](const Vector2d& a) { return transfer(pair.b_from_a, a); },
        [&](const Vector2d& a, const Vector2d& b) { return (transfer(map, a) - b).norm(); });
  };
  expect_bars(flat_pairs(warp), Tally(0.05, 10), estimate, pixels_off, bars);
}

TEST(Accuracy, Homography) {
  expect_flat_bars(Warp::perspective, find_homography, {{{0.675, 2}, {0.715, 0}, {0.375, 2}}});
}

TEST(Accuracy, Affine) {
  expect_flat_bars(Warp::affine, find_affine, {{{0.82, 0}, {0.85, 0}, {0.545, 0}}});
}

TEST(Accuracy, Similarity) {
  expect_flat_bars(Warp::similarity, find_similarity, {{{0.96, 0}, {0.96, 0}, {0.675, 0}}});
}

TEST(Accuracy, Fundamental) {
  const auto estimate = [](const StreetPair&, const Matches& matches) {
    return find_fundamental(matches.a, matches.b, matches.hints(), default_options()).model;
  };
  // Measured in front of the scene, since any of a family of matrices fits its dominant wall.
  const auto pixels_off = [](const StreetPair& pair, const Matrix3d& matrix) {
    const Rigid truth = pair.b_from_a();
    const auto partner = [&](const Vector2d& a) -> Vector2d {
      const Vector3d point = 0.7 * pair.seen(pair.a_from_world, a);
      return (kPhotoCamera.matrix() * (truth * point)).hnormalized();
    };
    return mean_over_overlap(partner, [&](const Vector2d& a, const Vector2d& b) {
      const Vector3d line = matrix * a.homogeneous();
      return std::abs(line.dot(b.homogeneous())) / line.head<2>().norm();
    });
  };
  expect_bars(street_pairs(), Tally(0.05, 10), estimate, pixels_off,
              {{{0.645, 4}, {0.625, 6}, {0.115, 7}}});
}

TEST(Accuracy, RelativePose) {
  const auto estimate = [](const StreetPair&, const Matches& matches) {
    return find_relative_pose(matches.a, matches.b, kPhotoCamera, kPhotoCamera, matches.hints(),
                              default_options())
        .model;
  };
  const auto degrees_off = [](const StreetPair& pair, const RelativePose& pose) {
    const Rigid truth = pair.b_from_a();
    return std::max(degrees_apart(pose.rotation, truth.rotation),
                    pose.translation ? degrees_between(*pose.translation, truth.translation) : 180);
  };
  expect_bars(street_pairs(), Tally(0.05, 10), estimate, degrees_off,
              {{{0.855, 3}, {0.865, 0}, {0.365, 12}}});
}

/// What the pixels show, as a depth camera gives it: with an error that grows with depth squared.
/// The error belongs to the pixel, so the order of the matches does not matter.
Points<3> with_depth(const StreetPair& pair, const Rigid& camera_from_world,
                     const Points<2>& pixels) {
  Points<3> points(pixels.rows(), 3);
  for (int row = 0; row < pixels.rows(); ++row) {
    const Vector3d point = pair.seen(camera_from_world, pixels.row(row));
    Generator random(std::lround(pixels(row, 0)) + kPhotoSize.width * std::lround(pixels(row, 1)) +
                     std::lround(1e6 * camera_from_world.translation.norm()));
    points.row(row) = point * (1 + random.noise(2e-4 * point.z()));
  }
  return points;
}

/// The larger of the rotation's error and the angle that the translation's fills at 10 m.
double degrees_from(const Rigid& truth, const Matrix3d& rotation, const Vector3d& translation) {
  return std::max(degrees_apart(rotation, truth.rotation),
                  (translation - truth.translation).norm() / 10 * 180 / std::numbers::pi);
}

TEST(Accuracy, AbsolutePose) {
  const auto estimate = [&](const StreetPair& pair, const Matches& matches) {
    return find_absolute_pose(with_depth(pair, pair.a_from_world, matches.a), matches.b,
                              kPhotoCamera, matches.hints(), default_options())
        .model;
  };
  const auto degrees_off = [](const StreetPair& pair, const Rigid& pose) {
    return degrees_from(pair.b_from_a(), pose.rotation, pose.translation);
  };
  expect_bars(street_pairs(), Tally(0.02, 5), estimate, degrees_off,
              {{{0.835, 0}, {0.845, 0}, {0.575, 3}}});
}

TEST(Accuracy, Rigid) {
  const auto estimate = [&](const StreetPair& pair, const Matches& matches) {
    const Points<3> a = with_depth(pair, pair.a_from_world, matches.a);
    const Points<3> b = with_depth(pair, pair.b_from_world, matches.b);
    return find_rigid(a, b, {default_options()}).model;
  };
  const auto degrees_off = [](const StreetPair& pair, const auto& motion) {
    return degrees_from(pair.b_from_a(), motion.rotation, motion.translation);
  };
  expect_bars(street_pairs(), Tally(0.02, 5), estimate, degrees_off,
              {{{0.785, 2}, {0.81, 0}, {0.6, 3}}});
}

TEST(Accuracy, UnrelatedPhotos) {
  const std::vector<SuiteMatches> pairs = unrelated_pairs();
  const auto expect_bar = [&](std::string_view suite, const auto& find, Bar bar) {
    Tally tally(1, 2);
    for (const SuiteMatches& suites : pairs) {
      for (const Matches& matches : suites) {
        tally.add(find(matches.a, matches.b, matches.hints(), default_options()).model,
                  [](const auto& /*any*/) { return HUGE_VAL; });
      }
    }
    tally.expect(suite, bar);
  };
  const auto find_pose = [](const auto& a, const auto& b, const auto&... more) {
    return find_relative_pose(a, b, kPhotoCamera, kPhotoCamera, more...);
  };
  expect_bar("homography", find_homography, {0, 0});
  expect_bar("affine", find_affine, {0, 0});
  expect_bar("similarity", find_similarity, {0, 1});
  expect_bar("fundamental", find_fundamental, {0, 1});
  expect_bar("pose", find_pose, {0, 2});
}

}  // namespace
}  // namespace tiepoint::testing
