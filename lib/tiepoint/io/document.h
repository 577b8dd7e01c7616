#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tiepoint {

/// A named value in a YAML, JSON or XML document. Both names are `folded`.
struct Entry {
  /// The key of the entry that holds this one.
  std::string group;
  std::string key;
  /// Includes the items of lists at any depth, and the `data` of a matrix of OpenCV or ROS.
  std::string text = {};
};

/// The first entry is the nameless root. Bad syntax throws `std::invalid_argument` with the line.
/// cv::FileStorage is not used, as a damaged file can crash or hang it, and it refuses the YAML
/// that ROS and PyYAML write.
std::vector<Entry> parse_document(std::string_view text);

}  // namespace tiepoint
