#include "tiepoint/stitch/stitch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>

#include "tiepoint/stitch/compose/collage.h"
#include "tiepoint/stitch/connect/graph.h"
#include "tiepoint/stitch/place/canvas.h"
#include "tiepoint/stitch/place/group.h"
#include "tiepoint/stitch/place/level.h"
#include "tiepoint/stitch/place/local_warp.h"

namespace tiepoint {
namespace {

using namespace stitching;

template <class T>
std::vector<T> pick(std::span<const T> all, const std::vector<int>& indices) {
  std::vector<T> picked;
  for (const int index : indices) picked.push_back(all[index]);
  return picked;
}

/// Names the doubtful links that the panorama hangs on.
std::vector<std::string> doubts(const std::vector<Placement>& photos,
                                const std::vector<Link>& links) {
  const std::vector<int> group = groups(static_cast<int>(photos.size()), links, &Link::sure);
  std::vector<std::string> warnings;
  for (const Link& link : links) {
    if (group[link.a] == group[link.b]) continue;
    warnings.push_back(fmt::format("{} and {} agree in only part of their overlap; check the join",
                                   photos[link.a].name, photos[link.b].name));
  }
  return warnings;
}

/// Sets the status and the reason; returns whether to go on.
bool judge(Panorama& panorama, std::size_t given, bool strict) {
  if (panorama.left_out.size() == given) {
    panorama.reason =
        "no two photos could be joined. Neighbours must share a fifth or more of their view, with "
        "some detail in it, and be taken from one spot or show a flat subject";
  } else if (strict && !panorama.left_out.empty()) {
    panorama.reason = fmt::format("{} of the {} photos would be left out, which strict forbids",
                                  panorama.left_out.size(), given);
  } else {
    panorama.status = Status::ok;
  }
  return panorama.ok();
}

/// Adds the local warp to the photos, and says how well each link is met before and after.
std::vector<Overlap> refine(std::vector<Placement>& photos, const std::vector<Link>& links,
                            const StitchOptions& options) {
  std::vector<Overlap> overlaps;
  for (const Link& link : links) {
    overlaps.push_back({link.a, link.b, link.matches, link_error(link, photos)});
  }
  if (options.local_warp) absorb_parallax(photos, links, options.threads);
  for (std::size_t k = 0; k < links.size(); ++k) overlaps[k].error = link_error(links[k], photos);
  return overlaps;
}

/// Everything after the alignment. `sources` are those of the placed photos.
void compose(Panorama& panorama, std::vector<Source> sources, const StitchOptions& options,
             const Progress& progress) {
  Alignment& alignment = panorama.alignment;
  alignment.output = scaled(alignment.canvas, options.scale);
  if (options.on_size && !options.crop) options.on_size(alignment.output.size);
  Collage collage = arrange(sources, alignment.photos, alignment.output, options.threads);
  sources.clear();
  if (options.even_exposure) even_exposure(collage, options.threads);
  find_seams(collage, progress);
  blend(collage, options.threads);

  Canvas& output = alignment.output;
  panorama.window = options.crop ? largest_covered(collage, options.threads)
                                 : cv::Rect(0, 0, output.size.width, output.size.height);
  output.wraps = output.wraps && panorama.window.width == output.size.width;
  output.origin -= Eigen::Vector2d(panorama.window.x, panorama.window.y);
  output.size = {panorama.window.width, panorama.window.height};
  panorama.collage = std::make_shared<const Collage>(std::move(collage));
  panorama.threads = options.threads;
}

/// Decodes the placed photos in their own common format, unless they are in it already: a photo
/// that was left out has no say in it.
std::vector<Source> placed_sources(Panorama& panorama, std::span<const Photo> photos,
                                   std::vector<Source> decoded, const StitchOptions& options,
                                   const Progress& progress) {
  std::vector<int> members;
  for (const Placement& photo : panorama.alignment.photos) members.push_back(photo.index);
  const std::vector<Photo> placed = pick(photos, members);
  const PixelFormat used = std::exchange(panorama.format, common_format(placed));
  panorama.first_photo = placed[0];
  if (!decoded.empty() && used.cv_type() == panorama.format.cv_type() &&
      used.profile == panorama.format.profile) {
    for (Source& source : decoded) source.grey = {};
    return pick<Source>(decoded, members);
  }
  decoded.clear();
  return decode(placed, panorama.format, options, progress);
}

void check(std::span<const Photo> photos, const StitchOptions& options) {
  options.validate();
  if (photos.size() < 2 || photos.size() > kMostStitchedPhotos) {
    throw std::invalid_argument(
        fmt::format("a panorama needs from 2 to {} photos, but {} given", kMostStitchedPhotos,
                    photos.size() == 1 ? "1 was" : fmt::format("{} were", photos.size())));
  }
}

/// For each photo that an alignment was made from, the one of `photos` that takes its place.
std::vector<int> pair_up(std::span<const Photo> photos, const Alignment& alignment) {
  const std::size_t count = alignment.photos.size() + alignment.unplaced.size();
  if (photos.size() != count) {
    throw std::invalid_argument(
        fmt::format("the alignment was made from {} photos, but {} were given; give as many, in "
                    "the same order",
                    count, photos.size()));
  }
  std::vector<int> in_order(count);
  std::iota(in_order.begin(), in_order.end(), 0);
  std::map<Path, int> by_name;
  for (const int i : in_order) by_name[Path(photos[i].name()).filename()] = i;
  if (by_name.size() < count) return in_order;
  std::vector<int> paired(count);
  for (const Placement& photo : alignment.photos) {
    const auto entry = by_name.extract(Path(photo.name).filename());
    if (!entry) return in_order;
    paired[photo.index] = entry.mapped();
  }
  return paired;
}

}  // namespace

Panorama stitch(std::span<const Photo> photos, const StitchOptions& given,
                const Progress& progress) {
  check(photos, given);
  StitchOptions options = given;
  if (options.projection == Projection::cylinder || options.projection == Projection::sphere) {
    options.motion = CameraMotion::turning;
  }
  Panorama panorama;
  panorama.format = common_format(photos);
  std::vector<Source> sources = decode(photos, panorama.format, options, progress);
  const std::vector<Link> links = connect(sources, options, progress);
  if (progress) progress("aligning", 0);
  Group group = place(photos, links, options);
  panorama.left_out = std::move(group.left_out);
  if (!judge(panorama, photos.size(), options.strict)) return panorama;

  Alignment& alignment = panorama.alignment;
  alignment.motion = group.layout.motion;
  alignment.photos = std::move(group.layout.photos);
  for (std::size_t k = 0; k < group.members.size(); ++k) {
    alignment.photos[k].index = group.members[k];
    alignment.photos[k].name = photos[group.members[k]].name();
  }
  for (const LeftOut& photo : panorama.left_out) alignment.unplaced.push_back(photo.name);
  panorama.warnings = doubts(alignment.photos, group.links);
  level(alignment.photos, alignment.motion);
  panorama.overlaps = refine(alignment.photos, group.links, options);
  alignment.canvas = choose_canvas(alignment.photos, alignment.motion, options.projection);
  compose(panorama, placed_sources(panorama, photos, std::move(sources), options, progress),
          options, progress);
  return panorama;
}

Panorama stitch(std::span<const Photo> photos, const Alignment& saved, const StitchOptions& options,
                const Progress& progress) {
  check(photos, options);
  const std::vector<int> paired = pair_up(photos, saved);
  Panorama panorama;
  Alignment& alignment = panorama.alignment = saved;
  for (Placement& placement : alignment.photos) {
    placement.index = paired.at(placement.index);
    const Photo& photo = photos[placement.index];
    if (photo.size() != placement.size) {
      throw std::invalid_argument(fmt::format(
          "{} is {} x {}, but takes the place of {}, which was {} x {}; give photos of the same "
          "sizes in the same order",
          photo.name(), photo.size().width, photo.size().height, placement.name,
          placement.size.width, placement.size.height));
    }
    placement.name = photo.name();
    if (!options.local_warp) placement.mesh = {};
  }
  alignment.unplaced.clear();
  for (int i = 0; i < std::ssize(photos); ++i) {
    if (std::ranges::count(alignment.photos, i, &Placement::index) > 0) continue;
    panorama.left_out.push_back({i, photos[i].name(), "the alignment has no place for it"});
    alignment.unplaced.push_back(photos[i].name());
  }
  if (!judge(panorama, photos.size(), options.strict)) return panorama;
  if (options.projection != Projection::automatic &&
      options.projection != saved.canvas.projection) {
    alignment.canvas = choose_canvas(alignment.photos, alignment.motion, options.projection);
  }
  compose(panorama, placed_sources(panorama, photos, {}, options, progress), options, progress);
  return panorama;
}

}  // namespace tiepoint
