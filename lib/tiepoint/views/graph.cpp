#include "tiepoint/views/graph.h"

#include <numeric>
#include <set>

namespace tiepoint::matching {
namespace {

// Set by trial.
/// Each view is matched with this many of its likeliest partners, whatever is known already.
constexpr int kFirstPartners = 4;
/// A view stops looking once this many of its pairs have failed.
constexpr int kMostFailures = 3;

/// Three times the pixels and features, within what is worth a second try and what takes too long.
PairOptions closer(PairOptions options) {
  auto& [kind, count, megapixels, ratio] = options.features;
  megapixels = std::max(megapixels, std::clamp(3 * megapixels, 1.0, 8.0));
  count = std::max(count, std::clamp(3 * count, 6000, 30'000));
  return options;
}

/// Which pairs to try next.
struct Schedule {
  std::vector<std::vector<int>> partners;
  std::set<Pair> tried = {};
  /// Those of them that gave a sure edge.
  std::vector<Pair> sure = {};

  /// At first each view's likeliest partners, and then one more at a time that it is not yet near
  /// in the graph. Those join groups and close loops.
  std::set<Pair> next_round() const {
    std::vector<std::set<int>> neighbours(partners.size());
    for (const auto& [a, b] : sure) {
      neighbours[a].insert(b);
      neighbours[b].insert(a);
    }
    std::set<Pair> pairs;
    for (int a = 0; a < std::ssize(partners); ++a) {
      int failures = 0;
      int wanted = tried.empty() ? kFirstPartners : 1;
      for (const int b : partners[a]) {
        if (tried.contains(std::minmax(a, b))) {
          failures += neighbours[a].contains(b) ? 0 : 1;
        } else if (std::ranges::none_of(neighbours[a],
                                        [&](int c) { return neighbours[b].contains(c); })) {
          pairs.insert(std::minmax(a, b));
          --wanted;
        }
        if (wanted == 0 || failures == kMostFailures) break;
      }
    }
    return pairs;
  }

  /// For each view outside the largest group, its likeliest partners in other groups.
  std::set<Pair> bridges() const {
    const std::vector<int> group = components(static_cast<int>(partners.size()), sure);
    std::vector<int> sizes(group.size());
    for (const int first : group) ++sizes[first];
    const auto largest = std::ranges::max_element(sizes) - sizes.begin();
    std::set<Pair> pairs;
    for (int a = 0; a < std::ssize(group); ++a) {
      int wanted = group[a] == largest ? 0 : kFirstPartners;
      for (const int b : partners[a]) {
        if (group[a] != group[b] && wanted-- > 0) pairs.insert(std::minmax(a, b));
      }
    }
    return pairs;
  }
};

std::set<int> views_in(const std::set<Pair>& pairs) {
  std::set<int> views;
  for (const auto& [a, b] : pairs) views.insert({a, b});
  return views;
}

}  // namespace

std::vector<int> components(int count, const std::vector<Pair>& pairs) {
  std::vector<int> group(count);
  std::iota(group.begin(), group.end(), 0);
  for (const auto& [a, b] : pairs) {
    const auto [low, high] = std::minmax({group[a], group[b]});
    if (low != high) std::ranges::replace(group, high, low);
  }
  return group;
}

void explore(std::span<View> views, const std::function<bool(const Putative&)>& verify,
             const PairOptions& options, Effort most, const Progress& progress) {
  // Threads that have no item of their own work within the items.
  const auto for_each = [&](std::string_view stage, const auto& items, const auto& work) {
    if (items.empty()) return;
    const std::vector list(items.begin(), items.end());
    const int count = static_cast<int>(list.size());
    detail::run_stage(stage, count, options.threads, progress, [&](int k) {
      work(list[k], std::max(1, thread_count(options.threads) / count));
    });
  };
  detail::run_stage("finding features", static_cast<int>(views.size()), options.threads, progress,
                    [&](int i) { views[i].detect_upright(options); });

  Schedule schedule{likely_partners(views, options.threads)};
  // Adds what `match` finds to the `earlier` matches. Returns those of the pairs that stay unsure.
  using Unsure = std::map<Pair, AffineMatches>;
  const auto attempt = [&](const std::set<Pair>& pairs, auto match,
                           const Unsure& earlier = Unsure()) {
    std::mutex mutex;
    Unsure unsure;
    for_each("matching", pairs, [&](Pair pair, int threads) {
      const View& a = views[pair.first];
      const View& b = views[pair.second];
      AffineMatches matches = earlier.contains(pair) ? earlier.at(pair) : AffineMatches();
      std::ranges::copy(match(a, b, options.features, threads), std::back_inserter(matches));
      const bool sure = verify({pair, a, b, matches, threads});
      const std::lock_guard lock(mutex);
      schedule.tried.insert(pair);
      if (sure) schedule.sure.push_back(pair);
      if (!sure) unsure[pair] = std::move(matches);
    });
    return unsure;
  };

  for (std::set<Pair> next; !(next = schedule.next_round()).empty();) attempt(next, match_upright);
  if (most == Effort::plain) return;
  for_each("finding features", views_in(schedule.bridges()),
           [&](int i, int) { views[i].detect_upright(closer(options)); });
  const Unsure unsure = attempt(schedule.bridges(), match_upright);
  if (most == Effort::closer) return;
  for_each("finding features", views_in(schedule.bridges()),
           [&](int i, int threads) { views[i].detect_tilted(options.features, threads); });
  attempt(schedule.bridges(), match_tilted, unsure);
}

}  // namespace tiepoint::matching
