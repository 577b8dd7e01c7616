#include "tiepoint/features/patches.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/parallel.h"
#include "tiepoint/features/patch_fit.h"

namespace tiepoint {
namespace {

using Eigen::Array2d;
using Eigen::Matrix2d;
using Eigen::Vector2d;

// Set by trial. Distances are in samples of the patch.
constexpr double kLeastCorrelation = 0.8;
constexpr double kLargestError = 0.5;
/// From how far off a patch finds its place.
constexpr double kCapture = 3;
/// The step at which the alignment ends, on the finest level and on the others.
constexpr double kFineTolerance = 0.02;
constexpr double kCoarseTolerance = 0.1;

/// One level of a pyramid, and the way between its pixels and the photo's.
class Level {
 public:
  /// The coarsest level whose pixels are not much wider than the patch's samples.
  Level(const Pyramid& pyramid, const Patch& patch) : origin_(pyramid.step / 2 - 0.5) {
    const double area = std::abs(patch.axes.determinant()) / pyramid.step.prod();
    const int index =
        std::clamp<int>(std::ilogb(1.5 * area + 1e-9) / 2, 0, pyramid.levels.size() - 1);
    const cv::Mat& pixels = pyramid.levels[index];
    view = {pixels.data, pixels.cols, pixels.rows, static_cast<std::ptrdiff_t>(pixels.step)};
    step_ = pyramid.step * (1 << index);
  }

  Patch from_photo(const Patch& patch) const {
    return {(patch.centre.array() - origin_) / step_, patch.axes.array().colwise() / step_};
  }

  Patch to_photo(const Patch& patch) const {
    return {patch.centre.array() * step_ + origin_, patch.axes.array().colwise() * step_};
  }

  GreyView view;

 private:
  Array2d origin_;
  Array2d step_;
};

bool shows(const Pyramid& pyramid, const Patch& patch) {
  const Array2d centre = (patch.centre.array() + 0.5) / pyramid.step - 0.5;
  const Array2d reach = kPatchRadius * patch.axes.array().abs().rowwise().sum() / pyramid.step;
  const Array2d low = centre - reach;
  const Array2d high = centre + reach + 2;
  const cv::Mat& pixels = pyramid.levels[0];
  if (!((low >= 0).all() && high.x() < pixels.cols && high.y() < pixels.rows)) return false;
  if (pyramid.hidden.empty()) return true;
  const auto sum = [&](double x, double y) {
    return pyramid.hidden.at<int>(cvFloor(y), cvFloor(x));
  };
  return sum(high.x(), high.y()) - sum(low.x(), high.y()) ==
         sum(high.x(), low.y()) - sum(low.x(), low.y());
}

double scale_of(const Matrix2d& map) { return std::sqrt(std::abs(map.determinant())); }

/// The distance between samples in a at which neither picture is sampled finer than its pixels.
double finest_spacing(const Pyramid& a, const Pyramid& b, const AffineMatch& match) {
  return std::max(a.step.x(), b.step.x() / scale_of(match.affine));
}

Patch patch_in_a(const AffineMatch& match, double spacing) {
  return {match.a, spacing * Matrix2d::Identity()};
}
Patch patch_in_b(const AffineMatch& match, double spacing) {
  return {match.b, spacing * match.affine};
}

/// The most precise fit among the levels, since blur or noise can spoil the finest.
AffineMatch align(const Pyramid& a, const Pyramid& b, AffineMatch match, LocalAffine affine) {
  match.aligned = false;
  if (!can_align(a, b, match)) return match;
  const double finest = finest_spacing(a, b, match);
  int level = 0;
  while (level < 5 && kCapture * (1 << level) * finest * scale_of(match.affine) < match.error)
    ++level;

  AffineMatch best = match;
  for (; level >= 0; --level) {
    const double spacing = finest * (1 << level);
    const Patch wanted = patch_in_a(match, spacing);
    const Patch start = patch_in_b(match, spacing);
    const Level from(a, wanted);
    const Level to(b, start);
    const auto fit =
        fit_patch(from.view, from.from_photo(wanted), to.view, to.from_photo(start),
                  affine == LocalAffine::guessed, level == 0 ? kFineTolerance : kCoarseTolerance);
    if (!fit && best.aligned) break;
    if (!fit) continue;
    const Patch found = to.to_photo(fit->patch);
    match.b = found.centre;
    match.affine = found.axes / spacing;
    match.error = fit->error * scale_of(found.axes);
    if (fit->correlation >= kLeastCorrelation && fit->error < kLargestError &&
        (!best.aligned || match.error < best.error) && shows(a, wanted) && shows(b, found)) {
      best = match;
      best.aligned = true;
    }
  }
  return best;
}

}  // namespace

Pyramid::Pyramid(const Picture& grey, Size photo)
    : levels{grey.pixels},
      step(1.0 * photo.width / grey.pixels.cols, 1.0 * photo.height / grey.pixels.rows) {
  while (std::min(levels.back().cols, levels.back().rows) >= 64) {
    cv::Mat half;
    cv::pyrDown(levels.back(), half);
    levels.push_back(half);
  }
  if (!grey.mask.empty()) cv::integral((grey.mask == 0) & 1, hidden, CV_32S);
}

bool can_align(const Pyramid& a, const Pyramid& b, const AffineMatch& match) {
  const double spacing = finest_spacing(a, b, match);
  return shows(a, patch_in_a(match, spacing)) && shows(b, patch_in_b(match, spacing));
}

AffineMatches align_patches(const Pyramid& a, const Pyramid& b, AffineMatches guesses,
                            LocalAffine affine, int threads) {
  constexpr int kBatch = 64;
  const int count = static_cast<int>(guesses.size());
  parallel_for((count + kBatch - 1) / kBatch, threads, [&](int batch) {
    for (int i = batch * kBatch; i < std::min(count, (batch + 1) * kBatch); ++i) {
      guesses[i] = align(a, b, guesses[i], affine);
    }
  });
  return guesses;
}

double texture_at(const Pyramid& pyramid, const Vector2d& point) {
  constexpr int kReach = 3;
  const int level = pyramid.levels.size() > 1 ? 1 : 0;
  const cv::Mat1b grey = pyramid.levels[level];
  const Eigen::Array2i at = (point.array() / pyramid.step / (1 << level)).round().cast<int>();
  Matrix2d tensor = Matrix2d::Zero();
  for (int y = std::max(1, at.y() - kReach); y <= std::min(grey.rows - 2, at.y() + kReach); ++y) {
    for (int x = std::max(1, at.x() - kReach); x <= std::min(grey.cols - 2, at.x() + kReach); ++x) {
      const Vector2d slope(grey(y, x + 1) - grey(y, x - 1), grey(y + 1, x) - grey(y - 1, x));
      tensor += slope * slope.transpose();
    }
  }
  return tensor.trace() / 2 - std::hypot((tensor(0, 0) - tensor(1, 1)) / 2, tensor(0, 1));
}

Points<2> find_corners(const Pyramid& pyramid, int count) {
  // Set by trial: the most pixels searched for each corner, and the weakest beside the strongest.
  constexpr double kPixelsPerCorner = 150;
  constexpr double kWeakest = 1e-5;
  std::size_t level = 0;
  while (level + 1 < pyramid.levels.size() &&
         pyramid.levels[level].total() > kPixelsPerCorner * count)
    ++level;
  const cv::Mat& pixels = pyramid.levels[level];
  std::vector<cv::Point2f> found;
  cv::goodFeaturesToTrack(pixels, found, 0, kWeakest,
                          0.8 * std::sqrt(1.0 * pixels.total() / count));
  Points<2> corners(found.size(), 2);
  for (int i = 0; i < corners.rows(); ++i) {
    corners.row(i) = (Array2d(found[i].x, found[i].y) * (1 << level) + 0.5) * pyramid.step - 0.5;
  }
  return corners;
}

}  // namespace tiepoint
