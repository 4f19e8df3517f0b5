#include "progress_bar.h"

#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <utility>

namespace tilery::cli {
namespace {

constexpr int width = 30;

}  // namespace

// fputs, since fmt::print would throw once the terminal has gone.
void ProgressBar::show(double done) {
  if (done >= 1) return erase();
  const int percent = static_cast<int>(100 * done);
  if (std::exchange(percent_, percent) == percent) return;
  const std::string filled(percent * width / 100, '#');
  std::fputs(fmt::format("\r[{:.<{}}] {:2}%", filled, width, percent).c_str(), stderr);
}

void ProgressBar::erase() {
  if (std::exchange(percent_, hidden) != hidden) std::fputs("\r\x1b[K", stderr);
}

}  // namespace tilery::cli
