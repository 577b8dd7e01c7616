#include "accuracy/photos.h"

#include <opencv2/imgproc.hpp>

#include "support/scratch.h"
#include "support/views.h"
#include "tiepoint/features/match.h"

namespace tiepoint::testing {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;

const cv::Size kFilm(kPhotoSize.width, kPhotoSize.height);

/// Overlapping patches of all sizes, which have the statistics of a natural picture.
cv::Mat dead_leaves(Generator& random, cv::Size size) {
  cv::Mat picture(size, CV_8U, 128);
  const int count = size.area() / 250;
  for (int leaf = 1; leaf <= count; ++leaf) {
    const double radius = 4 * std::sqrt(count / (leaf + 10.0));
    const Vector2d centre{random.uniform(0, size.width), random.uniform(0, size.height)};
    std::array<cv::Point, 3> corners;
    for (cv::Point& corner : corners) {
      corner.x = static_cast<int>(centre.x() + random.noise(radius));
      corner.y = static_cast<int>(centre.y() + random.noise(radius));
    }
    cv::fillConvexPoly(picture, corners.data(), 3, random.uniform(50, 200));
  }
  cv::GaussianBlur(picture, picture, {}, 0.8);
  return picture;
}

/// Rows of equal windows, told apart only by faint stains.
cv::Mat windows(Generator& random, cv::Size size) {
  const cv::Mat rows = cv::repeat(dead_leaves(random, size / 4), 4, 4);
  return 0.7 * rows + 0.3 * dead_leaves(random, size);
}

cv::Mat landscape() {
  const Photo photo = Photo::open(asset("panorama-left.jpg"));
  return photo.read_grey(photo.size()).pixels;
}

/// Draws `picture` over the film, smoothed as much as it shrinks.
void draw(cv::Mat& film, cv::Mat picture, Matrix3d film_from_picture) {
  const Vector3d middle(picture.cols / 2.0, picture.rows / 2.0, 1);
  double area =
      std::abs(film_from_picture.determinant() / std::pow(film_from_picture.row(2).dot(middle), 3));
  for (; area < 0.4; area *= 4) {
    cv::pyrDown(cv::Mat(picture), picture);
    film_from_picture.leftCols<2>() *= 2;
  }
  std::vector<cv::Point2f> outline;
  for (const int x : {0, picture.cols}) {
    for (const int y : {0, picture.rows}) {
      const Vector3d corner = film_from_picture * Vector3d(x, y, 1);
      const Vector2d pixel = corner.hnormalized();
      outline.emplace_back(pixel.x(), pixel.y());
      if (corner.z() <= 0) outline.insert(outline.end(), {cv::Point2f(), cv::Point2f(kFilm)});
    }
  }
  const cv::Rect covered = cv::boundingRect(outline) & cv::Rect({}, kFilm);
  if (covered.empty()) return;
  const Matrix3d map =
      Matrix3d{{1, 0, -1.0 * covered.x}, {0, 1, -1.0 * covered.y}, {0, 0, 1}} * film_from_picture;
  cv::warpPerspective(picture, film(covered), cv::Matx33d(map.data()).t(), covered.size(),
                      cv::INTER_LINEAR, cv::BORDER_TRANSPARENT);
}

struct Shot {
  Features sift;
  Features orb;
};

/// The features of the film, after a camera's blur, exposure and noise.
Shot develop(Generator& random, cv::Mat film) {
  cv::GaussianBlur(film, film, {}, random.uniform(0.5, 1.3));
  cv::Mat grain(kFilm, CV_8S);
  cv::RNG(random()).fill(grain, cv::RNG::UNIFORM, -7, 8);
  cv::addWeighted(film, random.uniform(0.6, 1.2), grain, 1, 0, film, CV_8U);
  const auto features = [&](FeatureKind kind) {
    return detect(
        {film}, kPhotoSize,
        {.features = kind, .max_features = 800, .detect_megapixels = 1e-6 * kFilm.area()});
  };
  return {features(FeatureKind::sift), features(FeatureKind::orb)};
}

SuiteMatches match_shots(const Shot& a, const Shot& b) {
  const auto match = [](const Features& from, const Features& to, double ratio) {
    return positions(match_features(from, to, ratio), kPhotoSize, kPhotoSize);
  };
  return {match(a.sift, b.sift, 0.8), match(a.sift, b.sift, 0.95), match(a.orb, b.orb, 0.9)};
}

/// A view of the picture whose distortion grows with `severity`, from 0 to 1.
Matrix3d film_from_flat(Generator& random, cv::Size picture, Warp warp, double severity) {
  const auto spin = [&](double degrees) { return turn(0, 0, random.uniform(-degrees, degrees)); };
  Matrix3d map = spin(60 * severity);
  map.topRows<2>() *= std::exp(severity * random.uniform(-0.7, 0.7));
  map.col(2).head<2>() = severity * random.box(2, 1, -170, 170);
  const Matrix3d axis = spin(180);
  Matrix3d slant = Matrix3d::Identity();
  if (warp != Warp::similarity) slant(0, 0) = std::cos(severity);
  if (warp == Warp::perspective) slant(2, 0) = std::sin(severity) / 900;
  const Matrix3d centred{{1, 0, -picture.width / 2.0}, {0, 1, -picture.height / 2.0}, {0, 0, 1}};
  const Matrix3d to_film{{1, 0, kPhotoCamera.cx}, {0, 1, kPhotoCamera.cy}, {0, 0, 1}};
  return to_film * map * axis * slant * axis.transpose() * centred;
}

enum class Layout { cluttered, dominant_wall, repeating_windows };

/// Panels from the furthest to the nearest, each with its picture. Units are metres, y is down.
struct Street {
  std::vector<Panel> panels;
  std::vector<cv::Mat> pictures;
};

Street build_street(Generator& random, Layout layout) {
  const cv::Size large(1200, 720);
  Street street{
      {{{-10, -9, 12}, {20, 0, 0}, {0, 12, 0}}},
      {layout == Layout::repeating_windows ? windows(random, large) : dead_leaves(random, large)}};
  const int count = layout == Layout::dominant_wall ? 2 : 6;
  for (int sign = 0; sign < count; ++sign) {
    const double depth = 10.5 - 4.2 * (sign + 1) / count;
    const double side = depth * (layout == Layout::cluttered ? 0.3 : 0.24);
    const Matrix3d facing = turn(0, random.uniform(-20, 20), 0);
    const Vector3d corner{depth * random.uniform(-0.4, 0.2), depth * random.uniform(-0.3, 0.1),
                          depth};
    street.panels.push_back({corner, side * facing.col(0), side * facing.col(1)});
    // Among windows, the signs come in equal pairs too.
    const bool copy = layout == Layout::repeating_windows && sign % 2 == 1;
    street.pictures.push_back(copy ? street.pictures.back() : dead_leaves(random, {200, 200}));
  }
  return street;
}

Shot photograph(Generator& random, const Street& street, const Rigid& camera_from_world) {
  cv::Mat film(kFilm, CV_8U, 190);
  for (std::size_t i = 0; i < street.panels.size(); ++i) {
    const Panel& panel = street.panels[i];
    Matrix3d camera_from_picture;
    camera_from_picture << camera_from_world.rotation * panel.across / street.pictures[i].cols,
        camera_from_world.rotation * panel.down / street.pictures[i].rows,
        camera_from_world * panel.corner;
    draw(film, street.pictures[i], kPhotoCamera.matrix() * camera_from_picture);
  }
  return develop(random, film);
}

/// A camera near `place` that looks roughly at the middle of the street.
Rigid standpoint(Generator& random, const Vector3d& place) {
  const Vector3d centre = place + random.box(3, 1, -0.25, 0.25);
  const Vector3d jitter = random.box(3, 1, -6, 6);
  const double heading = std::atan2(centre.x(), 10 - centre.z()) * 180 / std::numbers::pi;
  const Matrix3d rotation = turn(jitter.x(), jitter.y(), jitter.z()) * turn(0, heading, 0);
  return {rotation, -rotation * centre};
}

}  // namespace

std::vector<FlatPair> flat_pairs(Warp warp) {
  Generator random(static_cast<int>(warp));
  const cv::Size size(1080, 808);
  std::vector<FlatPair> pairs;
  for (const cv::Mat& picture : {landscape(), dead_leaves(random, size), windows(random, size)}) {
    std::vector<std::pair<Shot, Matrix3d>> earlier;
    for (const double severity : {0.0, 0.3, 0.5, 0.7, 0.9, 1.0}) {
      const Matrix3d map = film_from_flat(random, size, warp, severity);
      cv::Mat film(kFilm, CV_8U, 190);
      draw(film, picture, map);
      const Shot b = develop(random, film);
      for (const auto& [a, a_map] : earlier) {
        pairs.push_back({match_shots(a, b), map * a_map.inverse()});
      }
      earlier.emplace_back(b, map);
    }
  }
  return pairs;
}

Rigid StreetPair::b_from_a() const {
  const Rigid world_from_a = a_from_world.inverse();
  return {b_from_world.rotation * world_from_a.rotation, b_from_world * world_from_a.translation};
}

Vector3d StreetPair::seen(const Rigid& camera_from_world, const Vector2d& pixel) const {
  const Rigid world_from_camera = camera_from_world.inverse();
  const Vector3d ray = kPhotoCamera.matrix().inverse() * pixel.homogeneous();
  const auto hit =
      first_hit(panels, world_from_camera.translation, world_from_camera.rotation * ray);
  return camera_from_world * hit.value_or(Vector3d::Constant(NAN));
}

const std::vector<StreetPair>& street_pairs() {
  static const std::vector<StreetPair> pairs = [] {
    // Short steps, a step forwards, and baselines of up to 70 degrees.
    const Vector3d places[] = {{0, 0, 0}, {1, 0, 0},  {0, 0, 2},   {-3, -1, 0},
                               {4, 1, 1}, {-6, 0, 2}, {6.5, -1, 2}};
    Generator random(10);
    std::vector<StreetPair> found;
    for (int number = 0; number < 6; ++number) {
      const Street street = build_street(random, static_cast<Layout>(number % 3));
      std::vector<std::pair<Shot, Rigid>> earlier;
      for (const Vector3d& place : places) {
        const Rigid pose = standpoint(random, place);
        const Shot b = photograph(random, street, pose);
        for (const auto& [a, a_pose] : earlier) {
          found.push_back({match_shots(a, b), street.panels, a_pose, pose});
        }
        earlier.emplace_back(b, pose);
      }
    }
    return found;
  }();
  return pairs;
}

std::vector<SuiteMatches> unrelated_pairs() {
  Generator random(20);
  std::vector<Shot> earlier = {develop(random, landscape()({{}, kFilm}).clone())};
  std::vector<SuiteMatches> pairs;
  for (int number = 0; number < 5; ++number) {
    const Shot b = photograph(random, build_street(random, static_cast<Layout>(number % 3)), {});
    for (const Shot& a : earlier) pairs.push_back(match_shots(a, b));
    earlier.push_back(b);
  }
  return pairs;
}

}  // namespace tiepoint::testing
