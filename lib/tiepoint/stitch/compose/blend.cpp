// Multi-band blending (Burt and Adelson 1983) fades each octave of two photos over a width that
// suits it. Here the finest octaves are feathered over one cell as the pixels are rendered. The
// others become a smooth correction to each photo, built in a pyramid from the difference along the
// seam alone, so that a thing seen in only one photo leaves no halo in the other.
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/compose/collage.h"

namespace tiepoint::stitching {
namespace {

// Set by trial.
/// The weight of a photo that stands in wherever the owner turns out to have no pixel.
constexpr float kStandIn = 0.01F;
/// The widest band has at least this many nodes across a photo.
constexpr int kCoarsestSide = 5;
/// A step this large is likelier a mismatch than a difference in exposure.
constexpr float kMismatch = 0.15F;

/// Along the layer's seams, the step to the mean of the photos that meet there. The fourth channel
/// is a confidence, by which the others are multiplied.
cv::Mat4f steps_along_seams(const Collage& collage, int index, const cv::Mat1s& owners) {
  const Layer& layer = collage.layers[index];
  cv::Mat1b near_own;
  cv::Mat1b near_other;
  cv::dilate(owners == index, near_own, {});
  cv::dilate((owners != index) & (owners != kNobody), near_other, {});
  std::vector<cv::Point> seam;
  cv::findNonZero(near_own & near_other, seam);

  cv::Mat4f steps(owners.size(), cv::Vec4f());
  for (const cv::Point at : seam) {
    const cv::Point node = at + layer.nodes.tl();
    const auto own = collage.mean_colour(layer, node, 1);
    if (!own) continue;
    std::vector<int> met = {index, kNobody};
    cv::Vec3f sum;
    float photos = 1;
    for (const int other :
         owners(cv::Rect(at.x - 1, at.y - 1, 3, 3) & cv::Rect({}, owners.size()))) {
      if (std::ranges::count(met, other) > 0) continue;
      met.push_back(other);
      if (const auto colour = collage.mean_colour(collage.layers[other], node, 1)) {
        sum += *colour - *own;
        ++photos;
      }
    }
    if (photos == 1) continue;
    const cv::Vec3f step = sum / photos;
    steps(at) =
        cv::Vec4f(step[0], step[1], step[2], 1) / (1 + step.dot(step) / (kMismatch * kMismatch));
  }
  collage.release_pixels();
  return steps;
}

/// Spreads the steps from the seams: each level holds near them and gives way to the coarser ones
/// further off (push and pull; Gortler et al. 1996). `spacing` is the level's, in nodes.
cv::Mat3f spread(const cv::Mat4f& steps, int spacing) {
  cv::Mat3f result(steps.size(), cv::Vec3f());
  if (std::min(steps.rows, steps.cols) >= 2 * kCoarsestSide) {
    cv::Mat4f coarser;
    cv::pyrDown(steps, coarser);
    cv::pyrUp(spread(coarser, 2 * spacing), result, steps.size());
  }
  if (spacing == 1) return result;
  for (int y = 0; y < steps.rows; ++y) {
    for (int x = 0; x < steps.cols; ++x) {
      const cv::Vec4f& step = steps(y, x);
      if (step[3] <= 0) continue;
      // A seam is a line, so it thins out by half at each level.
      const float hold = std::min(1.0F, step[3] * spacing);
      result(y, x) += hold * (cv::Vec3f(step[0], step[1], step[2]) / step[3] - result(y, x));
    }
  }
  return result;
}

/// 255 at the nodes whose owner may lack pixels in the cells around them.
cv::Mat1b doubtful_nodes(const Collage& collage, const cv::Mat1s& owner) {
  cv::Mat1b doubtful(collage.grid, 255);
  for (int index = 0; index < std::ssize(collage.layers); ++index) {
    const Layer& layer = collage.layers[index];
    cv::Mat1b safe;
    cv::erode(layer.covers, safe, {});
    collage.for_each_node(layer, [&](cv::Point at, cv::Point node) {
      if (safe(at) != 0 && owner(node) == index) doubtful(node) = 0;
    });
  }
  return doubtful;
}

cv::Mat1f weights(const Collage& collage, int index, const cv::Mat1s& owners,
                  const cv::Mat1b& doubtful) {
  const Layer& layer = collage.layers[index];
  const double margin = 3 * layer.cell_width;
  cv::Mat1b near;
  cv::inRange(layer.where, cv::Scalar::all(-margin),
              cv::Scalar(layer.pixels.mat().cols + margin, layer.pixels.mat().rows + margin), near);
  cv::Mat1f weight(owners.size(), 0.0F);
  weight.setTo(kStandIn, near & collage.under(layer, doubtful));
  return weight.setTo(1, owners == index);
}

}  // namespace

Composite blend(Collage collage, const cv::Mat1s& owner, int threads) {
  const cv::Mat1b doubtful = doubtful_nodes(collage, owner);
  for (Layer& layer : collage.layers) layer.colour.release();
  std::vector<Blend> blends(collage.layers.size());
  parallel_for(static_cast<int>(blends.size()), threads, [&](int index) {
    const cv::Mat1s owners = collage.under(collage.layers[index], owner);
    blends[index] = {weights(collage, index, owners, doubtful),
                     spread(steps_along_seams(collage, index, owners), 1)};
  });
  return {std::move(collage), owner, std::move(blends)};
}

}  // namespace tiepoint::stitching
