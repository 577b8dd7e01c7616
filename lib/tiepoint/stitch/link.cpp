#include "tiepoint/stitch/link.h"

#include <Eigen/Geometry>

#include "tiepoint/core/median.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/robust/sequential.h"
#include "tiepoint/stitch/alignment.h"
#include "tiepoint/stitch/shift.h"
#include "tiepoint/views/guided.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Lenses = std::array<Camera, 2>;

// Set by trial, on handheld panoramas. Distances are shares of the photo's diagonal.
constexpr double kThreshold = 0.004;
constexpr double kStill = 0.002;
constexpr double kMatchNoise = 0.001;
/// How fast parallax may change across a photo, in pixels to a pixel (a disparity gradient limit).
constexpr double kSteepestParallax = 0.2;
constexpr int kFewestMatches = 6;
// Shares of the overlap's patches that align. A sign that occurs twice matches too, but little else
// does. Between the two figures lie twin buildings, but also crowds, water and strong parallax.
constexpr double kLeastAgreement = 0.2;
constexpr double kSureAgreement = 0.55;
constexpr double kAmpleAgreement = 0.8;
/// The strength of a link that is not sure, beside that of one that is.
constexpr double kUnsureStrength = 0.02;

/// The map between two photos of one plane: a homography on their rays. NaN where there is none.
struct Warp {
  Lenses lenses;
  Matrix3d b_from_a;

  Vector2d operator()(const Vector2d& pixel) const {
    const auto ray = lenses[0].unproject(pixel);
    return (ray ? lenses[1].project(b_from_a * *ray) : std::nullopt).value_or(Vector2d(NAN, NAN));
  }
};

/// Whether a camera could have done this: at most an eightfold zoom, and a slant of about 67°.
bool plausible(const AffineMatch& match) {
  const double area = match.affine.determinant();
  return area > 1.0 / 64 && area < 64 && match.affine.squaredNorm() < 3 * area;
}

/// Whether the matches that stay in place are all over the photo. If they are not, they belong to a
/// timestamp, a logo or dust.
bool all_over(const AffineMatches& still, const matching::View& a) {
  const double side = a.size.diagonal() / 16;
  matching::Squares with_feature(side);
  for (const auto point : a.features.points.rowwise()) with_feature.take(point);
  return 2 * matching::spread(still, side) > with_feature.taken();
}

/// The matches as pinholes would show them. Rays that they would stretch too far become NaN.
Matches undistorted(Matches matches, const Lenses& lenses) {
  constexpr double kLeastCosine = 0.17;  // 80° off the axis.
  for (int side = 0; side < 2; ++side) {
    for (auto point : (side == 0 ? matches.a : matches.b).rowwise()) {
      const auto ray = lenses[side].unproject(point);
      point = ray && ray->z() > kLeastCosine ? (lenses[side].matrix() * *ray).hnormalized().eval()
                                             : Vector2d(NAN, NAN);
    }
  }
  return matches;
}

/// A camera that is near enough for matching, of each kind that the photo may come from.
std::vector<Camera> possible_cameras(Size size, const StitchOptions& options) {
  if (options.camera) return {options.camera->at_size(size)};
  std::vector<Camera> cameras;
  if (options.lens != LensChoice::fisheye) cameras = {centred_camera(size, size.diagonal())};
  // In radians from centre to corner: from an action camera to a circle of 180° within the frame.
  for (double angle = 1.2; angle < 3 && options.lens != LensChoice::rectilinear; angle *= 1.15) {
    cameras.push_back(centred_camera(size, size.diagonal() / 2 / angle, Lens::fisheye));
  }
  return cameras;
}

/// The position of the cameras under which most matches fit a homography. A fisheye must win by
/// far.
std::size_t likeliest(const Matches& matches, const std::vector<Camera>& a,
                      const std::vector<Camera>& b, RansacOptions options) {
  constexpr double kHandicap = 1.5;
  options.max_trials = 200;  // The right lens gives many inliers, so they are soon found.
  std::vector<double> scores(a.size());
  for (std::size_t k = 0; k < a.size() && a.size() > 1; ++k) {
    const Matches rows = undistorted(matches, {a[k], b[k]});
    const int inliers = find_homography(rows.a, rows.b, rows.hints(), options).inlier_count;
    scores[k] = a[k].lens == Lens::fisheye ? (inliers - kFewestMatches) / kHandicap : inliers;
  }
  return std::ranges::max_element(scores) - scores.begin();
}

bool moves(const AffineMatch& match, double diagonal) {
  return (match.a - match.b).norm() >= kStill * diagonal;
}

/// Judges the putative matches of two photos, as seen through two lenses.
struct OverlapTest {
  const matching::Putative& views;
  /// Without those of an overlay.
  const AffineMatches& matches;
  bool same_view;
  Lenses lenses;
  RansacOptions search;
  double diagonal = views.b.size.diagonal();
  Matches straightened = undistorted(positions(matches, views.a.size, views.b.size), lenses);

  /// A sign that occurs twice may outvote the true overlap, so smaller consensus sets get a turn.
  std::optional<Link> link() const {
    constexpr int kMostAttempts = 3;
    std::optional<Link> best;
    const auto attempt = [&](const std::vector<int>& rows) {
      const Surface surface = find_surface(rows);
      const auto link = confirm(surface, kLeastAgreement);
      if (link && (!best || link->sure || link->strength > best->strength)) best = link;
      return surface.planes.empty() || (best && best->sure) ? detail::Taken() : surface.taken;
    };
    detail::peel(static_cast<int>(matches.size()), kMostAttempts, attempt);
    return best ? best : confirm(find_common_shift(), kAmpleAgreement);
  }

  /// Planes that meet, the largest first, and the matches on them as shifts from that one.
  struct Surface {
    std::vector<Warp> planes = {};
    Shifts consensus = {};
    /// For each row that was searched, whether it is among those.
    detail::Taken taken = {};
  };

  /// A further plane counts if it meets those before, as the ground meets a wall. A thing that
  /// moved does not.
  Surface find_surface(const std::vector<int>& rows) const {
    constexpr int kMostPlanes = 3;
    constexpr int kFewestShared = 3;
    Surface surface{.taken = detail::Taken(rows.size())};
    detail::peel(static_cast<int>(rows.size()), kMostPlanes, [&](const std::vector<int>& left) {
      const Matches some = straightened.subset(pick(rows, left));
      const auto found = find_homography(some.a, some.b, some.hints(), search);
      if (!found.ok() || found.inlier_count < kFewestMatches) return detail::Taken();
      const Matrix3d h = lenses[1].matrix().inverse() * *found.model * lenses[0].matrix();
      const Warp plane{lenses, h.determinant() < 0 ? Matrix3d(-h) : h};
      const auto shared = std::ranges::count_if(surface.consensus, [&](const Shift& shift) {
        return shift_of(*shift.match, plane).by.norm() < *search.threshold;
      });
      if (!surface.planes.empty() && shared < kFewestShared) return detail::Taken();
      surface.planes.push_back(plane);
      for (std::size_t k = 0; k < left.size(); ++k) {
        surface.taken[left[k]] = found.inliers[k];
        const Shift shift = shift_of(matches[rows[left[k]]], surface.planes[0]);
        if (found.inliers[k] && shift.by.allFinite()) surface.consensus.push_back(shift);
      }
      return found.inliers;
    });
    return surface;
  }

  /// The shift that most matches share, if a few do. Tiles of a sparse drawing may offer no
  /// more. It could well be chance, so nearly all patches must confirm it.
  Surface find_common_shift() const {
    Shifts best;
    for (const AffineMatch& seed : matches) {
      const auto moved = [&](const Vector2d& point) -> Vector2d { return point + seed.b - seed.a; };
      Shifts sharing = {shift_of(seed, moved)};
      for (const AffineMatch& match : matches) {
        const Shift shift = shift_of(match, moved);
        if (&match != &seed && shift.by.norm() < *search.threshold / 2) sharing.push_back(shift);
      }
      if (sharing.size() > best.size()) best = sharing;
    }
    if (best.size() < 2) return {};
    const Eigen::Affine2d shift(Eigen::Translation2d(best[0].match->b - best[0].match->a));
    return {{{{}, shift.matrix()}}, best};
  }

  /// Guesses for patch alignment, at most one to a square: the consensus first, then corners.
  AffineMatches guesses(const Surface& surface) const {
    constexpr double kSquaresPerDiagonal = 40;
    const std::vector<Warp>& planes = surface.planes;
    const matching::View& a = views.a;
    matching::Squares squares(a.size.diagonal() / kSquaresPerDiagonal);
    const auto usable = [&](const AffineMatch& guess) {
      return plausible(guess) && can_align(a.pyramid, views.b.pyramid, guess) &&
             squares.take(guess.a);
    };
    AffineMatches guesses;
    for (const Shift& shift : surface.consensus) {
      if (!usable(match_at(planes[0], shift.at, 0))) continue;
      guesses.emplace_back(*shift.match).error = kMatchNoise * diagonal;
    }
    for (const auto corner : a.corners.rowwise()) {
      AffineMatch guess = match_at(planes[0], corner, kThreshold * diagonal);
      if (!usable(guess)) continue;
      guess.b += local_shift(surface.consensus, guess.a).first;
      guesses.push_back(guess);
    }
    for (AffineMatch& guess : guesses) {
      const auto miss = [&](const Warp& plane) { return shift_of(guess, plane).by.squaredNorm(); };
      guess.affine = match_at(*std::ranges::min_element(planes, {}, miss), guess.a, 0).affine;
    }
    return guesses;
  }

  /// Aligns patches all over the overlap that a surface implies, and judges it by them.
  std::optional<Link> confirm(const Surface& surface, double least_agreement) const {
    constexpr double kFaint = 0.125;  // A failure on so much less texture than usual says nothing.
    if (surface.consensus.empty()) return {};
    const AffineMatches tried = views.align(guesses(surface), LocalAffine::known);
    Shifts shifts;
    std::vector<double> agreeing;
    std::vector<double> failing;
    for (const AffineMatch& match : tried) {
      (match.aligned ? agreeing : failing).push_back(texture_at(views.a.pyramid, match.a));
      if (match.aligned) shifts.push_back(shift_of(match, surface.planes[0]));
    }
    const double faint = kFaint * median(agreeing);
    std::erase_if(failing, [&](double texture) { return texture <= faint; });

    Link link{.matches = {}, .model = {same_view, lenses[0].lens == Lens::fisheye}};
    int moving = 0;  // Imprecise features of an overlay may have slipped through; patches show it.
    for (const Shift& shift : shifts) {
      // Parallax changes gradually over the ground; a thing that moved jumps, and stays out.
      const auto [expected, distance] = local_shift(shifts, shift.at);
      if ((shift.by - expected).norm() >= kMatchNoise * diagonal + kSteepestParallax * distance) {
        continue;
      }
      link.matches.push_back(*shift.match);
      moving += same_view || moves(*shift.match, diagonal);
    }
    const double agreement = 1.0 * link.matches.size() / (agreeing.size() + failing.size());
    if (moving < kFewestMatches || agreement < least_agreement) return {};
    link.sure = agreement >= kSureAgreement;
    link.strength = link.matches.size() * agreement * agreement * (link.sure ? 1 : kUnsureStrength);
    return link;
  }
};

/// Through the usual lens, and unless that is sure, through a likelier one.
std::optional<Link> verify(const matching::Putative& views, const std::vector<Camera>& a,
                           const std::vector<Camera>& b, const StitchOptions& options) {
  const double diagonal = views.b.size.diagonal();
  const RansacOptions search = {.threshold = options.threshold.value_or(kThreshold * diagonal),
                                .max_trials = 10'000,
                                .seed = options.seed};
  AffineMatches moved;
  AffineMatches still;
  for (const auto& match : views.matches) (moves(match, diagonal) ? moved : still).push_back(match);
  const bool same_view = all_over(still, views.a);
  const AffineMatches& matches = same_view ? views.matches : moved;

  const auto usual = OverlapTest{views, matches, same_view, {a[0], b[0]}, search}.link();
  if (usual && usual->sure) return usual;
  const std::size_t k = likeliest(positions(matches, views.a.size, views.b.size), a, b, search);
  if (k == 0) return usual;
  const auto other = OverlapTest{views, matches, same_view, {a[k], b[k]}, search}.link();
  return other && (!usual || other->strength > usual->strength) ? other : usual;
}

}  // namespace

matching::Verifier<LinkModel> overlap_verifier(std::span<const Photo> photos,
                                               const StitchOptions& options) {
  return [photos, options](const matching::Putative& views) {
    return verify(views, possible_cameras(photos[views.pair.first].size(), options),
                  possible_cameras(photos[views.pair.second].size(), options), options);
  };
}

}  // namespace tiepoint::stitching
