#include "tiepoint/refine/manifolds.h"

#include <Eigen/Geometry>

#include "tiepoint/refine/parameters.h"

namespace tiepoint {
namespace {

using Vector9 = Eigen::Matrix<double, 9, 1>;

Eigen::Matrix3d turned(const Eigen::Quaterniond& origin, const Step& step) {
  const Eigen::Quaterniond turn(1, step[0] / 2, step[1] / 2, step[2] / 2);
  return (turn * origin).normalized().toRotationMatrix();
}

/// The gradient of the determinant.
Vector9 cofactors(const Vector9& m) {
  Vector9 result;
  result.head<3>() = m.segment<3>(3).cross(m.tail<3>());
  result.segment<3>(3) = m.tail<3>().cross(m.head<3>());
  result.tail<3>() = m.head<3>().cross(m.segment<3>(3));
  return result;
}

}  // namespace

Manifold rotation_manifold(ParametersView origin) {
  return [rotation = Eigen::Quaterniond(matrix_at(origin.data()))](const Step& step, double* out) {
    RowMajor3::Map(out) = turned(rotation, step);
  };
}

Manifold rigid_manifold(ParametersView origin) {
  const Rigid motion = rigid_at(origin.data());
  return [rotation = Eigen::Quaterniond(motion.rotation), t = motion.translation](const Step& step,
                                                                                  double* out) {
    write_rigid({turned(rotation, step), t + Eigen::Vector3d::Map(&step[3])}, out);
  };
}

Manifold essential_manifold(ParametersView origin) {
  const Rigid pose = pose_at(origin.data());
  const Eigen::Quaterniond rotation(pose.rotation);
  const Eigen::Vector3d t = pose.translation;
  const Eigen::Vector3d u = t.unitOrthogonal();
  const Eigen::Vector3d v = t.cross(u);
  return [=](const Step& step, double* out) {
    write_pose({turned(rotation, step), (t + step[3] * u + step[4] * v).normalized()}, out);
  };
}

Manifold rank_two_manifold(ParametersView origin) {
  // Two reflections take the first two axes to the matrix and to the gradient of its determinant,
  // and so the other seven to the directions that change neither scale nor rank.
  const Vector9 matrix = Vector9::Map(origin.data()).normalized();
  const auto mirror = [](Vector9 target, int axis) -> Vector9 {
    target[axis] += std::copysign(target.norm(), target[axis]);
    return target.normalized();
  };
  const auto reflect = [](const Vector9& normal, const Vector9& x) -> Vector9 {
    return x - 2 * normal.dot(x) * normal;
  };
  const Vector9 first = mirror(matrix, 0);
  Vector9 gradient = reflect(first, cofactors(matrix));
  gradient[0] = 0;
  const Vector9 second = mirror(gradient, 1);
  return [=](const Step& step, double* out) {
    Vector9 move = Vector9::Zero();
    move.tail<7>() = Eigen::Matrix<double, 7, 1>::Map(step.data());
    Vector9 moved = matrix + reflect(first, reflect(second, move));
    for (int iteration = 0; iteration < 8; ++iteration) {  // Newton's method, back to rank two.
      const Vector9 slope = cofactors(moved);
      const double determinant = slope.head<3>().dot(moved.head<3>());
      if (std::abs(determinant) < 1e-16) break;
      moved -= determinant / slope.squaredNorm() * slope;
    }
    Vector9::Map(out) = moved;
  };
}

}  // namespace tiepoint
