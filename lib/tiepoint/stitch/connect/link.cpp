#include "tiepoint/stitch/connect/link.h"

#include <Eigen/LU>
#include <algorithm>
#include <bitset>

#include "tiepoint/core/median.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/features/match.h"
#include "tiepoint/stitch/connect/shift.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;

// Distances are shares of the photo's diagonal.
constexpr double kThreshold = 0.004;
constexpr double kStill = 0.002;
constexpr double kMostParallax = 0.1;
constexpr double kLinkNoise = 0.001;
/// How fast parallax may change across a photo, in pixels to a pixel.
constexpr double kSteepestParallax = 0.2;
constexpr int kFewestMatches = 6;
constexpr int kMostRounds = 12;
// Shares of the overlap's patches that align. A sign that occurs twice matches too, but little else
// does. Between the two figures lie twin buildings, but also crowds, water and strong parallax.
constexpr double kLeastAgreement = 0.2;
constexpr double kSureAgreement = 0.55;
constexpr double kAmpleAgreement = 0.8;

Shift shift_of(const Matches& matches, int row, const Matrix3d& b_from_a) {
  const Vector2d a = matches.a.row(row);
  return {a, matches.b.row(row).transpose() - transfer(b_from_a, a)};
}

std::vector<int> rows_where(const std::vector<std::uint8_t>& flags, int value) {
  std::vector<int> rows;
  for (int row = 0; row < std::ssize(flags); ++row) {
    if (flags[row] == value) rows.push_back(row);
  }
  return rows;
}

/// How many cells of a coarse grid hold one of `points`.
std::size_t spread(const Points<2>& points, Size size) {
  constexpr int kCells = 12;
  std::bitset<kCells * kCells> taken;
  const auto cell = [](double at, int side) {
    return std::clamp(static_cast<int>(at * kCells / side), 0, kCells - 1);
  };
  for (const auto point : points.rowwise()) {
    taken.set(cell(point.y(), size.height) * kCells + cell(point.x(), size.width));
  }
  return taken.count();
}

/// Drops the matches that stay in place, as those of a timestamp, a logo or dust do. If they are
/// all over the photo, the view is the same: then it keeps them and returns false.
bool drop_overlay(Matches& matches, const Features& a, double diagonal) {
  std::vector<int> still;
  std::vector<int> moved;
  for (int row = 0; row < matches.a.rows(); ++row) {
    const bool stays = (matches.a.row(row) - matches.b.row(row)).norm() < kStill * diagonal;
    (stays ? still : moved).push_back(row);
  }
  if (2 * spread(matches.a(still, Eigen::all), a.size) > spread(a.points, a.size)) return false;
  matches = matches.subset(moved);
  return true;
}

/// Whether a camera could have done this to the neighbourhood of `point`.
bool plausible(const Matrix3d& b_from_a, const Vector2d& point) {
  Eigen::Matrix2d jacobian;
  jacobian << transfer(b_from_a, point + Vector2d::UnitX()),
      transfer(b_from_a, point + Vector2d::UnitY());
  jacobian.colwise() -= transfer(b_from_a, point);
  const double area = jacobian.determinant();
  return area > 1.0 / 64 && area < 64 && jacobian.squaredNorm() < 3 * area;
}

/// A guess at the map between two photos, and for each match whether it agrees.
struct RoughMap {
  Matrix3d b_from_a;
  std::vector<std::uint8_t> inliers;
};

std::optional<RoughMap> find_consensus(const Matches& matches, const RansacOptions& options) {
  // An overlap too narrow to fix a homography still fixes a similarity.
  for (const auto find : {find_homography, find_similarity}) {
    const auto estimate = find(matches.a, matches.b, matches.hints(), options);
    bool sound = estimate.ok() && estimate.inlier_count >= kFewestMatches;
    for (int row = 0; row < matches.a.rows() && sound; ++row) {
      sound = !estimate.inliers[row] || plausible(*estimate.model, matches.a.row(row));
    }
    if (sound) return RoughMap{*estimate.model, estimate.inliers};
  }
  return {};
}

/// The shift that most matches share, if a few do. Tiles of a sparse drawing may offer no more. It
/// could well be chance, so it must be confirmed by patches.
std::optional<RoughMap> find_common_shift(const Matches& matches, double threshold) {
  const Points<2> shifts = matches.b - matches.a;
  const auto sharing = [&](Eigen::Index row) {
    return (shifts.rowwise() - shifts.row(row)).rowwise().squaredNorm().array() <
           threshold * threshold;
  };
  Eigen::Index most = 1;
  std::optional<RoughMap> best;
  for (Eigen::Index row = 0; row < shifts.rows(); ++row) {
    if (sharing(row).count() <= most) continue;
    const Eigen::ArrayX<bool> shared = sharing(row);
    most = shared.count();
    best = {Matrix3d::Identity(), {shared.begin(), shared.end()}};
    best->b_from_a.col(2).head<2>() = shifts.row(row);
  }
  return best;
}

/// Adds the matches of further planes to `inliers`, and returns the maps of all, the first one
/// first. A plane counts if it meets the first, as the ground meets a wall. A thing that moved does
/// not.
std::vector<Matrix3d> find_planes(const Matches& matches, RoughMap& first,
                                  const RansacOptions& options) {
  constexpr std::size_t kMostPlanes = 3;
  constexpr int kFewestShared = 3;
  std::vector<Matrix3d> planes = {first.b_from_a};
  while (planes.size() < kMostPlanes) {
    const std::vector<int> rest = rows_where(first.inliers, 0);
    const std::vector<int> taken = rows_where(first.inliers, 1);
    const auto next = find_consensus(matches.subset(rest), options);
    if (!next) break;
    const auto on_both = [&](int row) {
      return shift_of(matches, row, next->b_from_a).by.norm() < 1.5 * *options.threshold;
    };
    if (std::ranges::count_if(taken, on_both) < kFewestShared) break;
    for (std::size_t k = 0; k < rest.size(); ++k) first.inliers[rest[k]] = next->inliers[k];
    planes.push_back(next->b_from_a);
  }
  return planes;
}

bool continues(const Shifts& shifts, const Shift& shift, double diagonal) {
  const auto [expected, distance] = local_shift(shifts, shift.at);
  return (shift.by - expected).norm() < kLinkNoise * diagonal + kSteepestParallax * distance;
}

/// Grows the consensus by matches whose shift continues their neighbours'. Parallax changes
/// gradually over the ground; a thing that moved jumps, and stays out.
Shifts grow(const Matches& matches, const std::vector<std::uint8_t>& inliers,
            const Matrix3d& b_from_a, int rounds, double diagonal) {
  Shifts accepted;
  Shifts waiting;
  for (int row = 0; row < matches.a.rows(); ++row) {
    const Shift shift = shift_of(matches, row, b_from_a);
    if (shift.by.norm() < kMostParallax * diagonal) {
      (inliers[row] ? accepted : waiting).push_back(shift);
    }
  }
  for (int round = 0; round < rounds && !accepted.empty(); ++round) {
    const auto joining = std::stable_partition(
        waiting.begin(), waiting.end(),
        [&](const Shift& shift) { return !continues(accepted, shift, diagonal); });
    if (joining == waiting.end()) break;
    accepted.insert(accepted.end(), joining, waiting.end());
    waiting.erase(joining, waiting.end());
  }
  return accepted;
}

/// How much the picture changes around a point, in the directions where it does so least and most:
/// the eigenvalues of the structure tensor, at half resolution, where jagged lines are smooth.
Vector2d texture_at(const Pyramid& pyramid, const Vector2d& point) {
  constexpr int kReach = 3;
  const int level = pyramid.levels.size() > 1 ? 1 : 0;
  const cv::Mat1b grey = pyramid.levels[level];
  const Eigen::Array2i at = (point.array() / pyramid.step / (1 << level)).round().cast<int>();
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (int y = std::max(1, at.y() - kReach); y <= std::min(grey.rows - 2, at.y() + kReach); ++y) {
    for (int x = std::max(1, at.x() - kReach); x <= std::min(grey.cols - 2, at.x() + kReach); ++x) {
      const int across = grey(y, x + 1) - grey(y, x - 1);
      const int down = grey(y + 1, x) - grey(y - 1, x);
      xx += across * across;
      xy += across * down;
      yy += down * down;
    }
  }
  const double spread = std::hypot((xx - yy) / 2, xy);
  return {(xx + yy) / 2 - spread, (xx + yy) / 2 + spread};
}

/// Guesses for patch alignment, at most one to a cell: features first, then corners.
std::vector<Tie> guesses(const Shifts& shifts, const Landmarks& a, const Landmarks& b,
                         const std::vector<Matrix3d>& planes, double diagonal) {
  const Matrix3d& b_from_a = planes[0];
  constexpr int kCells = 40;
  const double cell = a.features.size.diagonal() / kCells;
  std::bitset<(kCells + 1) * (kCells + 1)> taken;
  const auto place = [&](const Vector2d& at) {
    return static_cast<int>(at.y() / cell) * (kCells + 1) + static_cast<int>(at.x() / cell);
  };
  std::vector<Tie> ties;
  const auto add = [&](const Vector2d& at, std::optional<Vector2d> shift, double error) {
    Tie tie = tie_at(b_from_a, at, error * diagonal);
    if (taken[place(at)] || !can_align(a.pyramid, b.pyramid, tie)) return;
    // A patch on a straight line can slide along it.
    if (const Vector2d texture = texture_at(a.pyramid, at); texture[0] < 0.03 * texture[1]) return;
    tie.b += shift ? *shift : local_shift(shifts, at).first;
    const Matrix3d& plane = *std::ranges::min_element(
        planes, {}, [&](const Matrix3d& h) { return (transfer(h, at) - tie.b).squaredNorm(); });
    tie.shape = tie_at(plane, at, 0).shape;
    taken.set(place(at));
    ties.push_back(tie);
  };
  for (const Shift& shift : shifts) add(shift.at, shift.by, kLinkNoise);
  for (const auto corner : a.corners.rowwise()) {
    if (plausible(b_from_a, corner)) add(corner, {}, kThreshold);
  }
  return ties;
}

/// The ties that were aligned, and agree with their neighbours.
Matches without_strays(const std::vector<std::optional<Tie>>& ties, const Matrix3d& b_from_a,
                       double diagonal) {
  Shifts shifts;
  for (const auto& tie : ties) {
    if (tie) shifts.push_back({tie->a, tie->b - transfer(b_from_a, tie->a)});
  }
  Shifts kept;
  std::ranges::copy_if(shifts, std::back_inserter(kept),
                       [&](const Shift& shift) { return continues(shifts, shift, diagonal); });
  Matches matches{Points<2>(kept.size(), 2), Points<2>(kept.size(), 2)};
  for (int row = 0; row < matches.a.rows(); ++row) {
    matches.a.row(row) = kept[row].at;
    matches.b.row(row) = transfer(b_from_a, kept[row].at) + kept[row].by;
  }
  return matches;
}

/// How many ties were tried, leaving out those that failed on much less texture than the others
/// had.
double fair_tries(const std::vector<Tie>& tried, const std::vector<std::optional<Tie>>& aligned,
                  const Pyramid& a) {
  std::array<std::vector<double>, 2> contrasts;
  for (std::size_t k = 0; k < tried.size(); ++k) {
    contrasts[aligned[k] ? 1 : 0].push_back(texture_at(a, tried[k].a)[0]);
  }
  const double least = median(contrasts[1]) / 8;
  return std::ssize(contrasts[1]) +
         std::ranges::count_if(contrasts[0], [&](double contrast) { return contrast > least; });
}

/// Aligns patches all over the overlap that a consensus implies, and judges it by them.
std::optional<Link> confirm(const Landmarks& a, const Landmarks& b, const Shifts& shifts,
                            const std::vector<Matrix3d>& planes, bool same_view,
                            double least_agreement) {
  if (shifts.empty()) return {};
  const double diagonal = b.features.size.diagonal();
  const std::vector<Tie> tried = guesses(shifts, a, b, planes, diagonal);
  const auto aligned = align_ties(a.pyramid, b.pyramid, tried, Shape::known, 1);
  Link link{.matches = without_strays(aligned, planes[0], diagonal), .same_view = same_view};
  // Imprecise features of an overlay may have slipped through; their patches show it.
  const auto moves =
      (link.matches.a - link.matches.b).rowwise().norm().array() >= kStill * diagonal / 2;
  if ((same_view ? link.count() : moves.count()) < kFewestMatches) return {};
  const double agreement = link.count() / fair_tries(tried, aligned, a.pyramid);
  if (agreement < least_agreement) return {};
  link.doubtful = agreement < kSureAgreement;
  link.strength = link.count() * agreement * agreement * (link.doubtful ? 0.02 : 1);
  return link;
}

}  // namespace

std::optional<Link> find_link(const Landmarks& a, const Landmarks& b,
                              const StitchOptions& options) {
  const double diagonal = b.features.size.diagonal();
  Matches matches = match(a.features, b.features, options.matching.ratio);
  const bool same_view = !drop_overlay(matches, a.features, diagonal);
  const RansacOptions search = {.threshold = options.threshold.value_or(kThreshold * diagonal),
                                .max_trials = 10'000,
                                .seed = options.seed};

  // On a row of like windows the largest consensus may be off by one, so the next ones get a turn.
  constexpr int kMostAttempts = 3;
  std::optional<Link> best;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    auto consensus = find_consensus(matches, search);
    if (!consensus) break;
    const std::vector<Matrix3d> planes = find_planes(matches, *consensus, search);
    const Shifts shifts = grow(matches, consensus->inliers, planes[0], kMostRounds, diagonal);
    const auto link = confirm(a, b, shifts, planes, same_view, kLeastAgreement);
    if (link && link->sure()) return link;
    if (link && (!best || link->strength > best->strength)) best = link;
    matches = matches.subset(rows_where(consensus->inliers, 0));
  }
  const auto hunch = best ? std::nullopt : find_common_shift(matches, *search.threshold / 2);
  if (!hunch) return best;
  return confirm(a, b, grow(matches, hunch->inliers, hunch->b_from_a, 0, diagonal),
                 {hunch->b_from_a}, same_view, kAmpleAgreement);
}

}  // namespace tiepoint::stitching
