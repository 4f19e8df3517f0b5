#include "placement.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "signals.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

/// The output's disk has room for data of this size, and every rank sees it.
std::optional<std::string> scratch_folder(const Resources& resources,
                                          const std::optional<std::string>& output) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (const auto& chosen = resources.scratch_folder) {
    if (fs::is_directory(*chosen, ignored)) return chosen;
    throw FileError(fmt::format("--scratch: '{}' is not a folder", *chosen));
  }
  if (output && !fs::is_other(*output, ignored)) {
    return fs::weakly_canonical(fs::current_path() / *output).parent_path();
  }
  return resources.ranks ? std::optional(".") : std::nullopt;
}

}  // namespace

Placement::Placement(const Resources& resources, const std::optional<std::string>& output) {
  const auto& ranks = resources.ranks;
  const Device device = ranks ? ranks->spread(resources.device) : resources.device;
  if (!is_available(device)) throw DeviceError(describe(device));
  if (!resources.memory_limit && !ranks) {
    home_ = device;
    return;
  }
  StreamingOptions options{.memory_limit = resources.memory_limit,
                           .device = device,
                           .scratch_folder = scratch_folder(resources, output),
                           .team = ranks};
  if (isatty(STDERR_FILENO) != 0 && (!ranks || ranks->rank() == 0)) {
    options.progress = [this](double done) { bar_.show(done); };
  }
  unwind_on_signals();
  streaming_.emplace(std::move(options));
}

}  // namespace tilery::cli
