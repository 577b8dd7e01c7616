#include "tiepoint/stitch/compose/collage.h"

#include <Eigen/LU>
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/median.h"
#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/place/canvas.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Vector2d;

// Set by trial.
constexpr double kMostNodesPerPhoto = 70e3;
/// Below this scale, interpolation alone would alias.
constexpr double kShrinkBelow = 0.7;
/// The position of a node that a photo cannot see. Every point interpolated from it is outside.
constexpr float kNowhere = -1e9F;

/// Canvas pixels to a pixel at the photo's centre, leaving aside the projection's stretching.
double magnification(const Placement& photo, const Canvas& canvas) {
  return canvas.resolution / photo.camera.fx *
         std::sqrt(std::abs(photo.scene_from_photo.determinant()));
}

int choose_cell(std::span<const Placement> photos, const Canvas& canvas) {
  std::vector<double> areas;
  for (const Placement& photo : photos) {
    areas.push_back(std::pow(magnification(photo, canvas), 2) * photo.size.width *
                    photo.size.height);
  }
  int cell = 4;
  while (cell < kWrapStep && median(areas) > kMostNodesPerPhoto * cell * cell) cell *= 2;
  return cell;
}

cv::Rect nodes_of(const Placement& photo, const Collage& collage) {
  const Eigen::AlignedBox2d box = footprint(photo, collage.canvas);
  const auto node = [&](double pixel, int margin) {
    return cvFloor(std::clamp(pixel / collage.cell, -1e6, 1e6)) + margin;
  };
  cv::Rect nodes(cv::Point(node(box.min().x(), -1), node(box.min().y(), -1)),
                 cv::Point(node(box.max().x(), 3), node(box.max().y(), 3)));
  cv::Rect limits({}, collage.grid);
  if (collage.canvas.wraps) {
    limits.x = nodes.x;
    ++limits.width;  // The last cell ends on the first node again.
  }
  return nodes & limits;
}

/// Where the nodes lie in the photo. On a fine grid, every second one is interpolated.
cv::Mat2f positions(const Placement& photo, const Collage& collage, cv::Rect nodes) {
  const int stride = collage.cell < kWrapStep ? 2 : 1;
  cv::Mat2f where(nodes.height | 1, nodes.width | 1);
  for (int y = 0; y < where.rows; y += stride) {
    for (int x = 0; x < where.cols; x += stride) {
      const Vector2d node(nodes.x + x, nodes.y + y);
      const auto pixel = photo.pixel(collage.canvas.ray(collage.cell * node));
      where(y, x) = pixel && pixel->cwiseAbs().maxCoeff() < -kNowhere
                        ? cv::Vec2f(pixel->x(), pixel->y())
                        : cv::Vec2f(kNowhere, kNowhere);
      if (stride == 2 && x > 0) where(y, x - 1) = (where(y, x - 2) + where(y, x)) / 2;
    }
    for (int x = 0; stride == 2 && y > 0 && x < where.cols; ++x) {
      where(y - 1, x) = (where(y - 2, x) + where(y, x)) / 2;
    }
  }
  return where({{}, nodes.size()});
}

/// Sets `colour` and `covers`, from `where` in pixels of the full-size photo.
void sample_preview(Layer& layer, const Source& source, Size size) {
  cv::Mat preview;
  source.preview.convertTo(preview, CV_32F, 1 / source.pixels.white());
  if (const double step = layer.cell_width / source.preview_step; step > 1.5) {
    cv::GaussianBlur(preview, preview, {}, std::min(0.4 * step, 100.0));
  }
  const cv::Mat2f where =
      (layer.where + cv::Scalar::all(0.5)) / source.preview_step - cv::Scalar::all(0.5);
  cv::Mat sampled(where.size(), preview.type());
  constexpr int kWidest = 16384;  // cv::remap counts columns in shorts.
  for (int y = 0; y < where.rows; y += kWidest) {
    for (int x = 0; x < where.cols; x += kWidest) {
      const cv::Rect part = cv::Rect(x, y, kWidest, kWidest) & cv::Rect({}, where.size());
      cv::remap(preview, sampled(part), where(part), {}, cv::INTER_LINEAR, cv::BORDER_REPLICATE);
    }
  }
  const int green = source.pixels.colours() / 3;
  layer.colour.create(where.size());
  cv::mixChannels(sampled, layer.colour, {0, 0, green, 1, 2 * green, 2});
  cv::inRange(layer.where, cv::Scalar::all(-0.5), cv::Scalar(size.width - 0.5, size.height - 0.5),
              layer.covers);
  if (source.pixels.masked()) {
    cv::Mat alpha;
    cv::extractChannel(sampled, alpha, source.pixels.colours());
    layer.covers.setTo(0, alpha < 0.9999);
  }
}

Layer make_layer(const Source& source, const Placement& photo, const Collage& collage) {
  Layer layer;
  layer.pixels = source.pixels;
  layer.nodes = nodes_of(photo, collage);
  if (layer.nodes.empty()) layer.nodes = {0, 0, 2, 2};
  layer.where = positions(photo, collage, layer.nodes);
  layer.gain = cv::Mat1f(layer.nodes.size(), 1);
  const double scale = magnification(photo, collage.canvas);
  layer.cell_width = collage.cell / scale;
  sample_preview(layer, source, photo.size);

  if (scale < kShrinkBelow) {
    const cv::Size size(cvCeil(scale * photo.size.width), cvCeil(scale * photo.size.height));
    layer.pixels = source.pixels.shrunk(size);
    layer.cell_width = collage.cell;
    const cv::Scalar shrink(1.0 * size.width / photo.size.width,
                            1.0 * size.height / photo.size.height);
    cv::multiply(layer.where + cv::Scalar::all(0.5), shrink, layer.where);
    layer.where -= cv::Scalar::all(0.5);
  }
  return layer;
}

}  // namespace

float Layer::squared_radius(cv::Point node) const {
  const cv::Vec2f sides(pixels.mat().cols, pixels.mat().rows);
  const cv::Vec2f offset = 2 * where(node) - sides + cv::Vec2f(1, 1);
  return offset.dot(offset) / sides.dot(sides);
}

cv::Vec3f Layer::toned(cv::Vec3f value, cv::Point node) const {
  for (int k = 0; k < 3; ++k) {
    const float total = tone.gain[k] * gain(node);
    value[k] *= total / (1 + tone.shoulder * (total - 1) * value[k]);
  }
  return value;
}

std::optional<cv::Vec3f> Collage::mean_colour(const Layer& layer, cv::Point node, int cells) const {
  if (!covers(layer, node)) return {};
  const cv::Point at = within(layer, node);
  const int reach = std::max(1, cvRound(cells * layer.cell_width / 2));
  const cv::Rect box(cvRound(layer.where(at)[0]) - reach, cvRound(layer.where(at)[1]) - reach,
                     2 * reach + 1, 2 * reach + 1);
  const cv::Mat& pixels = layer.pixels.mat();
  if ((box & cv::Rect({}, pixels.size())) != box) return {};
  const cv::Scalar mean = cv::sum(pixels(box)) / box.area() / layer.pixels.white();
  if (layer.pixels.masked() && mean[layer.pixels.colours()] < 0.9999) return {};
  const int green = layer.pixels.colours() / 3;
  return layer.toned(cv::Vec3f(mean[0], mean[green], mean[2 * green]), at);
}

Collage arrange(std::vector<Source> sources, std::span<const Placement> photos,
                const Canvas& canvas, int threads) {
  const int cell = choose_cell(photos, canvas);
  const auto nodes = [&](int pixels) { return (pixels - 1) / cell + 2; };
  const cv::Size grid(nodes(canvas.size.width) - (canvas.wraps ? 1 : 0), nodes(canvas.size.height));
  Collage collage{canvas, cell, grid, std::vector<Layer>(photos.size())};
  parallel_for(static_cast<int>(photos.size()), threads, [&](int i) {
    collage.layers[i] = make_layer(std::exchange(sources[i], {}), photos[i], collage);
  });
  return collage;
}

}  // namespace tiepoint::stitching
