#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "progress_bar.h"
#include "ranks.h"
#include "tilery/streaming.h"

namespace tilery::cli {

/// What a command may use.
struct Resources {
  Device device;
  std::optional<std::int64_t> memory_limit;
  std::optional<std::string> scratch_folder;
  /// Null for a process that runs alone.
  std::shared_ptr<Ranks> ranks;
};

/// While it exists, work streams if there is a memory limit or there are several ranks.
class Placement {
 public:
  Placement(const Resources& resources, const std::optional<std::string>& output);

  /// Where inputs and new tensors belong: streamed ones stay on the host.
  Device home() const { return home_; }

 private:
  Device home_;
  ProgressBar bar_;
  std::optional<Streaming> streaming_;
};

}  // namespace tilery::cli
