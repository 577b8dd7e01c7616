#include "tiepoint/features/view.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/core/parallel.h"
#include "tiepoint/features/match.h"

namespace tiepoint {
namespace {

/// Squeezes by `tilt` along a direction, as a surface that is seen aslant, and keeps the area.
Eigen::Matrix2d slant(double tilt, double direction) {
  const double cosine = std::cos(direction);
  const double sine = std::sin(direction);
  return Eigen::Matrix2d{{cosine / tilt, sine / tilt}, {-sine, cosine}} * std::sqrt(tilt);
}

/// A feature is placed to within about its own size.
Tie guess(const Features& a, int in_a, const Features& b, int in_b) {
  const Eigen::Matrix2d frame = b.frames[in_b].cast<double>();
  return {a.points.row(in_a), b.points.row(in_b), frame * a.frames[in_a].cast<double>().inverse(),
          2 * std::sqrt(std::abs(frame.determinant()))};
}

}  // namespace

View::View(const Photo& photo, const PairOptions& options) {
  const double megapixels =
      std::max(options.subpixel ? options.align_megapixels : 0, options.features.detect_megapixels);
  grey = photo.read_grey(photo.quick_size(megapixels * 1e6));
  features = detect(grey, photo.size(), options.features);
  if (options.subpixel) pyramid = Pyramid(grey, photo.size());
}

void Ties::add(const Tie& tie, double rank) {
  ties.push_back(tie);
  quality.push_back(rank);
}

Matches Ties::matches(const View& a, const View& b) const {
  Matches rows{Points<2>(count(), 2), Points<2>(count(), 2), quality, a.features.size,
               b.features.size};
  for (int i = 0; i < count(); ++i) {
    rows.a.row(i) = ties[i].a;
    rows.b.row(i) = ties[i].b;
  }
  return rows;
}

Ties guess_ties(const Features& a, const Features& b, double ratio, int threads) {
  Ties guesses;
  for (const FeaturePair& pair : pair_features(a, b, ratio, threads)) {
    const Tie tie = guess(a, pair.a, b, pair.b);
    // A feature with two directions would count twice.
    if (guesses.count() > 0 && guesses.ties.back().a == tie.a && guesses.ties.back().b == tie.b) {
      continue;
    }
    guesses.add(tie, pair.quality);
  }
  return guesses;
}

int sharpen(const View& a, const View& b, Ties& guesses, int threads) {
  const auto aligned = align_ties(a.pyramid, b.pyramid, guesses.ties, Shape::guessed, threads);
  int count = 0;
  for (int i = 0; i < guesses.count(); ++i) {
    if (!aligned[i]) continue;
    guesses.ties[i] = *aligned[i];
    ++count;
  }
  return count;
}

Matcher::Matcher(const Photo& a, const Photo& b, const PairOptions& options)
    : options_(options), photos_{a, b} {
  options.validate();
  parallel_for(2, options.threads, [&](int i) { views_[i] = View(photos_[i], options); });
  guesses_ =
      guess_ties(views_[0].features, views_[1].features, options.features.ratio, options.threads);
}

bool Matcher::try_harder() {
  if (!options_.try_harder || efforts_ == 2) return false;
  if (efforts_++ == 0) {
    look_closer();
  } else {
    look_aslant();
  }
  return true;
}

void Matcher::look_closer() {
  PairOptions closer = options_;
  FeatureOptions& features = closer.features;
  features.detect_megapixels =
      std::max(features.detect_megapixels, std::min(3 * features.detect_megapixels, 8.0));
  features.max_features =
      std::max(features.max_features, std::min(3 * features.max_features, 30'000));
  parallel_for(2, closer.threads, [&](int i) {
    View& view = views_[i];
    if (photos_[i].quick_size(features.detect_megapixels * 1e6).width > view.grey.size().width) {
      view = View(photos_[i], closer);
    } else {
      view.features = detect(view.grey, view.features.size, features);
    }
  });
  guesses_ = guess_ties(a().features, b().features, features.ratio, closer.threads);
}

/// Matches slanted copies of each photo with the other as it is (Morel and Yu 2009).
void Matcher::look_aslant() {
  constexpr double kTilt = 2.3;
  constexpr int kDirections = 5;
  FeatureOptions coarse = options_.features;
  coarse.detect_megapixels = std::max(0.01, coarse.detect_megapixels / 2);
  coarse.max_features = std::max(4, coarse.max_features / 2);
  const Features upright[] = {a().features.first(options_.features.max_features),
                              b().features.first(options_.features.max_features)};
  std::array<Ties, 2 * kDirections> found;
  parallel_for(2 * kDirections, options_.threads, [&](int i) {
    const View& view = views_[i % 2];
    const int direction = i / 2;
    const Features slanted = detect(view.grey, view.features.size, coarse,
                                    slant(kTilt, direction * std::numbers::pi / kDirections));
    // So many tries would bury the true matches under chance ones, at the usual ratio.
    const double ratio = 0.92 * coarse.ratio;
    found[i] = i % 2 == 0 ? guess_ties(slanted, upright[1], ratio, 1)
                          : guess_ties(upright[0], slanted, ratio, 1);
  });
  for (const Ties& more : found) {
    for (int i = 0; i < more.count(); ++i) guesses_.add(more.ties[i], more.quality[i]);
  }
}

}  // namespace tiepoint
