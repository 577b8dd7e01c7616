#pragma once

#include <array>
#include <vector>

#include "tiepoint/features/detect.h"
#include "tiepoint/features/patches.h"

namespace tiepoint {

/// A photo that is decoded and ready to be matched with any number of others.
struct View {
  View() = default;
  View(const Photo& photo, const PairOptions& options);

  Picture grey;
  Pyramid pyramid;
  Features features;
};

/// Ties with a rank: higher `quality` means likelier.
struct Ties {
  std::vector<Tie> ties;
  std::vector<double> quality;

  int count() const { return static_cast<int>(ties.size()); }
  void add(const Tie& tie, double rank);
  Matches matches(const View& a, const View& b) const;
};

/// The pairs of features that pass the ratio test.
Ties guess_ties(const Features& a, const Features& b, double ratio, int threads);

/// Aligns those of `guesses` whose patches agree, and returns how many did.
int sharpen(const View& a, const View& b, Ties& guesses, int threads);

/// The matches between two photos, found with more effort at each step.
class Matcher {
 public:
  Matcher(const Photo& a, const Photo& b, const PairOptions& options);

  const View& a() const { return views_[0]; }
  const View& b() const { return views_[1]; }
  const Ties& guesses() const { return guesses_; }

  /// Finds more guesses. False once there is nothing more to try.
  bool try_harder();

 private:
  void look_closer();
  void look_aslant();

  PairOptions options_;
  std::array<Photo, 2> photos_;
  std::array<View, 2> views_;
  Ties guesses_;
  int efforts_ = 0;
};

}  // namespace tiepoint
