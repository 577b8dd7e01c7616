#pragma once

#include <functional>

#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// What outliers look like: the background model of the a contrario test. It is all that the
/// pipeline knows of images, clouds or tables. Lengths are in the dataset's normalised units.
struct Background {
  /// The input units in one of those.
  double unit = 1;
  /// The size of the region that outliers fill; 0 if the rows span none that can be worked in.
  double extent = 1;
  /// Rows this close to each other are one piece of evidence.
  Spots spots = {};
  /// That an outlier's residual, of so many dimensions, lies within a radius.
  std::function<double(double radius, int dimensions)> chance = {};
  /// Noise below this is rounding.
  std::function<double(ParametersView model)> least_sigma = {};
};

/// Outliers spread evenly over image b, whose diagonal is the extent. `unit_a` and `unit_b` are the
/// pixels in a normalised unit of each side. Without a size, the spread of the points stands in.
Background image_background(const Dataset& data, const Hints& hints, double unit_a, double unit_b);

/// Outliers spread as the points of the last side do. The extent is the median distance between
/// two of them.
Background cloud_background(const Dataset& data);

}  // namespace tiepoint
