// Accuracy on simulated laser scans of furnished rooms, with occlusion, uneven density and strays.
#include "accuracy/panels.h"
#include "accuracy/tally.h"
#include "support/views.h"
#include "tiepoint/cloud/planes.h"
#include "tiepoint/cloud/registration.h"

namespace tiepoint::testing {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

/// In metres, along the ray.
constexpr double kRangeNoise = 0.01;

void add_box(std::vector<Panel>& panels, const Vector3d& corner, const Matrix3d& sides) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const double far : {0, 1}) {
      panels.push_back(
          {corner + far * sides.col(axis), sides.col((axis + 1) % 3), sides.col((axis + 2) % 3)});
    }
  }
}

/// A room about the origin, z up, with furniture in a ring that leaves its middle free.
std::vector<Panel> furnished_room(Generator& random) {
  const Vector3d size{random.uniform(7, 9), random.uniform(6, 8), random.uniform(2.6, 3.4)};
  std::vector<Panel> panels;
  add_box(panels, {-size.x() / 2, -size.y() / 2, -1.3}, size.asDiagonal());
  for (int piece = 0; piece < 9; ++piece) {
    const Matrix3d bearing = turn(0, 0, 40 * piece + random.uniform(0, 30));
    const Vector3d corner = bearing * Vector3d(random.uniform(1.9, 2.5), 0, -1.3);
    const Vector3d sides{random.uniform(0.4, 1), random.uniform(0.4, 1.2), random.uniform(0.4, 2)};
    add_box(panels, corner, bearing * turn(0, 0, random.uniform(-60, 0)) * sides.asDiagonal());
  }
  return panels;
}

Rigid scanner_in_room(Generator& random, double heading) {
  const Vector3d lean = random.box(3, 1, -8, 8);
  return {turn(0, 0, heading) * turn(lean.x(), lean.y(), lean.z()), random.box(3, 1, -0.8, 0.8)};
}

struct Sweep {
  int rays = 0;
  /// Radians to each side of the scanner's x axis, and above and below it.
  double azimuth = 0;
  double elevation = 0;
  /// The share of rays that end early, on dust, leaves or passers-by.
  double strays = 0;
};

/// Points in the scanner's frame.
Points<3> scan(Generator& random, std::span<const Panel> room, const Rigid& room_from_scanner,
               const Sweep& sweep) {
  Points<3> points(sweep.rays, 3);
  for (auto point : points.rowwise()) {
    const double azimuth = random.uniform(-sweep.azimuth, sweep.azimuth);
    const double elevation = random.uniform(-sweep.elevation, sweep.elevation);
    const Vector3d ray(std::cos(azimuth) * std::cos(elevation),
                       std::sin(azimuth) * std::cos(elevation), std::sin(elevation));
    const Vector3d& origin = room_from_scanner.translation;
    double range =
        (first_hit(room, origin, room_from_scanner.rotation * ray).value() - origin).norm();
    if (random.uniform() < sweep.strays) range *= random.uniform(0.3, 1);
    point = ray * (range + random.noise(kRangeNoise));
  }
  return points;
}

/// Moves the points that `chosen` accepts onto the hyperplane, and gives their RMS distance from
/// the plane of the panel that is nearest to them. Points of two dimensions lie at z = 0.
double metres_off(const Hyperplane& found, const Points<3>& points, const auto& chosen,
                  std::span<const Panel> room, const Rigid& room_from_scanner) {
  Vector3d normal = Vector3d::Zero();
  normal.head(found.normal.size()) = found.normal;
  std::vector<double> squares(room.size());
  int count = 0;
  for (int row = 0; row < points.rows(); row += 2) {
    if (!chosen(row)) continue;
    const Vector3d point = points.row(row);
    const Vector3d foot = room_from_scanner * (point - normal * (normal.dot(point) + found.offset));
    for (std::size_t i = 0; i < room.size(); ++i) {
      squares[i] += std::pow(room[i].normal.dot(foot - room[i].corner), 2);
    }
    ++count;
  }
  return std::sqrt(std::ranges::min(squares) / count);
}

const Tally kPlaneTally(kRangeNoise / 100, 2 * kRangeNoise);

TEST(Accuracy, Hyperplane) {
  const auto expect_bar = [](std::string_view suite, int dimensions, int rays, Bar bar) {
    Generator random(dimensions);
    Tally tally = kPlaneTally;
    for (int number = 0; number < 60; ++number) {
      const std::vector<Panel> room = furnished_room(random);
      const Rigid pose = scanner_in_room(random, 37 * number);
      const Points<3> points =
          scan(random, room, pose, {rays, 1.2, dimensions == 2 ? 0 : 0.8, 0.1 * (number % 6)});
      const auto fit = fit_hyperplane(points.leftCols(dimensions), {default_options()});
      const auto inlier = [&](int row) { return fit.inliers[row]; };
      tally.add(fit.model, [&](const Hyperplane& found) {
        return metres_off(found, points, inlier, room, pose);
      });
    }
    tally.expect(suite, bar);
  };
  expect_bar("lines", 2, 400, {0.595, 2});
  expect_bar("planes", 3, 2000, {0.705, 0});
}

TEST(Accuracy, SeveralPlanes) {
  constexpr std::size_t kWanted = 5;
  Generator random(4);
  Tally tally = kPlaneTally;
  for (int number = 0; number < 12; ++number) {
    const std::vector<Panel> room = furnished_room(random);
    const Rigid pose = scanner_in_room(random, 0);
    const Points<3> points = scan(random, room, pose, {6000, 3.14, 0.9, 0.1 * (number % 3)});
    const Planes found = find_planes(points, kWanted, {default_options()});
    for (std::size_t i = 0; i < kWanted; ++i) {
      const auto labelled = [&](int row) { return found.labels[row] == static_cast<int>(i) + 1; };
      tally.add(
          i < found.planes.size() ? found.planes[i].model : std::nullopt,
          [&](const Hyperplane& plane) { return metres_off(plane, points, labelled, room, pose); });
    }
  }
  tally.expect("rooms", {0.625, 0});
}

TEST(Accuracy, Registration) {
  Generator random(5);
  Tally tally(0.001, 0.2);
  for (int number = 0; number < 16; ++number) {
    const std::vector<Panel> room = furnished_room(random);
    // The scans span 230 degrees each, and share from all of that to two thirds.
    const Sweep sweep{9000, 2, 0.7, 0.02};
    const Rigid room_from_a = scanner_in_room(random, 0);
    const Rigid room_from_b = scanner_in_room(random, 5 * number);
    const Points<3> a = scan(random, room, room_from_a, sweep);
    const Points<3> b = scan(random, room, room_from_b, sweep);
    const Points<3> truth = moved(moved(a, room_from_a), room_from_b.inverse());
    tally.add(
        register_clouds(a, b, {.seed = default_options().seed}).model,
        [&](const Rigid& found) { return (moved(a, found) - truth).rowwise().norm().mean(); });
  }
  // With so few cases, the bar leaves room for one more refusal.
  tally.expect("rooms", {0.72, 0});
}

}  // namespace
}  // namespace tiepoint::testing
