#pragma once

#include <optional>
#include <vector>

#include "tiepoint/features/patches.h"

namespace tiepoint::matching {

/// A photo as it is matched with any number of others. It starts from `photo` or from `grey`.
struct View {
  Size size;
  /// Decoded whenever `grey` has too few pixels.
  std::optional<Photo> photo = {};
  Picture grey = {};
  Pyramid pyramid = {};
  Features features = {};
  /// How many `corners` to find, for a verifier that compares the whole overlap.
  int corner_count = 0;
  Points<2> corners = {};
  /// The features of copies squeezed like a surface seen aslant (ASIFT; Morel and Yu 2009).
  std::vector<Features> tilted = {};

  /// Replaces `features` by others with new numbers.
  void detect_upright(const PairOptions& options);
  void detect_tilted(FeatureOptions options, int threads);
};

/// The matcher: from two views to their putative matches, some of which are wrong.
AffineMatches match_upright(const View& a, const View& b, const FeatureOptions& options,
                            int threads);

/// More of them, between each tilted copy of one view and the other view as it is.
AffineMatches match_tilted(const View& a, const View& b, const FeatureOptions& options,
                           int threads);

}  // namespace tiepoint::matching
