#pragma once

#include <string>

#include "tiepoint/stitch/stitch.h"

namespace tiepoint {

/// One HTML page that needs no other file: the panorama with its seams, the graph of the photos,
/// each pair's matches and errors, and the photos left out. Without a panorama, it says why.
std::string report_html(const Panorama& panorama);

}  // namespace tiepoint
