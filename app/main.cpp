#include "command.h"
#include "tiepoint/io/photo.h"

namespace tiepoint::app {

// Each is defined in the file of its name, or in pairs_in_3d.cpp.
std::unique_ptr<Command> stitch_command();
std::unique_ptr<Command> locate_command();
std::unique_ptr<Command> homography_command();
std::unique_ptr<Command> pose_command();
std::unique_ptr<Command> fundamental_command();
std::unique_ptr<Command> match_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> fit_command();
std::unique_ptr<Command> register_command();
std::unique_ptr<Command> rigid_command();
std::unique_ptr<Command> absolute_pose_command();
std::unique_ptr<Command> trials_command();

}  // namespace tiepoint::app

int main(int argc, char** argv) {
  using namespace tiepoint::app;
  tiepoint::defer_photo_plugins();
  Commands commands;
  for (const auto make : {
           stitch_command,
           locate_command,
           homography_command,
           pose_command,
           fundamental_command,
           match_command,
           compare_command,
           fit_command,
           register_command,
           rigid_command,
           absolute_pose_command,
           trials_command,
       }) {
    commands.push_back(make());
  }
  return run_command_line(commands, argc, argv);
}
