#include "tiepoint/stitch/compose/cut.h"

#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <numeric>
#include <opencv2/imgproc.hpp>

namespace tiepoint::stitching {
namespace {

using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property,
                                                 boost::no_property, boost::no_property, int, int>;
using Edge = Graph::edge_descriptor;

/// With more open nodes, the cut is first found at half the resolution (Lombaert et al. 2005).
constexpr int kMostOpen = 1200;
/// How many nodes a coarse cut may then move to either side.
constexpr int kBand = 3;

/// Pairs of opposite edges, of the same capacity.
class Network {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;

  int add_vertex() { return vertices_++; }
  void join(int from, int to, int capacity) { pipes_.push_back({from, to, capacity}); }

  /// For each vertex, whether the least cut leaves it with the source.
  std::vector<bool> source_side() const {
    std::vector<int> next(vertices_ + 1);
    for (const Pipe& pipe : pipes_) {
      for (const int end : {pipe.from, pipe.to}) ++next[end + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<std::pair<int, int>> ends(2 * pipes_.size());
    std::vector<int> capacities(ends.size());
    std::vector<Edge> opposites(ends.size());
    for (const auto& [from, to, capacity] : pipes_) {
      const int out = next[from]++;
      const int back = next[to]++;
      ends[out] = {from, to};
      ends[back] = {to, from};
      capacities[out] = capacities[back] = capacity;
      opposites[out] = {to, back};
      opposites[back] = {from, out};
    }
    Graph graph(boost::edges_are_sorted, ends.begin(), ends.end(), vertices_);
    std::vector<int> residuals(ends.size());
    std::vector<boost::default_color_type> colours(vertices_);
    const auto by_edge = [&](auto& values) {
      return boost::make_iterator_property_map(values.begin(), get(boost::edge_index, graph));
    };
    boost::boykov_kolmogorov_max_flow(graph, by_edge(capacities), by_edge(residuals),
                                      by_edge(opposites), colours.data(),
                                      get(boost::vertex_index, graph), kSource, kSink);
    std::vector<bool> result(vertices_);
    for (int v = 0; v < vertices_; ++v) result[v] = colours[v] == boost::black_color;
    return result;
  }

 private:
  struct Pipe {
    int from;
    int to;
    int capacity;
  };
  int vertices_ = 2;
  std::vector<Pipe> pipes_;
};

void cut_exactly(cv::Mat1b& sides, const cv::Mat1f& cost) {
  Network network;
  cv::Mat_<int> vertex(sides.size());
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      vertex(y, x) = sides(y, x) == kOpen ? network.add_vertex() : -1;
    }
  }
  constexpr float kUnits = 1000;  // Whole numbers keep the flow exact.
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      const int here = vertex(y, x);
      if (here < 0) continue;
      std::array<int, 3> held = {};
      for (const cv::Point there : {cv::Point(x - 1, y), {x + 1, y}, {x, y - 1}, {x, y + 1}}) {
        if (!there.inside({{}, sides.size()})) continue;
        const int capacity = 1 + static_cast<int>(kUnits * (cost(y, x) + cost(there)));
        if (sides(there) != kOpen) held[sides(there)] += capacity;
        if (vertex(there) > here) network.join(here, vertex(there), capacity);
      }
      if (held[kNew] > held[kOld]) network.join(Network::kSource, here, held[kNew] - held[kOld]);
      if (held[kOld] > held[kNew]) network.join(here, Network::kSink, held[kOld] - held[kNew]);
    }
  }
  const std::vector<bool> is_new = network.source_side();
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      if (vertex(y, x) >= 0) sides(y, x) = is_new[vertex(y, x)] ? kNew : kOld;
    }
  }
}

/// Settles the open nodes that are far from the cut at half the resolution.
void narrow(cv::Mat1b& sides, const cv::Mat1f& cost) {
  const cv::Size half((sides.cols + 1) / 2, (sides.rows + 1) / 2);
  cv::Mat1b coarse(half, kNeither);
  cv::Mat1f coarse_cost(half, 0.0F);
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      std::uint8_t& block = coarse(y / 2, x / 2);
      if (block == kNeither || (block == kOpen && sides(y, x) != kNeither)) block = sides(y, x);
      coarse_cost(y / 2, x / 2) += cost(y, x) / 4;
    }
  }
  cut(coarse, coarse_cost);
  cv::Mat1b guess = sides.clone();
  for (int y = 0; y < sides.rows; ++y) {
    for (int x = 0; x < sides.cols; ++x) {
      if (sides(y, x) == kOpen) guess(y, x) = coarse(y / 2, x / 2);
    }
  }
  const cv::Mat1b reach(2 * kBand + 1, 2 * kBand + 1, 1);
  cv::Mat1b near_old;
  cv::Mat1b near_new;
  cv::dilate(guess == kOld, near_old, reach);
  cv::dilate(guess == kNew, near_new, reach);
  guess.copyTo(sides, ~(near_old & near_new));
}

}  // namespace

void cut(cv::Mat1b& sides, const cv::Mat1f& cost) {
  if (cv::countNonZero(sides == kOpen) > kMostOpen) narrow(sides, cost);
  cut_exactly(sides, cost);
}

}  // namespace tiepoint::stitching
