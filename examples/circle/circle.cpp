// A model of your own: the circle that most of a set of points lie on. The engine is not touched.

#include <cmath>
#include <cstdio>
#include <vector>

#include "tiepoint/core/random.h"
#include "tiepoint/ransac/search.h"

// Highway compiles this file once more for each kind of CPU, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "circle.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/models/problem-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// The parameters are the centre's x and y, and the radius.
struct Circle {
  static constexpr int kColumnsA = 2;
  static constexpr int kColumnsB = 0;
  static constexpr int kParameters = 3;
  static constexpr int kFreedoms = 3;
  static constexpr int kSampleSize = 3;
  using Solver = float;
  using Floats = Lanes<float>;

  template <class T>
  HWY_INLINE std::array<T, 1> residual(const T* circle, const std::array<T, 2>& point) const {
    const std::array offset = {circle[0] - point[0], circle[1] - point[1]};
    return {sqrt(dot(offset, offset)) - circle[2]};
  }

  template <class T>
  HWY_INLINE std::array<Vector3<T>, 1> jacobian(const T* circle,
                                                const std::array<T, 2>& point) const {
    const auto [x, y] = normalized(std::array{circle[0] - point[0], circle[1] - point[1]});
    return {{{x, y, T(-1.0)}}};
  }

  /// The circle through three points, for as many samples as a vector has lanes.
  HWY_INLINE void solve(const std::array<std::array<Floats, 2>, 3>& sample,
                        Solutions<float>& out) const {
    const auto& [p, q, r] = sample;
    const std::array u = {q[0] - p[0], q[1] - p[1]};
    const std::array v = {r[0] - p[0], r[1] - p[1]};
    const Floats area = 2 * (u[0] * v[1] - u[1] * v[0]);
    const std::array centre = {(v[1] * dot(u, u) - u[1] * dot(v, v)) / area,
                               (u[0] * dot(v, v) - v[0] * dot(u, u)) / area};
    out.add(abs(area) > 1e-4,
            Vector3<Floats>{p[0] + centre[0], p[1] + centre[1], sqrt(dot(centre, centre))});
  }
};

std::unique_ptr<Problem> circle_problem(const Dataset& data) {
  return make_problem(data, Circle());
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(circle_problem);

/// The centre and radius, in the units of `xy`, which holds x and y of each point in turn.
std::array<double, 3> find_circle(const std::vector<double>& xy, double threshold) {
  const Dataset data({xy.data(), 2}, {}, static_cast<int>(xy.size() / 2));
  const Side& frame = data.a();
  threshold *= frame.scale;  // The engine works on centred points of about unit size.

  const auto problem = HWY_DYNAMIC_DISPATCH(circle_problem)(data);
  const ThresholdJudge judge(Score::msac, threshold, /*dimensions=*/1, /*alpha=*/0.01,
                             /*outlier_range=*/2);
  Parameters circle = search(*problem, judge, {.max_trials = 10'000}).best.model;
  if (circle.empty()) return {NAN, NAN, NAN};
  problem->polish(circle, {.scale = 2 * threshold, .cutoff = threshold}, /*steps=*/10);
  return {circle[0] / frame.scale + frame.centre[0], circle[1] / frame.scale + frame.centre[1],
          circle[2] / frame.scale};
}

}  // namespace tiepoint

int main() {
  // 200 points near the circle of radius 25 around (40, 60), among 400 anywhere.
  tiepoint::Random random(1);
  std::vector<double> xy;
  for (int i = 0; i < 200; ++i) {
    const double radius = 25 + random.uniform(-0.3, 0.3);
    xy.insert(xy.end(), {40 + radius * std::cos(i), 60 + radius * std::sin(i)});
  }
  for (int i = 0; i < 2 * 400; ++i) xy.push_back(random.uniform(0, 100));

  const auto [x, y, radius] = tiepoint::find_circle(xy, 0.5);
  std::printf("centre (%.1f, %.1f), radius %.1f\n", x, y, radius);
}
#endif
