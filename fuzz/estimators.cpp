// Every estimator on matches that mostly agree, with extreme numbers mixed in.

#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "tiepoint/core/random.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/linear.h"
#include "tiepoint/estimate/relative_pose.h"
#include "tiepoint/estimate/rigid.h"

namespace tiepoint {
namespace {

/// Reads one choice from each byte of the fuzzer's input, and the first option once they run out.
struct Choices {
  std::span<const std::uint8_t> bytes;

  int up_to(int last) {
    if (bytes.empty()) return 0;
    return std::exchange(bytes, bytes.subspan(1))[0] % (last + 1);
  }
  bool yes() { return up_to(1) == 1; }
  double pick(std::initializer_list<double> values) {
    return values.begin()[up_to(static_cast<int>(values.size()) - 1)];
  }
};

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Result, class Finite>
void check(const Result& result, int rows, Finite finite) {
  require(std::ssize(result.inliers) == rows && std::ssize(result.residuals) == rows);
  require(result.ok() == result.model.has_value());
  require(!result.ok() || (finite(*result.model) && std::isfinite(result.threshold)));
  for (int row = 0; row < rows; ++row) {
    require((result.inliers[row] != 0) == (result.residuals[row] <= result.threshold));
  }
}

void run(Choices& input) {
  using Limits = std::numeric_limits<double>;
  const auto power = [&] { return input.pick({1.0, 1.0, 1e-300, 1e-30, 1e-7, 1e7, 1e30, 1e300}); };
  const auto extreme = [&] {
    return input.pick({0.0, 1.0, -1e9, 3e38, 1e150, Limits::max(), Limits::lowest(),
                       Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()});
  };
  const int kind = input.up_to(8);
  const int rows = input.up_to(70);
  RansacOptions options{
      .max_trials = 200, .score = static_cast<Score>(input.up_to(3)), .refine = !input.yes()};
  if (input.yes()) options.threshold = power();
  Random random(input.up_to(255));
  const double noise = input.pick({0.0, 1e-9, 1e-3, 0.3});
  const double depth = input.pick({0.0, 1.0});
  Points<3> a(rows, 3);
  Points<3> b(rows, 3);
  std::vector<double> quality(input.yes() ? rows : 0);
  for (double& value : quality) value = random.uniform();
  for (int row = 0; row < rows; ++row) {
    a.row(row) << random.uniform(-1, 1), random.uniform(-1, 1), 2 + depth * random.uniform();
    b.row(row) = a.row(row) + Eigen::RowVector3d(1 / a(row, 2), noise * random.uniform(), 0);
  }
  a = (a * power()).array() + (input.yes() ? power() : 0);
  b *= power();
  const double focal = power();
  const Camera camera{focal, focal, 0, 0, 0, {input.pick({0.0, -0.3, 1e30})}};
  while (rows > 0 && !input.bytes.empty()) {
    const int row = input.up_to(rows - 1);
    const int column = input.up_to(7);
    if (column < 6) (column < 3 ? a : b)(row, column % 3) = extreme();
    if (column == 6 && !quality.empty()) quality[row] = extreme();
    if (column == 7) b.row(row) = b.row(0).eval();
  }

  const Points<2> p = a.leftCols<2>();
  const Points<2> q = b.leftCols<2>();
  const Hints hints{quality};
  const auto matrix = [](const Eigen::Matrix3d& m) { return m.allFinite(); };
  const auto turned = [](const auto& pose) { return pose.rotation.allFinite(); };
  if (kind == 0) check(find_homography(p, q, hints, options), rows, matrix);
  if (kind == 1) check(find_affine(p, q, hints, options), rows, matrix);
  if (kind == 2) check(find_similarity(p, q, hints, options), rows, matrix);
  if (kind == 3) check(find_fundamental(p, q, hints, options), rows, matrix);
  if (kind == 4) check(find_relative_pose(p, q, camera, camera, hints, options), rows, turned);
  if (kind == 5) check(find_absolute_pose(a, q, camera, hints, options), rows, turned);
  if (kind == 6) check(find_rigid(a, b, {options}), rows, turned);
  if (kind == 7) {
    check(fit_hyperplane(a, {options}), rows,
          [](const auto& plane) { return plane.normal.allFinite(); });
  }
  if (kind == 8) {
    std::vector<double> y;
    for (int row = 0; row < rows; ++row) y.push_back(b(row, 1));
    check(fit_regression(p, y, {options}), rows,
          [](const auto& fit) { return fit.coefficients.allFinite(); });
  }
}

}  // namespace
}  // namespace tiepoint

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tiepoint::Choices input{{data, size}};
  tiepoint::run(input);
  return 0;
}
