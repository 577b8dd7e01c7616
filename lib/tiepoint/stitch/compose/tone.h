#pragma once

#include <array>

namespace tiepoint::stitching {

/// How one photo's values, from 0 to 1, are brought into line with the others'.
///
/// A value v is taken to record the light v / (1 - shoulder v), since cameras compress highlights.
/// The gain multiplies that light, so with a shoulder of 1 white stays white at any gain.
struct Tone {
  std::array<float, 3> gain = {1, 1, 1};
  float shoulder = 0;
};

}  // namespace tiepoint::stitching
