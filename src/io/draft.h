#pragma once

#include <string>

#include "exec/streaming/scope.h"
#include "runtime/file.h"

namespace tilery::io {

/// A .npy file that a team fills tile by tile, and that appears under its name only when whole.
/// The whole team must make each call.
class Draft {
 public:
  Draft(exec::Scope& scope, const std::string& path, DType dtype, const Shape& shape);

  /// Where the first element goes.
  const exec::Home& home() const { return home_; }

  void publish();

 private:
  void pour_into_pipe() const;

  exec::Scope& scope_;
  std::string path_;
  std::string header_;
  std::int64_t data_bytes_;
  /// Null for a pipe or a device, whose data waits in the scope's own memory or scratch.
  std::shared_ptr<runtime::File> file_;
  exec::Home home_;
};

}  // namespace tilery::io
