// Every estimator on matches that mostly agree, with extreme numbers mixed in.

#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "catalogue/estimators.h"
#include "tiepoint/core/random.h"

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

template <class Entry>
void check(const Entry& entry, const catalogue::Call& call, const RansacOptions& options) {
  const auto result = entry.run(call, Entry::options_from(options));
  const Eigen::Index rows = call.arrays[0].rows;
  require(std::ssize(result.inliers) == rows && std::ssize(result.residuals) == rows);
  require(result.ok() == result.model.has_value());
  require(result.trials <= options.max_trials);
  for (int row = 0; row < rows; ++row) {
    require((result.inliers[row] != 0) == (result.residuals[row] <= result.threshold));
  }
  if (!result.ok()) return;
  require(std::isfinite(result.threshold));
  entry.result.for_each([&](const auto& field) {
    const auto& value = std::invoke(field.get, *result.model);
    if constexpr (requires { value.allFinite(); }) require(value.allFinite());
  });
}

void run(Choices& input) {
  using Limits = std::numeric_limits<double>;
  const auto power = [&] { return input.pick({1.0, 1.0, 1e-300, 1e-30, 1e-7, 1e7, 1e30, 1e300}); };
  const auto extreme = [&] {
    return input.pick({0.0, 1.0, -1e9, 3e38, 1e150, Limits::max(), Limits::lowest(),
                       Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()});
  };
  int kinds = 0;
  catalogue::for_each([&](const auto& /*entry*/) { ++kinds; });
  int kind = input.up_to(kinds - 1);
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
  const Camera camera{
      focal, focal, 0, 0, 0, {input.pick({0.0, -0.3, 1e30})}, static_cast<Lens>(input.up_to(2))};
  const bool calibrated = input.up_to(3) < 3;
  while (rows > 0 && !input.bytes.empty()) {
    const int row = input.up_to(rows - 1);
    const int column = input.up_to(7);
    if (column < 6) (column < 3 ? a : b)(row, column % 3) = extreme();
    if (column == 6 && !quality.empty()) quality[row] = extreme();
    if (column == 7) b.row(row) = b.row(0).eval();
  }

  catalogue::for_each([&](const auto& entry) {
    if (kind-- != 0) return;
    const auto columns = [&](int side) {
      const int wanted = entry.signature.inputs[side].columns;
      return wanted == Eigen::Dynamic ? 2 + rows % 2 : wanted;
    };
    const Points<Eigen::Dynamic> first = a.leftCols(columns(0));
    const Points<Eigen::Dynamic> second = b.leftCols(columns(1));
    catalogue::Call call{{catalogue::Call::borrow(first), catalogue::Call::borrow(second)},
                         {camera, camera},
                         {quality}};
    if (!calibrated && entry.signature.inputs[0].camera.matrix != nullptr) {
      call.cameras = {};
      call.hints.size_a = call.hints.size_b = Size{3, 2};
    }
    check(entry, call, options);
  });
}

}  // namespace
}  // namespace tiepoint

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tiepoint::Choices input{{data, size}};
  tiepoint::run(input);
  return 0;
}
