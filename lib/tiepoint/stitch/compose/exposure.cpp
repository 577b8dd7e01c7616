// Gains for each photo and channel, and one vignetting curve, by iteratively reweighted least
// squares on the overlaps (after Goldman and Chen 2005). The numbers were set by trial.
#include <Eigen/SparseCholesky>
#include <opencv2/core.hpp>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/compose/collage.h"

namespace tiepoint::stitching {
namespace {

constexpr int kSamplesPerOverlap = 300;
constexpr float kClipped = 0.97F;
constexpr float kBlack = 0.002F;
/// Differences beyond this share of the mean brightness are taken for things that moved.
constexpr double kColourNoise = 0.04;
/// A sample counts half where the squared contrast around it is the inverse of this.
constexpr float kEdgePenalty = 70;
/// The priors' weights, as shares of the samples' weight.
constexpr double kGainPrior = 1e-5;
constexpr std::array kVignettingPriors = {3e-4, 3e-3};

/// One channel of one spot, in two photos.
struct Sample {
  int channel;
  std::array<float, 2> values;
  /// The difference between the photos in r² and in r⁴.
  Eigen::Vector2f radii;
  /// Low at edges, where a small misalignment changes the colour.
  float trust;
};

struct SampledOverlap {
  std::array<int, 2> layers;
  std::vector<Sample> samples;
};

/// The squared difference between the colours on opposite sides of a node.
float steepness(const Layer& layer, cv::Point at) {
  const auto colour = [&](int right, int down) {
    return layer.colour(std::clamp(at.y + down, 0, layer.nodes.height - 1),
                        std::clamp(at.x + right, 0, layer.nodes.width - 1));
  };
  const cv::Vec3f across = colour(1, 0) - colour(-1, 0);
  const cv::Vec3f down = colour(0, 1) - colour(0, -1);
  return across.dot(across) + down.dot(down);
}

std::vector<Sample> sample_overlap(const Collage& collage, const Layer& a, const Layer& b) {
  std::vector<Sample> samples;
  const int turn = collage.canvas.wraps ? collage.grid.width : 0;
  for (const int shift : turn > 0 ? std::vector{-turn, 0, turn} : std::vector{0}) {
    const cv::Rect shared = a.nodes & (b.nodes + cv::Point(shift, 0));
    const int stride = 1 + static_cast<int>(std::sqrt(1.0 * shared.area() / kSamplesPerOverlap));
    for (int y = shared.y + stride / 2; y < shared.br().y; y += stride) {
      for (int x = shared.x + stride / 2; x < shared.br().x; x += stride) {
        const auto first =
            collage.covers(b, {x, y}) ? collage.mean_colour(a, {x, y}, 2) : std::nullopt;
        const auto second = first ? collage.mean_colour(b, {x, y}, 2) : std::nullopt;
        if (!second) continue;
        const cv::Point in_a = collage.within(a, {x, y});
        const cv::Point in_b = collage.within(b, {x, y});
        const float ra = a.squared_radius(in_a);
        const float rb = b.squared_radius(in_b);
        const cv::Vec3f sum = *first + *second;
        const float contrast = (steepness(a, in_a) + steepness(b, in_b)) / sum.dot(sum);
        for (int channel = 0; channel < 3; ++channel) {
          const std::array values = {(*first)[channel], (*second)[channel]};
          if (std::ranges::min(values) < kBlack || std::ranges::max(values) > kClipped) continue;
          samples.push_back(
              {channel, values, {ra - rb, ra * ra - rb * rb}, 1 / (1 + kEdgePenalty * contrast)});
        }
      }
    }
  }
  if (samples.empty()) return samples;
  a.pixels.release();
  b.pixels.release();
  return samples;
}

/// The log gains, three to a photo, then the factors of r² and r⁴ in the log of the gain that
/// undoes vignetting.
struct Solution {
  float shoulder = 0;
  Eigen::VectorXd unknowns = {};
  double cost = 0;
};

/// The robust cost of a miss, given as its square in units of the noise (Geman and McClure).
double cost_of(double miss) { return miss / (1 + miss); }

Solution solve(const std::vector<SampledOverlap>& overlaps, int photos, float shoulder,
               double noise) {
  const int shared = 3 * photos;
  // For each sample, the log of the ratio of light, and the change in value that one unit of it
  // makes.
  std::vector<std::pair<float, float>> terms;
  for (const SampledOverlap& overlap : overlaps) {
    for (const Sample& sample : overlap.samples) {
      const auto [a, b] = sample.values;
      const float mean = (a + b) / 2;
      terms.emplace_back(std::log(a * (1 - shoulder * b) / (b * (1 - shoulder * a))),
                         mean * (1 - shoulder * mean));
    }
  }
  Solution solution{shoulder, Eigen::VectorXd::Zero(shared + 2)};
  for (const double scale : {100 * noise, 3 * noise, noise, noise, noise}) {
    std::vector<Eigen::Triplet<double>> entries;
    Eigen::VectorXd pull = Eigen::VectorXd::Zero(shared + 2);
    double total = 1e-9;
    solution.cost = 0;
    auto term = terms.begin();
    for (const SampledOverlap& overlap : overlaps) {
      // Unknowns: the difference of the two log gains, and the vignetting. Then the log ratio.
      std::array<Eigen::Matrix4d, 3> sums;
      sums.fill(Eigen::Matrix4d::Zero());
      const int a = 3 * overlap.layers[0];
      const int b = 3 * overlap.layers[1];
      const Eigen::VectorXd& x = solution.unknowns;
      for (const Sample& sample : overlap.samples) {
        const auto [ratio, slope] = *term++;
        const Eigen::Vector4d row(1, sample.radii[0], sample.radii[1], ratio);
        const Eigen::Vector4d now(x[a + sample.channel] - x[b + sample.channel], x[shared],
                                  x[shared + 1], 1);
        const double miss = std::pow(slope * row.dot(now) / scale, 2);
        solution.cost += sample.trust * cost_of(miss);
        sums[sample.channel] += sample.trust * slope * slope / (1 + miss) * row * row.transpose();
      }
      for (int channel = 0; channel < 3; ++channel) {
        const int index[] = {a + channel, b + channel, shared, shared + 1};
        constexpr int kTerm[] = {0, 0, 1, 2};
        constexpr double kSign[] = {1, -1, 1, 1};
        total += sums[channel](0, 0);
        for (int i = 0; i < 4; ++i) {
          pull[index[i]] -= kSign[i] * sums[channel](kTerm[i], 3);
          for (int j = 0; j < 4; ++j) {
            entries.emplace_back(index[i], index[j],
                                 kSign[i] * kSign[j] * sums[channel](kTerm[i], kTerm[j]));
          }
        }
      }
    }
    for (int k = 0; k < shared + 2; ++k) {
      entries.emplace_back(
          k, k, total * (k < shared ? kGainPrior / shared : kVignettingPriors[k - shared]));
    }
    Eigen::SparseMatrix<double> matrix(shared + 2, shared + 2);
    matrix.setFromTriplets(entries.begin(), entries.end());
    solution.unknowns = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(matrix).solve(pull);
  }
  return solution;
}

/// The log of a gain, the same for all photos at each node, that takes back most of any very large
/// one. A full turn may span more light than a picture can; this keeps the sunny side from burning
/// out and the shaded side from drowning, by a change too gradual to see.
cv::Mat1f relief(const Collage& collage, const Eigen::VectorXf& log_gains) {
  constexpr float kLargestLogGain = 0.45F;
  cv::Mat2f sums(collage.grid, cv::Vec2f(0, 1e-9F));
  for (int i = 0; i < std::ssize(collage.layers); ++i) {
    const float wanted = log_gains.segment<3>(3 * i).mean();
    const cv::Vec2f term(std::clamp(wanted, -kLargestLogGain, kLargestLogGain) - wanted, 1);
    const cv::Rect nodes = collage.layers[i].nodes;
    const auto bell = [](int at, int side) {
      const float along = (2.0F * at + 1) / side - 1;
      return (1 - along * along) * (1 - along * along);
    };
    const cv::Rect reach = nodes - cv::Point(nodes.size() / 8) + nodes.size() / 4;
    for (int x = 0; x < reach.width; ++x) {
      const int column = collage.wrapped(reach.x + x);
      if (column < 0 || column >= sums.cols) continue;
      for (int y = std::max(0, reach.y); y < std::min(sums.rows, reach.br().y); ++y) {
        sums(y, column) += term * (bell(x, reach.width) * bell(y - reach.y, reach.height));
      }
    }
  }
  cv::Mat1f parts[2];
  cv::split(sums, parts);
  return parts[0] / parts[1];
}

void apply_tone(const Collage& collage, Layer& layer, const Eigen::Vector2f& vignetting,
                const cv::Mat1f& relief) {
  collage.for_each_node(layer, [&](cv::Point at, cv::Point node) {
    const float r2 = std::min(layer.squared_radius(at), 1.0F);
    layer.gain(at) = (vignetting[0] + vignetting[1] * r2) * r2 + relief(node);
  });
  cv::exp(layer.gain, layer.gain);
  collage.for_each_node(layer, [&](cv::Point at, cv::Point) {
    layer.colour(at) = layer.toned(layer.colour(at), at);
  });
}

}  // namespace

Collage even_exposure(Collage collage, int threads) {
  const int count = static_cast<int>(collage.layers.size());
  std::vector<std::vector<SampledOverlap>> found(count);
  parallel_for(count, threads, [&](int a) {
    for (int b = a + 1; b < count; ++b) {
      SampledOverlap overlap{{a, b}, sample_overlap(collage, collage.layers[a], collage.layers[b])};
      if (!overlap.samples.empty()) found[a].push_back(std::move(overlap));
    }
  });
  std::vector<SampledOverlap> overlaps;
  for (auto& some : found) std::ranges::move(some, std::back_inserter(overlaps));
  if (overlaps.empty()) return collage;

  const auto sum = [&](const auto& term) {
    double total = 0;
    for (const SampledOverlap& overlap : overlaps) {
      for (const Sample& sample : overlap.samples) total += term(sample);
    }
    return total;
  };
  const double noise = kColourNoise * sum([](const Sample& sample) { return sample.values[0]; }) /
                       sum([](const Sample&) { return 1; });
  const double untouched = sum([&](const Sample& sample) {
    return sample.trust * cost_of(std::pow((sample.values[0] - sample.values[1]) / noise, 2));
  });

  std::array solutions = {Solution{1}, Solution{0.7}, Solution{0}};
  parallel_for(solutions.size(), threads,
               [&](int k) { solutions[k] = solve(overlaps, count, solutions[k].shoulder, noise); });
  // A lower shoulder turns clipped skies grey, so it must fit clearly better.
  constexpr double kLinearPenalty = 0.5;
  const Solution& best = *std::ranges::min_element(solutions, {}, [](const Solution& s) {
    return s.cost * (1 + kLinearPenalty * (1 - s.shoulder));
  });
  // Photos that agree as they are, such as screenshots, are left alone.
  constexpr double kUnseen = 0.008;
  constexpr double kWorthwhile = 1.1;
  if (best.unknowns.cwiseAbs().maxCoeff() < kUnseen || untouched < kWorthwhile * best.cost) {
    return collage;
  }
  const Eigen::VectorXf unknowns = best.unknowns.cast<float>();
  const cv::Mat1f shared = relief(collage, unknowns);
  parallel_for(count, threads, [&](int i) {
    Layer& layer = collage.layers[i];
    for (int k = 0; k < 3; ++k) layer.tone.gain[k] = std::exp(unknowns[3 * i + k]);
    layer.tone.shoulder = best.shoulder;
    apply_tone(collage, layer, unknowns.tail<2>(), shared);
  });
  return collage;
}

}  // namespace tiepoint::stitching
