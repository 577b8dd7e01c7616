// Any text must be refused, or give an alignment that is saved unchanged and can be stitched.
#include "tiepoint/stitch/alignment_file.h"

#include <cstdlib>
#include <stdexcept>

#include "tiepoint/stitch/stitch.h"

namespace tiepoint {
namespace {

bool is_small(Size size) { return 1.0 * size.width * size.height < 1e5; }

void run(std::string_view text) {
  const Alignment alignment = alignment_from_json(text);
  const std::string saved = alignment_to_json(alignment);
  if (alignment_to_json(alignment_from_json(saved)) != saved) std::abort();
  alignment.to_photo(0, alignment.to_panorama(0, {3, 4}).value_or(Eigen::Vector2d::Zero()));

  if (!is_small(alignment.canvas.size)) return;
  std::vector<Photo> photos;
  for (const Placement& photo : alignment.photos) {
    if (!is_small(photo.size)) return;
    const cv::Mat pixels(photo.size.height, photo.size.width, CV_8U, 90.0 + photo.index);
    photos.push_back(Photo::from_pixels(pixels, photo.name));
  }
  const Panorama panorama = stitch(photos, alignment, {.crop = text.size() % 2 == 1, .threads = 1});
  if (panorama.ok()) panorama.image();
}

}  // namespace
}  // namespace tiepoint

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tiepoint::run({reinterpret_cast<const char*>(data), size});
  } catch (const std::invalid_argument&) {
  }
  return 0;
}
