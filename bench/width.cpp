// The C++ column of bench/width.py, which generates the files and runs this as
//   width_bench FEATURE FOLDER
// It prints the median seconds of the call, and the kilobytes that it adds to the peak memory.

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>

#include "tiepoint/cloud/registration.h"
#include "tiepoint/estimate/absolute_pose.h"
#include "tiepoint/estimate/batch.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/linear.h"
#include "tiepoint/estimate/rigid.h"
#include "tiepoint/features/two_view.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint {
namespace {

using Rows = Points<Eigen::Dynamic>;

// As in width_features.py.
constexpr int kPairMatches = 500;
Camera camera_of(Size size) {
  return {1.0 * size.width, 1.0 * size.width, size.width / 2.0, size.height / 2.0};
}

/// Reads doubles: the number of rows, the number of columns, and the rows. No file gives no rows.
Rows load(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  Eigen::Vector2d shape = Eigen::Vector2d::Zero();
  file.read(reinterpret_cast<char*>(shape.data()), sizeof shape);
  Rows rows(static_cast<int>(shape[0]), static_cast<int>(shape[1]));
  file.read(reinterpret_cast<char*>(rows.data()), rows.size() * std::streamsize{sizeof(double)});
  return rows;
}

template <int Dims>
Eigen::Map<const Points<Dims>> view(const Rows& rows) {
  return {rows.data(), rows.rows(), Dims};
}

bool find_in_batch(const Rows& a, const Rows& b) {
  std::vector<int> starts;
  for (int row = 0; row < a.rows(); row += kPairMatches) starts.push_back(row);
  const auto outcomes = find_many(starts, [&](int row) {
    return find_homography(view<2>(a).middleRows(row, kPairMatches),
                           view<2>(b).middleRows(row, kPairMatches));
  });
  return std::ranges::all_of(outcomes,
                             [](auto& each) { return each.estimate && each.estimate->ok(); });
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int run(std::string_view feature, const Path& folder) {
  const Rows a = load(folder / "a.f64");
  const Rows b = load(folder / "b.f64");
  const std::vector<Path> files = photos_in(folder);
  const Camera camera = camera_of({1600, 1200});
  const auto photo = [&](int index) { return Photo::open(files.at(index)); };
  const auto hyperplane = [&] { return fit_hyperplane(a).ok(); };
  const auto panorama = [&] {
    const Panorama result = stitch(open_photos(files));
    if (result.ok()) result.write(folder / "out" / "panorama.jpg");
    return result.ok();
  };
  const std::map<std::string_view, std::function<bool()>> calls = {
      {"homography", [&] { return find_homography(view<2>(a), view<2>(b)).ok(); }},
      {"affine", [&] { return find_affine(view<2>(a), view<2>(b)).ok(); }},
      {"similarity", [&] { return find_similarity(view<2>(a), view<2>(b)).ok(); }},
      {"fundamental", [&] { return find_fundamental(view<2>(a), view<2>(b)).ok(); }},
      {"relative-pose",
       [&] { return find_relative_pose(view<2>(a), view<2>(b), camera, camera).ok(); }},
      {"absolute-pose", [&] { return find_absolute_pose(view<3>(a), view<2>(b), camera).ok(); }},
      {"find-many", [&] { return find_in_batch(a, b); }},
      {"photo-homography", [&] { return homography_between(photo(0), photo(1)).ok(); }},
      {"photo-pose",
       [&] {
         const Photo first = photo(0);
         const Camera both = camera_of(first.size());
         return pose_between(first, photo(1), both, both).ok();
       }},
      {"match", [&] { return match_photos(photo(0), photo(1)).a.rows() > 0; }},
      {"stitch", panorama},
      {"stitch-tiles", panorama},
      {"line", hyperplane},
      {"regression", [&] { return fit_regression(a, std::span(b.data(), b.size())).ok(); }},
      {"plane", hyperplane},
      {"rigid", [&] { return find_rigid(view<3>(a), view<3>(b)).ok(); }},
      {"register", [&] { return register_clouds(view<3>(a), view<3>(b)).ok(); }},
  };

  // The same rule as `repeat` in width.py.
  const auto& call = calls.at(feature);
  const long before = peak_kilobytes();
  std::vector<double> times;
  for (double spent = 0; spent < (times.size() < 3 ? 1 : 0.1); spent += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    if (!call()) return 1;
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  fmt::print("{} {}\n", times[(times.size() - 1) / 2], peak_kilobytes() - before);
  return 0;
}

}  // namespace
}  // namespace tiepoint

int main(int count, char** words) {
  try {
    if (count == 3) return tiepoint::run(words[1], words[2]);
    std::fputs("usage: width_bench FEATURE FOLDER\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "width_bench: %s\n", error.what());
  }
  return 2;
}
