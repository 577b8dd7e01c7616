#include "tiepoint/views/graph.h"

#include <numeric>
#include <set>

namespace tiepoint::matching {
namespace {

// Set by trial. Brown and Lowe (2007) match each photo with six partners.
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
class Schedule {
 public:
  explicit Schedule(std::vector<std::vector<int>> partners)
      : partners_(std::move(partners)), neighbours_(partners_.size()) {}

  void record(Pair pair, bool sure) {
    tried_.insert(pair);
    if (!sure) return;
    sure_.push_back(pair);
    neighbours_[pair.first].insert(pair.second);
    neighbours_[pair.second].insert(pair.first);
  }

  /// At first each view's likeliest partners, and then one more at a time that it is not yet near
  /// in the graph. Those join groups and close loops.
  std::set<Pair> next_round() const {
    std::set<Pair> pairs;
    for (int a = 0; a < std::ssize(partners_); ++a) {
      int failures = 0;
      int wanted = tried_.empty() ? kFirstPartners : 1;
      for (const int b : partners_[a]) {
        if (tried_.contains(std::minmax(a, b))) {
          failures += neighbours_[a].contains(b) ? 0 : 1;
        } else if (!share_a_neighbour(a, b)) {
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
    const std::vector<int> group = components(static_cast<int>(partners_.size()), sure_);
    std::vector<int> sizes(group.size());
    for (const int first : group) ++sizes[first];
    const auto largest = std::ranges::max_element(sizes) - sizes.begin();
    std::set<Pair> pairs;
    for (int a = 0; a < std::ssize(group); ++a) {
      int wanted = group[a] == largest ? 0 : kFirstPartners;
      for (const int b : partners_[a]) {
        if (group[a] != group[b] && wanted-- > 0) pairs.insert(std::minmax(a, b));
      }
    }
    return pairs;
  }

 private:
  bool share_a_neighbour(int a, int b) const {
    return std::ranges::any_of(neighbours_[a], [&](int c) { return neighbours_[b].contains(c); });
  }

  std::vector<std::vector<int>> partners_;
  std::vector<std::set<int>> neighbours_;
  std::set<Pair> tried_;
  std::vector<Pair> sure_;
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
    const std::vector list(items.begin(), items.end());
    const int count = static_cast<int>(list.size());
    detail::run_stage(stage, count, options.threads, progress, [&](int k) {
      work(list[k], std::max(1, thread_count(options.threads) / count));
    });
  };
  detail::run_stage("finding features", static_cast<int>(views.size()), options.threads, progress,
                    [&](int i) { views[i].detect_upright(options); });

  Schedule schedule(likely_partners(views, options.threads));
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
      schedule.record(pair, sure);
      if (!sure) unsure[pair] = std::move(matches);
    });
    return unsure;
  };

  for (std::set<Pair> pairs; !(pairs = schedule.next_round()).empty();)
    attempt(pairs, match_upright);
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
