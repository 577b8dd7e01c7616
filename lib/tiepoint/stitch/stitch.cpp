#include "tiepoint/stitch/stitch.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "tiepoint/core/require.h"
#include "tiepoint/stitch/compose/collage.h"
#include "tiepoint/stitch/place/canvas.h"
#include "tiepoint/stitch/place/place.h"

namespace tiepoint {
namespace {

using namespace stitching;

LinkGraph connect(std::vector<matching::View> views, std::span<const Photo> photos,
                  const StitchOptions& options, const Progress& progress) {
  const PairOptions pairs = {.features = options.matching, .threads = options.threads};
  LinkGraph graph = matching::connect(views, overlap_verifier(photos, options), pairs,
                                      matching::Effort::closer, progress);
  if (progress) progress("aligning", 0);
  return graph;
}

/// Why there is to be no panorama; empty if there is to be one.
std::string refusal(std::size_t left_out, std::size_t given, bool strict) {
  if (left_out == given) {
    return "no two photos could be joined. Neighbours must share a fifth or more of their view, "
           "with some detail in it, and be taken from one spot or show a flat subject";
  }
  if (!strict || left_out == 0) return {};
  return fmt::format("{} of the {} photos would be left out, which strict forbids", left_out,
                     given);
}

Alignment alignment_of(const Layout& layout, const std::vector<LeftOut>& left_out,
                       const Canvas& canvas, double scale) {
  std::vector<std::string> unplaced;
  for (const LeftOut& photo : left_out) unplaced.push_back(photo.name);
  return {layout.motion, layout.photos, unplaced, canvas, scaled(canvas, scale)};
}

/// Levels the group, absorbs its parallax, and chooses a canvas for it.
PanoramaGeometry frame(const Group& group, const StitchOptions& options) {
  const CameraMotion motion = group.layout.motion;
  const std::vector<Placement> rigid = level(group.layout.photos, motion);
  const std::vector<Placement> photos =
      options.local_warp ? absorb_parallax(rigid, group.graph.edges, options.threads) : rigid;
  const Canvas canvas = choose_canvas(photos, motion, options.projection);

  const std::vector<int> sure_group = group.graph.groups(&Link::sure);
  std::vector<std::string> warnings;
  std::vector<Overlap> overlaps;
  for (const Link& link : group.graph.edges) {
    const Placement& a = photos[link.a];
    const Placement& b = photos[link.b];
    overlaps.push_back({link.a, link.b, positions(link.matches, a.size, b.size),
                        link_error(link, rigid), link_error(link, photos)});
    if (sure_group[link.a] == sure_group[link.b]) continue;
    warnings.push_back(fmt::format("{} and {} agree in only part of their overlap; check the join",
                                   a.name, b.name));
  }
  const Alignment alignment = alignment_of({motion, photos}, group.left_out, canvas, options.scale);
  return {Status::ok, {}, group.left_out, warnings, alignment, overlaps};
}

/// Settles exposure, seams, blending and the crop. `decoded` holds all of `photos`, or none.
Panorama compose(PanoramaGeometry geometry, std::span<const Photo> photos, Decoded decoded,
                 const StitchOptions& options, const Progress& progress) {
  const Canvas canvas = geometry.alignment.output;
  if (options.on_size && !options.crop) options.on_size(canvas.size);
  std::vector<int> members;
  for (const Placement& photo : geometry.alignment.photos) members.push_back(photo.index);
  // A photo that was left out has no say in the format.
  const std::vector<Photo> placed = pick(photos, members);
  const PixelFormat format = common_format(placed);
  const bool usable = !decoded.sources.empty() && decoded.format.cv_type() == format.cv_type() &&
                      decoded.format.profile == format.profile;
  std::vector<Source> sources = usable ? pick(decoded.sources, members) : std::vector<Source>();
  decoded = {};
  if (!usable) sources = decode(placed, options, progress).sources;

  Collage collage = arrange(std::move(sources), geometry.alignment.photos, canvas, options.threads);
  if (options.even_exposure) collage = even_exposure(std::move(collage), options.threads);
  const cv::Mat1s owner = find_seams(collage, progress);
  const Composite composite = blend(std::move(collage), owner, options.threads);
  const cv::Rect window = options.crop ? largest_covered(composite, options.threads)
                                       : cv::Rect(0, 0, canvas.size.width, canvas.size.height);
  geometry.alignment.output = cropped(canvas, window);
  const Panorama::Drawing drawing = {composite, window, format, placed[0], options.threads};
  return Panorama(std::move(geometry), std::make_shared<Panorama::Drawing>(drawing));
}

void check(std::span<const Photo> photos, const StitchOptions& options) {
  options.validate();
  detail::require(photos.size() >= 2 && photos.size() <= kMostStitchedPhotos,
                  "a panorama needs from 2 to {} photos, but {} {} given", kMostStitchedPhotos,
                  photos.size(), photos.size() == 1 ? "was" : "were");
  for (const Photo& photo : options.camera ? photos : photos.first(0)) {
    options.camera->at_size(photo.size());  // Throws for another shape, before any work is done.
    detail::require(
        options.camera->size || photo.size() == photos[0].size(),
        "{} and {} differ in size; give a calibration file that states its picture size",
        photos[0].name(), photo.name());
  }
}

/// For each photo that an alignment was made from, the one of `photos` that takes its place.
std::vector<int> pair_up(std::span<const Photo> photos, const Alignment& alignment) {
  const std::size_t count = alignment.photos.size() + alignment.unplaced.size();
  detail::require(
      photos.size() == count,
      "the alignment was made from {} photos, but {} were given; give as many, in the same order",
      count, photos.size());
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

/// The saved placements, given to `photos`.
Layout reassign(std::span<const Photo> photos, const Alignment& saved, bool local_warp) {
  const std::vector<int> paired = pair_up(photos, saved);
  Layout layout{saved.motion, saved.photos};
  for (Placement& placement : layout.photos) {
    placement.index = paired.at(placement.index);
    const Photo& photo = photos[placement.index];
    detail::require(
        photo.size() == placement.size,
        "{} is {} x {}, but takes the place of {}, which was {} x {}; give photos of the same "
        "sizes in the same order",
        photo.name(), photo.size().width, photo.size().height, placement.name, placement.size.width,
        placement.size.height);
    placement.name = photo.name();
    if (!local_warp) placement.mesh = {};
  }
  return layout;
}

}  // namespace

Panorama stitch(std::span<const Photo> photos, const StitchOptions& options,
                const Progress& progress) {
  check(photos, options);
  Decoded decoded = decode(photos, options, progress);
  const LinkGraph graph = connect(std::move(decoded.views), photos, options, progress);
  const Group group = place(photos, graph, options);
  const std::string reason = refusal(group.left_out.size(), photos.size(), options.strict);
  if (!reason.empty()) return Panorama({Status::no_consensus, reason, group.left_out});
  const PanoramaGeometry geometry = frame(group, options);
  return compose(geometry, photos, std::move(decoded), options, progress);
}

Panorama stitch(std::span<const Photo> photos, const Alignment& saved, const StitchOptions& options,
                const Progress& progress) {
  check(photos, options);
  detail::require(!options.camera,
                  "an alignment has its own cameras; give it or a camera, not both");
  const Layout layout = reassign(photos, saved, options.local_warp);
  std::vector<LeftOut> left_out;
  for (int i = 0; i < std::ssize(photos); ++i) {
    if (std::ranges::count(layout.photos, i, &Placement::index) > 0) continue;
    left_out.push_back({i, photos[i].name(), "the alignment has no place for it"});
  }
  const std::string reason = refusal(left_out.size(), photos.size(), options.strict);
  if (!reason.empty()) return Panorama({Status::no_consensus, reason, left_out});
  const bool same =
      options.projection == Projection::automatic || options.projection == saved.canvas.projection;
  const Canvas canvas =
      same ? saved.canvas : choose_canvas(layout.photos, layout.motion, options.projection);
  const Alignment alignment = alignment_of(layout, left_out, canvas, options.scale);
  return compose({Status::ok, {}, left_out, {}, alignment}, photos, {}, options, progress);
}

}  // namespace tiepoint
