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

// Set by trial, on the panoramas of docs/stitching.md. Distances are shares of the photo's
// diagonal.
constexpr double kThreshold = 0.004;
constexpr double kStill = 0.002;
constexpr double kMostParallax = 0.1;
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
bool same_view(const AffineMatches& still, const matching::View& a) {
  constexpr double kSquaresPerDiagonal = 16;
  matching::Squares with_feature(a.size.diagonal() / kSquaresPerDiagonal);
  matching::Squares with_match = with_feature;
  for (const auto point : a.features.points.rowwise()) with_feature.take(point);
  for (const AffineMatch& match : still) with_match.take(match.a);
  return 2 * with_match.taken() > with_feature.taken();
}

/// The matches as pinholes would show them. Rays over 80° off the axis become NaN.
Matches undistorted(Matches matches, const Lenses& lenses) {
  for (int side = 0; side < 2; ++side) {
    for (auto point : (side == 0 ? matches.a : matches.b).rowwise()) {
      const auto ray = lenses[side].unproject(point);
      point = ray && ray->z() > 0.17 ? (lenses[side].matrix() * *ray).hnormalized().eval()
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

/// The lenses under which most matches fit a homography. A fisheye must win clearly.
Lenses likeliest_lenses(const Matches& matches, const std::vector<Camera>& a,
                        const std::vector<Camera>& b, RansacOptions options) {
  constexpr double kFisheyeHandicap = 1.5;
  options.max_trials = 200;  // The right lens gives many inliers, so they are soon found.
  std::vector<double> scores(a.size());
  for (std::size_t k = 0; k < a.size() && a.size() > 1; ++k) {
    const Matches rows = undistorted(matches, {a[k], b[k]});
    const int inliers = find_homography(rows.a, rows.b, rows.hints(), options).inlier_count;
    scores[k] =
        a[k].lens == Lens::fisheye ? (inliers - kFewestMatches) / kFisheyeHandicap : inliers;
  }
  const auto best = std::ranges::max_element(scores) - scores.begin();
  return {a[best], b[best]};
}

/// Judges the putative matches of two photos.
class OverlapTest {
 public:
  OverlapTest(const matching::Putative& views, Size size_a, Size size_b,
              const StitchOptions& options)
      : views_(views),
        diagonal_(size_b.diagonal()),
        search_{.threshold = options.threshold.value_or(kThreshold * diagonal_),
                .max_trials = 10'000,
                .seed = options.seed} {
    AffineMatches still;
    for (const AffineMatch& match : views.matches)
      (moves(match, kStill) ? matches_ : still).push_back(match);
    same_view_ = same_view(still, views.a);
    if (same_view_) matches_ = views.matches;
    const Matches pixels = positions(matches_, size_a, size_b);
    lenses_ = likeliest_lenses(pixels, possible_cameras(size_a, options),
                               possible_cameras(size_b, options), search_);
    undistorted_ = undistorted(pixels, lenses_);
  }

  /// On a row of like windows the largest consensus may be off by one, so the next ones get a turn.
  std::optional<Link> link() const {
    constexpr int kMostAttempts = 3;
    std::optional<Link> best;
    detail::peel(static_cast<int>(matches_.size()), kMostAttempts,
                 [&](const std::vector<int>& rows) {
                   const Surface surface = find_surface(rows);
                   if (surface.planes.empty()) return detail::Taken();
                   const auto link = confirm(grow(rows, surface), surface.planes, kLeastAgreement);
                   if (link && (!best || link->sure || link->strength > best->strength))
                     best = link;
                   return best && best->sure ? detail::Taken() : surface.inliers;
                 });
    return best ? best : link_by_common_shift();
  }

 private:
  /// Planes that meet, the largest first, and for each of some rows whether it lies on one.
  struct Surface {
    std::vector<Warp> planes;
    detail::Taken inliers;
  };

  bool moves(const AffineMatch& match, double least) const {
    return (match.a - match.b).norm() >= least * diagonal_;
  }

  /// One plane. An overlap too narrow to fix a homography still fixes a similarity.
  Surface find_plane(const std::vector<int>& rows) const {
    const Matches some = undistorted_.subset(rows);
    for (const auto find : {find_homography, find_similarity}) {
      const auto estimate = find(some.a, some.b, some.hints(), search_);
      if (!estimate.ok() || estimate.inlier_count < kFewestMatches) continue;
      const Matrix3d h = lenses_[1].matrix().inverse() * *estimate.model * lenses_[0].matrix();
      const Warp warp{lenses_, h.determinant() < 0 ? Matrix3d(-h) : h};
      bool sound = true;
      for (std::size_t k = 0; k < rows.size() && sound; ++k) {
        sound = !estimate.inliers[k] || plausible(match_at(warp, matches_[rows[k]].a, 0));
      }
      if (sound) return {{warp}, estimate.inliers};
    }
    return {};
  }

  /// A further plane counts if it meets those before, as the ground meets a wall. A thing that
  /// moved does not.
  Surface find_surface(const std::vector<int>& rows) const {
    constexpr int kMostPlanes = 3;
    constexpr int kFewestShared = 3;
    constexpr double kMeeting = 1.5;  // In thresholds.
    Surface surface{{}, detail::Taken(rows.size())};
    detail::peel(static_cast<int>(rows.size()), kMostPlanes, [&](const std::vector<int>& left) {
      const Surface next = find_plane(pick(rows, left));
      if (next.planes.empty()) return detail::Taken();
      int shared = 0;
      for (std::size_t k = 0; k < rows.size(); ++k) {
        shared += surface.inliers[k] && shift_of(matches_[rows[k]], next.planes[0]).by.norm() <
                                            kMeeting * *search_.threshold;
      }
      if (!surface.planes.empty() && shared < kFewestShared) return detail::Taken();
      surface.planes.push_back(next.planes[0]);
      for (std::size_t k = 0; k < left.size(); ++k) surface.inliers[left[k]] = next.inliers[k];
      return next.inliers;
    });
    return surface;
  }

  bool continues(const Shifts& shifts, const Shift& shift) const {
    const auto [expected, distance] = local_shift(shifts, shift.at);
    return (shift.by - expected).norm() < kMatchNoise * diagonal_ + kSteepestParallax * distance;
  }

  /// Grows the consensus by matches whose shift continues their neighbours'. Parallax changes
  /// gradually over the ground; a thing that moved jumps, and stays out.
  Shifts grow(const std::vector<int>& rows, const Surface& surface) const {
    constexpr int kMostRounds = 12;
    Shifts accepted;
    Shifts waiting;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const Shift shift = shift_of(matches_[rows[k]], surface.planes[0]);
      if (shift.by.norm() < kMostParallax * diagonal_)
        (surface.inliers[k] ? accepted : waiting).push_back(shift);
    }
    for (int round = 0; round < kMostRounds && !accepted.empty(); ++round) {
      const auto joining =
          std::stable_partition(waiting.begin(), waiting.end(),
                                [&](const Shift& shift) { return !continues(accepted, shift); });
      if (joining == waiting.end()) break;
      accepted.insert(accepted.end(), joining, waiting.end());
      waiting.erase(joining, waiting.end());
    }
    return accepted;
  }

  /// By the shift that most matches share, if a few do. Tiles of a sparse drawing may offer no
  /// more. It could well be chance, so nearly all patches must confirm it.
  std::optional<Link> link_by_common_shift() const {
    Shifts best;
    for (const AffineMatch& seed : matches_) {
      const auto moved = [&](const Vector2d& point) -> Vector2d { return point + seed.b - seed.a; };
      Shifts sharing = {shift_of(seed, moved)};
      for (const AffineMatch& match : matches_) {
        const Shift shift = shift_of(match, moved);
        if (&match != &seed && shift.by.norm() < *search_.threshold / 2) sharing.push_back(shift);
      }
      if (sharing.size() > best.size()) best = sharing;
    }
    if (best.size() < 2) return {};
    const Eigen::Affine2d shift(Eigen::Translation2d(best[0].match->b - best[0].match->a));
    return confirm(best, {{{}, shift.matrix()}}, kAmpleAgreement);
  }

  /// Guesses for patch alignment, at most one to a square: the consensus first, then other
  /// features.
  AffineMatches guesses(const Shifts& shifts, const std::vector<Warp>& planes) const {
    constexpr double kSquaresPerDiagonal = 40;
    constexpr double kStraightLine = 0.03;  // A patch with so lopsided a texture can slide.
    const matching::View& a = views_.a;
    matching::Squares squares(a.size.diagonal() / kSquaresPerDiagonal);
    const auto usable = [&](const AffineMatch& guess) {
      if (!plausible(guess) || !can_align(a.pyramid, views_.b.pyramid, guess)) return false;
      const Vector2d texture = texture_at(a.pyramid, guess.a);
      return texture[0] >= kStraightLine * texture[1] && squares.take(guess.a);
    };
    AffineMatches guesses;
    for (const Shift& shift : shifts) {
      if (usable(match_at(planes[0], shift.at, 0)))
        guesses.emplace_back(*shift.match).error = kMatchNoise * diagonal_;
    }
    for (const auto corner : a.corners.rowwise()) {
      AffineMatch guess = match_at(planes[0], corner, kThreshold * diagonal_);
      if (!usable(guess)) continue;
      guess.b += local_shift(shifts, guess.a).first;
      guesses.push_back(guess);
    }
    for (AffineMatch& guess : guesses) {
      const auto miss = [&](const Warp& plane) { return shift_of(guess, plane).by.squaredNorm(); };
      guess.affine = match_at(*std::ranges::min_element(planes, {}, miss), guess.a, 0).affine;
    }
    return guesses;
  }

  /// Aligns patches all over the overlap that a consensus implies, and judges it by them.
  std::optional<Link> confirm(const Shifts& consensus, const std::vector<Warp>& planes,
                              double least_agreement) const {
    constexpr double kFaint =
        1.0 / 8;  // A failure on so much less texture than usual says nothing.
    if (consensus.empty()) return {};
    const AffineMatches tried = guesses(consensus, planes);
    const auto aligned = align_patches(views_.a.pyramid, views_.b.pyramid, tried,
                                       LocalAffine::known, views_.threads);
    Shifts shifts;
    std::vector<double> agreeing;
    std::vector<double> failing;
    for (std::size_t k = 0; k < tried.size(); ++k) {
      (aligned[k] ? agreeing : failing).push_back(texture_at(views_.a.pyramid, tried[k].a)[0]);
      if (aligned[k]) shifts.push_back(shift_of(*aligned[k], planes[0]));
    }
    std::erase_if(failing,
                  [least = kFaint * median(agreeing)](double texture) { return texture <= least; });

    Link link{.matches = {}, .model = {same_view_, lenses_[0].lens == Lens::fisheye}};
    int moving = 0;  // Imprecise features of an overlay may have slipped through; patches show it.
    for (const Shift& shift : shifts) {
      if (!continues(shifts, shift)) continue;
      link.matches.push_back(*shift.match);
      moving += same_view_ || moves(*shift.match, kStill / 2);
    }
    const double agreement = 1.0 * link.matches.size() / (agreeing.size() + failing.size());
    if (moving < kFewestMatches || agreement < least_agreement) return {};
    link.sure = agreement >= kSureAgreement;
    link.strength = link.matches.size() * agreement * agreement * (link.sure ? 1 : kUnsureStrength);
    return link;
  }

  const matching::Putative& views_;
  double diagonal_;
  RansacOptions search_;
  bool same_view_;
  /// Without those of an overlay.
  AffineMatches matches_;
  Lenses lenses_;
  Matches undistorted_;
};

}  // namespace

matching::Verifier<LinkModel> overlap_verifier(std::span<const Photo> photos,
                                               const StitchOptions& options) {
  return [photos, options](const matching::Putative& views) {
    return OverlapTest(views, photos[views.pair.first].size(), photos[views.pair.second].size(),
                       options)
        .link();
  };
}

}  // namespace tiepoint::stitching
