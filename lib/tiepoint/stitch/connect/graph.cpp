#include "tiepoint/stitch/connect/graph.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "tiepoint/stitch/stage.h"

namespace tiepoint::stitching {
namespace {

using Pair = std::pair<int, int>;
using Partners = std::vector<std::vector<int>>;

constexpr int kCorners = 700;
/// Each photo is matched with this many of its likeliest partners, whatever is known already.
constexpr int kSurePartners = 4;
/// A photo stops looking once this many of its matches have failed.
constexpr int kMostFailures = 3;

std::vector<Link> link_all(const std::set<Pair>& pairs, const std::vector<Landmarks>& photos,
                           const StitchOptions& options, const Progress& progress) {
  const std::vector<Pair> list(pairs.begin(), pairs.end());
  std::vector<std::optional<Link>> found(list.size());
  run_stage("matching", static_cast<int>(list.size()), options.threads, progress, [&](int k) {
    found[k] = find_link(photos[list[k].first], photos[list[k].second], options);
  });
  std::vector<Link> links;
  for (std::size_t k = 0; k < list.size(); ++k) {
    if (!found[k]) continue;
    std::tie(found[k]->a, found[k]->b) = list[k];
    links.push_back(std::move(*found[k]));
  }
  return links;
}

/// Matches each photo with its likeliest partners, and then in rounds with further ones that it is
/// not yet near in the graph. Those join groups and close loops.
std::vector<Link> explore(const std::vector<Landmarks>& photos, const Partners& partners,
                          const StitchOptions& options, const Progress& progress) {
  const int count = static_cast<int>(photos.size());
  std::vector<Link> links;
  std::vector<std::set<int>> neighbours(count);
  std::set<Pair> tried;
  const auto near = [&](int a, int b) {
    return std::ranges::any_of(neighbours[a], [&](int c) { return neighbours[b].contains(c); });
  };
  for (int round = 0;; ++round) {
    std::set<Pair> pairs;
    for (int a = 0; a < count; ++a) {
      int failures = 0;
      int wanted = round == 0 ? kSurePartners : 1;
      for (const int b : partners[a]) {
        if (tried.contains(std::minmax(a, b))) {
          failures += neighbours[a].contains(b) ? 0 : 1;
        } else if (!near(a, b)) {
          pairs.insert(std::minmax(a, b));
          --wanted;
        }
        if (wanted == 0 || failures == kMostFailures) break;
      }
    }
    if (pairs.empty()) return links;
    tried.insert(pairs.begin(), pairs.end());
    for (Link& link : link_all(pairs, photos, options, progress)) {
      if (link.sure()) {
        neighbours[link.a].insert(link.b);
        neighbours[link.b].insert(link.a);
      }
      links.push_back(std::move(link));
    }
  }
}

/// For each photo outside the largest group, its likeliest partners in other groups.
std::set<Pair> bridges(const std::vector<int>& group, const Partners& partners) {
  std::vector<int> sizes(group.size());
  for (const int first : group) ++sizes[first];
  const auto largest = std::ranges::max_element(sizes) - sizes.begin();
  std::set<Pair> pairs;
  for (int a = 0; a < std::ssize(group); ++a) {
    int wanted = group[a] == largest ? 0 : kSurePartners;
    for (const int b : partners[a]) {
      if (group[a] != group[b] && wanted-- > 0) pairs.insert(std::minmax(a, b));
    }
  }
  return pairs;
}

}  // namespace

std::vector<int> groups(int count, std::span<const Link> links,
                        const std::function<bool(const Link&)>& joins) {
  std::vector<int> group(count);
  std::iota(group.begin(), group.end(), 0);
  for (const Link& link : links) {
    const auto [low, high] = std::minmax({group[link.a], group[link.b]});
    if (low != high && (!joins || joins(link))) std::ranges::replace(group, high, low);
  }
  return group;
}

std::vector<Link> connect(std::span<const Source> sources, const StitchOptions& options,
                          const Progress& progress) {
  const int count = static_cast<int>(sources.size());
  std::vector<Landmarks> photos(count);
  run_stage("finding features", count, options.threads, progress, [&](int i) {
    const Source& source = sources[i];
    photos[i] = {Pyramid(source.grey, source.grey_extent),
                 detect(source.grey, source.grey_extent, options.matching),
                 find_corners(source.grey, source.grey_extent, kCorners)};
  });
  const Partners partners = likely_partners(photos, options.threads);
  std::vector<Link> links = explore(photos, partners, options, progress);

  // Before giving up on a photo, look at it and its likeliest partners in more detail.
  const std::set<Pair> pairs = bridges(groups(count, links, &Link::sure), partners);
  std::set<int> involved;
  for (const auto& [a, b] : pairs) involved.insert({a, b});
  const std::vector<int> again(involved.begin(), involved.end());
  FeatureOptions closer = options.matching;
  closer.detect_megapixels = std::max(closer.detect_megapixels, 1.0);
  closer.max_features = std::max(closer.max_features, 6000);
  run_stage("matching", static_cast<int>(again.size()), options.threads, progress, [&](int k) {
    const Source& source = sources[again[k]];
    photos[again[k]].features = detect(source.grey, source.grey_extent, closer);
  });
  for (Link& link : link_all(pairs, photos, options, progress)) {
    std::erase_if(links, [&](const Link& old) { return old.a == link.a && old.b == link.b; });
    links.push_back(std::move(link));
  }
  return links;
}

}  // namespace tiepoint::stitching
