#pragma once

namespace tilery::cli {

/// One line on stderr, which is erased when the work is done or the bar goes.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// `done` runs from 0 to 1, and may start again.
  void show(double done);

 private:
  static constexpr int hidden = -1;

  void erase();

  int percent_ = hidden;
};

}  // namespace tilery::cli
