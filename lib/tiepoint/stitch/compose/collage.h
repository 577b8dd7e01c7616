#pragma once

#include <span>
#include <vector>

#include "tiepoint/stitch/source.h"
#include "tiepoint/stitch/stitch.h"

namespace tiepoint::stitching {

/// How one photo's values, from 0 to 1, are brought into line with the others'.
///
/// A value v is taken to record the light v / (1 - shoulder v), since cameras compress highlights.
/// The gain multiplies that light, so with a shoulder of 1 white stays white at any gain.
struct Tone {
  std::array<float, 3> gain = {1, 1, 1};
  float shoulder = 0;
};

/// One photo on the grid of a `Collage`. Each matrix has one entry for each node of `nodes`.
struct Layer {
  /// Shrunk if the canvas is much coarser than the photo.
  StoredPixels pixels;
  /// The width of a cell, in `pixels`.
  double cell_width = 1;
  Tone tone;
  /// On a canvas that wraps, this may reach past either side.
  cv::Rect nodes;
  /// The position in `pixels`.
  cv::Mat2f where;
  /// 255 where the photo covers the node and the cell around it is not masked.
  cv::Mat1b covers;
  /// The photo's colour around the node, from 0 to 1. A `Composite` has none.
  cv::Mat3f colour;
  /// A further gain that varies over the photo, above all against vignetting.
  cv::Mat1f gain;

  /// The squared distance of a node from the photo's centre, in half diagonals.
  float squared_radius(cv::Point node) const;
  /// A colour at a node, after `tone` and `gain`.
  cv::Vec3f toned(cv::Vec3f value, cv::Point node) const;
};

/// The panorama at low resolution. Exposure, seams and blending are all settled on the nodes of a
/// grid, and only the last step, `render`, touches every pixel.
struct Collage {
  Canvas canvas;
  /// Node (x, y) lies on the canvas's pixel (cell x, cell y). A power of two.
  int cell = 4;
  cv::Size grid;
  std::vector<Layer> layers;

  /// A column of nodes, brought within the canvas.
  int wrapped(int column) const {
    if (column >= 0 && column < grid.width) return column;
    return canvas.wraps ? (column % grid.width + grid.width) % grid.width : column;
  }
  /// Where a layer's matrices keep a node of the canvas, if its rectangle holds the node.
  cv::Point within(const Layer& layer, cv::Point node) const {
    return {wrapped(node.x - layer.nodes.x), node.y - layer.nodes.y};
  }
  bool covers(const Layer& layer, cv::Point node) const {
    const cv::Point at = within(layer, node);
    return at.inside({{}, layer.nodes.size()}) && layer.covers(at) != 0;
  }
  /// The toned colour of a square of `cells` around a node, if the layer shows all of it. Unlike
  /// `Layer::colour`, it comes from the photo itself, so identical photos agree exactly.
  std::optional<cv::Vec3f> mean_colour(const Layer& layer, cv::Point node, int cells) const;
  void release_pixels() const {
    for (const Layer& layer : layers) layer.pixels.release();
  }
  /// Calls `visit` with each node's place in the layer's matrices, and in those of the whole grid.
  void for_each_node(const Layer& layer, const auto& visit) const {
    for (int y = 0; y < layer.nodes.height; ++y) {
      for (int x = 0; x < layer.nodes.width; ++x) {
        visit(cv::Point(x, y), cv::Point(wrapped(layer.nodes.x + x), layer.nodes.y + y));
      }
    }
  }
  /// A copy of the part of a matrix of the whole grid that lies under a layer.
  template <class T>
  cv::Mat_<T> under(const Layer& layer, const cv::Mat_<T>& whole) const {
    cv::Mat_<T> part(layer.nodes.size());
    for_each_node(layer, [&](cv::Point at, cv::Point node) { part(at) = whole(node); });
    return part;
  }
};

constexpr short kNobody = -1;

/// A layer's share of the result at each of its nodes, and what is added to it to hide the seams.
struct Blend {
  cv::Mat1f weight;
  cv::Mat3f correction;
};

/// A collage whose seams are found and blended.
struct Composite : Collage {
  /// For each node, the layer that the panorama shows there, or `kNobody`.
  cv::Mat1s owner;
  std::vector<Blend> blends;
};

/// Lays photo `photos[i]`, whose pixels are `sources[i]`, on a grid.
Collage arrange(std::vector<Source> sources, std::span<const Placement> photos,
                const Canvas& canvas, int threads);

/// The collage under the tones and gains by which its overlaps agree (gain compensation).
Collage even_exposure(Collage collage, int threads);

/// The owner of each node, such that seams run where the photos agree.
cv::Mat1s find_seams(const Collage& collage, const Progress& progress);

Composite blend(Collage collage, const cv::Mat1s& owner, int threads);

/// The largest rectangle of pixels that the photos cover. A full ring stays full if it can.
cv::Rect largest_covered(const Composite& composite, int threads);

/// A window of the panorama, in the photos' format and with alpha if asked. Given a layer's number,
/// only that photo, toned but not blended.
cv::Mat render(const Composite& composite, cv::Rect window, bool alpha, int threads,
               std::optional<int> only = {});

}  // namespace tiepoint::stitching

struct tiepoint::Panorama::Drawing {
  stitching::Composite composite;
  cv::Rect window;
  PixelFormat format;
  /// It lends the panorama its tags.
  Photo first_photo;
  int threads;
};
