#pragma once

#include <span>
#include <string>

#include "tiepoint/cloud/planes.h"
#include "tiepoint/estimate/linear.h"
#include "tiepoint/geometry/rigid.h"
#include "tiepoint/io/cloud_file.h"

// Each plot is the text of an SVG file. Of many points, an even sample is drawn.

namespace tiepoint {

/// Inliers, outliers, the ±threshold band and least squares. With several columns in `x`, residuals
/// against the fitted value. `names` are those of the columns of `x`, then that of `y`.
std::string plot_regression(const PointsView<Eigen::Dynamic>& x, std::span<const double> y,
                            const Fit<Regression>& fit, std::span<const std::string> names);

/// Lines among the points in 2D, planes in colour from two sides in 3D, and otherwise the residuals
/// from the first hyperplane against one of the columns.
std::string plot_planes(const PointsView<Eigen::Dynamic>& points, const Planes& planes,
                        std::span<const std::string> names);

/// The inliers and outliers of any shape, to scale: the first column against each of the others.
std::string plot_inliers(const PointsView<Eigen::Dynamic>& points, const Evidence& fit,
                         std::span<const std::string> names);

/// Both scans before and after, seen along the direction in which `b` is flattest.
std::string plot_registration(const PointsView<3>& a, const PointsView<3>& b,
                              const Rigid& b_from_a);

/// `check_output`, and that the name ends in .svg.
void check_plot_output(const Path& path, std::span<const Path> inputs);

/// Grey for label 0, and a different colour for each of the next ten.
Colour label_colour(int label);

}  // namespace tiepoint
