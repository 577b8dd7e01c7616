#include "tiepoint/stitch/place/group.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiepoint/stitch/connect/graph.h"

namespace tiepoint::stitching {
namespace {

/// The photos of the group with the most different views. Copies of one view are a group only if
/// there is nothing else.
std::vector<int> main_group(int count, const std::vector<Link>& links) {
  const std::vector<int> view = groups(count, links, &Link::same_view);
  const std::vector<int> group = groups(count, links);
  std::vector<int> views(count);
  for (int i = 0; i < count; ++i) views[group[i]] += view[i] == i ? 1 : 0;
  const auto largest = std::ranges::max_element(views);
  std::vector<int> members;
  for (int i = 0; i < count; ++i) {
    if (group[i] == largest - views.begin()) members.push_back(i);
  }
  return *largest > 1 || std::ssize(members) == count ? members : std::vector<int>();
}

/// The links among `members`, numbered by their positions there.
std::vector<Link> links_among(const std::vector<int>& members, std::vector<Link> links) {
  std::erase_if(links,
                [&](const Link& link) { return !std::ranges::binary_search(members, link.a); });
  for (Link& link : links) {
    for (int* end : {&link.a, &link.b}) {
      *end = static_cast<int>(std::ranges::lower_bound(members, *end) - members.begin());
    }
  }
  return links;
}

/// If a link that the group hangs on cannot be met, drops it from `links` and tries again.
Group lay_out_main_group(std::span<const Photo> photos, std::vector<Link>& links,
                         const StitchOptions& options) {
  while (true) {
    Group group{main_group(static_cast<int>(photos.size()), links)};
    if (group.members.empty()) return group;
    std::vector<Size> sizes;
    std::vector<std::optional<double>> focal_lengths;
    for (const int i : group.members) {
      sizes.push_back(photos[i].size());
      focal_lengths.push_back(photos[i].focal_length());
    }
    std::vector<Link> among = links_among(group.members, links);
    group.layout = lay_out(sizes, focal_lengths, among, options.motion, options.threads);
    for (std::size_t k = 0; k < among.size(); ++k) {
      if (group.layout.agrees[k]) {
        group.links.push_back(std::move(among[k]));
      } else {
        std::erase_if(links, [&](const Link& link) {
          return link.a == group.members[among[k].a] && link.b == group.members[among[k].b];
        });
      }
    }
    if (std::ranges::max(groups(static_cast<int>(sizes.size()), group.links)) == 0) return group;
  }
}

std::vector<LeftOut> list_left_out(std::span<const Photo> photos, const std::vector<int>& members,
                                   const std::vector<Link>& found, const std::vector<Link>& kept) {
  const int count = static_cast<int>(photos.size());
  const auto partner = [](int photo, const std::vector<Link>& links) -> std::optional<int> {
    for (const Link& link : links) {
      if (link.a == photo || link.b == photo) return link.a + link.b - photo;
    }
    return {};
  };
  std::vector<LeftOut> left_out;
  for (int i = 0; i < count; ++i) {
    if (std::ranges::binary_search(members, i)) continue;
    std::string reason = "no overlap with another photo was found";
    if (const auto other = partner(i, kept)) {
      reason = fmt::format("it overlaps {}, but not the panorama", photos[*other].name());
    } else if (const auto misfit = partner(i, found)) {
      reason = fmt::format("it matches {}, but from too different a viewpoint to fit",
                           photos[*misfit].name());
    }
    left_out.push_back({i, photos[i].name(), reason});
  }
  return left_out;
}

}  // namespace

Group place(std::span<const Photo> photos, const std::vector<Link>& links,
            const StitchOptions& options) {
  std::vector<Link> kept = links;
  Group group = lay_out_main_group(photos, kept, options);
  group.left_out = list_left_out(photos, group.members, links, kept);
  return group;
}

}  // namespace tiepoint::stitching
