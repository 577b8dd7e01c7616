#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "tiepoint/core/progress.h"
#include "tiepoint/views/view.h"

namespace tiepoint::matching {

/// The positions of two views, the lower first.
using Pair = std::pair<int, int>;

/// Two views and their putative matches, for a verifier to judge on up to `threads` threads.
struct Putative {
  Pair pair;
  const View& a;
  const View& b;
  const AffineMatches& matches;
  int threads;

  AffineMatches align(AffineMatches guesses, LocalAffine affine) const {
    return align_patches(a.pyramid, b.pyramid, std::move(guesses), affine, threads);
  }
};

/// What a verifier makes of two views. Tracks follow the feature numbers of the matches.
template <class Model>
struct Edge {
  AffineMatches matches;
  Model model = {};
  /// How far it is trusted beside others.
  double strength = 0;
  /// More effort would not change it.
  bool sure = false;
  int a = 0;
  int b = 0;
};

/// Gives no edge, or one whose `a` and `b` are left for `connect` to set.
template <class Model>
using Verifier = std::function<std::optional<Edge<Model>>(const Putative&)>;

/// For each of `count` views, the lowest one that `pairs` join it to.
std::vector<int> components(int count, const std::vector<Pair>& pairs);

template <class Model>
struct ViewGraph {
  int count = 0;
  /// In order of `a`, and then of `b`.
  std::vector<Edge<Model>> edges = {};

  /// The connected components, by the edges that `joins` accepts, or by all.
  std::vector<int> groups(const std::function<bool(const Edge<Model>&)>& joins = {}) const {
    std::vector<Pair> pairs;
    for (const Edge<Model>& edge : edges) {
      if (!joins || joins(edge)) pairs.emplace_back(edge.a, edge.b);
    }
    return components(count, pairs);
  }
};

/// How far to go for views that no sure edge joins: to more pixels and features, or to tilts too.
enum class Effort { plain, closer, tilted };

/// For each view, all the others, those likeliest to overlap it first (image retrieval).
std::vector<std::vector<int>> likely_partners(std::span<const View> views, int threads);

/// Detects features, and hands a few pairs for each view to `verify`, which says if it is sure.
void explore(std::span<View> views, const std::function<bool(const Putative&)>& verify,
             const PairOptions& options, Effort most, const Progress& progress);

/// Finds which views overlap. Of a pair that is tried again, the better edge is kept.
template <class Model>
ViewGraph<Model> connect(std::span<View> views, const Verifier<Model>& verifier,
                         const PairOptions& options, Effort most, const Progress& progress = {}) {
  std::mutex mutex;
  std::map<Pair, Edge<Model>> best;
  const auto verify = [&](const Putative& putative) {
    std::optional<Edge<Model>> edge = verifier(putative);
    if (!edge) return false;
    std::tie(edge->a, edge->b) = putative.pair;
    const std::lock_guard lock(mutex);
    Edge<Model>& kept = best[putative.pair];
    if (edge->sure || edge->strength >= kept.strength) kept = std::move(*edge);
    return kept.sure;
  };
  explore(views, verify, options, most, progress);
  ViewGraph<Model> graph{static_cast<int>(views.size())};
  for (auto& [pair, edge] : best) graph.edges.push_back(std::move(edge));
  return graph;
}

}  // namespace tiepoint::matching
