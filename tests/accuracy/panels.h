#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <span>

namespace tiepoint::testing {

/// A rectangle in space, of which scenes are built.
struct Panel {
  Eigen::Vector3d corner;
  Eigen::Vector3d across;
  Eigen::Vector3d down;
  Eigen::Vector3d normal = across.cross(down).normalized();
};

/// The first point at which a ray meets a panel.
inline std::optional<Eigen::Vector3d> first_hit(std::span<const Panel> panels,
                                                const Eigen::Vector3d& origin,
                                                const Eigen::Vector3d& ray) {
  std::optional<Eigen::Vector3d> hit;
  double nearest = HUGE_VAL;
  for (const Panel& panel : panels) {
    const double reach = panel.normal.dot(panel.corner - origin) / panel.normal.dot(ray);
    if (!(reach > 0 && reach < nearest)) continue;
    const Eigen::Vector3d point = origin + reach * ray;
    const auto within = [&](const Eigen::Vector3d& side) {
      const double along = side.dot(point - panel.corner);
      return along >= 0 && along <= side.squaredNorm();
    };
    if (!within(panel.across) || !within(panel.down)) continue;
    nearest = reach;
    hit = point;
  }
  return hit;
}

}  // namespace tiepoint::testing
