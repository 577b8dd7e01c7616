#include <fmt/core.h>

#include "tiepoint/stitch/place/place.h"

namespace tiepoint::stitching {
namespace {

/// The photos of the group with the most different views. Copies of one view are a group only if
/// there is nothing else.
std::vector<int> main_group(const LinkGraph& graph) {
  const std::vector<int> view = graph.groups([](const Link& link) { return link.model.same_view; });
  const std::vector<int> group = graph.groups();
  std::vector<int> views(graph.count);
  for (int i = 0; i < graph.count; ++i) views[group[i]] += view[i] == i ? 1 : 0;
  const auto largest = std::ranges::max_element(views);
  std::vector<int> members;
  for (int i = 0; i < graph.count; ++i) {
    if (group[i] == largest - views.begin()) members.push_back(i);
  }
  return *largest > 1 || std::ssize(members) == graph.count ? members : std::vector<int>();
}

/// The links of one group, numbered by the photos' positions among its `members`.
LinkGraph subgraph(const LinkGraph& graph, const std::vector<int>& members) {
  LinkGraph part{static_cast<int>(members.size())};
  for (Link link : graph.edges) {
    if (!std::ranges::binary_search(members, link.a)) continue;
    for (int* end : {&link.a, &link.b}) {
      *end = static_cast<int>(std::ranges::lower_bound(members, *end) - members.begin());
    }
    part.edges.push_back(std::move(link));
  }
  return part;
}

std::vector<LeftOut> list_left_out(std::span<const Photo> photos, const std::vector<int>& members,
                                   const LinkGraph& found, const LinkGraph& kept) {
  const auto partner = [&](int photo, const LinkGraph& graph) -> std::optional<std::string> {
    for (const Link& link : graph.edges) {
      if (link.a == photo || link.b == photo) return photos[link.a + link.b - photo].name();
    }
    return {};
  };
  std::vector<LeftOut> left_out;
  for (int i = 0; i < found.count; ++i) {
    if (std::ranges::binary_search(members, i)) continue;
    std::string reason = "no overlap with another photo was found";
    if (const auto other = partner(i, kept)) {
      reason = fmt::format("it overlaps {}, but not the panorama", *other);
    } else if (const auto misfit = partner(i, found)) {
      reason = fmt::format("it matches {}, but from too different a viewpoint to fit", *misfit);
    }
    left_out.push_back({i, photos[i].name(), reason});
  }
  return left_out;
}

}  // namespace

/// Drops the links that cannot be met, and starts again if the group hung on one of them.
Group place(std::span<const Photo> photos, const LinkGraph& graph, const StitchOptions& options) {
  for (LinkGraph kept = graph;;) {
    const std::vector<int> members = main_group(kept);
    if (members.empty()) return {.left_out = list_left_out(photos, members, graph, kept)};
    Layout layout = lay_out(pick(photos, members), subgraph(kept, members).edges, options);
    std::vector<Placement> by_index(photos.size());
    for (std::size_t k = 0; k < members.size(); ++k) {
      layout.photos[k].index = members[k];
      by_index[members[k]] = layout.photos[k];
    }
    std::erase_if(kept.edges, [&](const Link& link) {
      return std::ranges::binary_search(members, link.a) && !meets(link, by_index);
    });
    LinkGraph met = subgraph(kept, members);
    if (std::ranges::max(met.groups()) > 0) continue;
    return {std::move(layout), std::move(met), list_left_out(photos, members, graph, kept)};
  }
}

}  // namespace tiepoint::stitching
