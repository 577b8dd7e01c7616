#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "command.h"
#include "tiepoint/features/two_view.h"
#include "tiepoint/io/photo_output.h"
#include "tiepoint/io/table.h"

namespace tiepoint::app {

/// A command that takes two photos, or a table of their matches.
class PairCommand : public Command {
 protected:
  /// The arguments for the input, around the command's own.
  Arguments pair_arguments(const Arguments& own);
  Settings pair_settings();
  Argument draw_argument();

  /// Checks the call, and that the picture and `outputs` can be written without harm to any input.
  /// Then opens the photos or reads the table.
  void open(std::vector<Path> outputs = {}, std::vector<Path> more_inputs = {});

  /// Fits by `from_photos()`, or by `from_table()` to `table_`.
  template <class FromPhotos, class FromTable>
  auto estimate(const FromPhotos& from_photos, const FromTable& from_table) const {
    return table_ ? decltype(from_photos()){from_table(), *table_} : from_photos();
  }

  /// The report that every estimate gets. Draws the matches, if that was asked for.
  Report conclude(const Evidence& evidence, const Matches& matches) const;

  /// Throws, naming `flag`, if there are no photos.
  void require_photos(std::string_view flag) const;

  /// Two, or none.
  std::vector<Photo> photos_;
  /// With --matches.
  std::optional<Matches> table_;
  PairOptions pair_;
  RansacOptions ransac_;
  TableOptions table_options_;

 private:
  Path paths_[2];
  Path masks_[2];
  Path table_path_;
  std::string size_;
  Path picture_;
};

}  // namespace tiepoint::app
