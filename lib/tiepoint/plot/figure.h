#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/geometry/points.h"

namespace tiepoint {

struct Interval {
  double low = 0;
  double high = 1;
};

/// The range of the finite values, without those that are far beyond the bulk of them. It covers
/// `kept` in any case, and has a small margin.
Interval viewing_range(const Eigen::VectorXd& all, std::span<const double> kept = {});

struct Axis {
  std::string label;
  Interval range;
};

/// One panel with labelled axes and a legend, drawn as SVG. Names and labels are escaped.
class Figure {
 public:
  /// `to_scale` widens one range, so that a unit is equally long on both axes.
  Figure(std::string title, Axis x, Axis y, bool to_scale = false);

  /// Points beyond the axes are drawn as arrowheads on the frame. An empty name has no legend
  /// entry.
  void dots(const PointsView<2>& points, std::string_view colour, std::string_view name,
            double radius = 3);

  /// The line normal·p + offset = 0, across the whole figure.
  void straight(const Eigen::Vector2d& normal, double offset, std::string_view colour,
                std::string_view name, bool dashed = false);
  /// The points with |normal·p + offset| ≤ `half_width`.
  void band(const Eigen::Vector2d& normal, double offset, double half_width,
            std::string_view colour, std::string_view name);

 private:
  friend std::string to_svg(std::span<const Figure> charts);

  Eigen::Vector2d pixel(const Eigen::Vector2d& point) const;
  /// The SVG path of a line, clipped to the frame, and how many pixels a unit of `offset` spans.
  std::pair<std::string, double> path(const Eigen::Vector2d& normal, double offset) const;
  /// Adds an SVG element, and its symbol to the legend.
  void add(std::string_view mark, std::string_view symbol, std::string_view name);
  std::string axes() const;

  std::string title_;
  Axis x_;
  Axis y_;
  std::string marks_;
  std::string legend_;
  Eigen::Vector2d legend_end_ = {0, 0};
};

/// The charts side by side.
std::string to_svg(std::span<const Figure> charts);

}  // namespace tiepoint
