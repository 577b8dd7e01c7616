#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <string>
#include <string_view>

namespace tiepoint::app {

/// One line on standard error that is redrawn in place, if that is a terminal.
class ProgressBar {
 public:
  ~ProgressBar() { clear(); }

  void show(std::string_view stage, double share) {
    constexpr int kWidth = 30;
    draw(fmt::format("{:<17}[{:<{}}] {:3.0f}%", stage,
                     std::string(static_cast<std::size_t>(share * kWidth), '#'), kWidth,
                     100 * share));
  }

  void clear() { draw(""); }

 private:
  void draw(const std::string& line) {
    if (!terminal_ || line == shown_) return;
    fmt::print(stderr, "\r{:<{}}\r{}", "", shown_.size(), line);
    shown_ = line;
  }

  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
};

}  // namespace tiepoint::app
