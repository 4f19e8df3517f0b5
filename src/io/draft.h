#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "runtime/file.h"

// A regular file is replaced in one step, so that a failure leaves it as it was and its mappings
// keep the old contents. All of a streaming team must make each call.
namespace tilery::io {

/// A file that is not yet under its name, and goes if it is dropped.
struct Draft {
  /// Null for a pipe or a device, which is written to directly.
  std::shared_ptr<runtime::File> file{};
  std::filesystem::path target{};
};

/// The first of a team calls `write`.
[[nodiscard]] Draft write_draft(const std::string& path,
                                const std::function<void(const runtime::File&)>& write);

/// Gives whole drafts their names. All that is likely to fail comes before the first gets its own.
void publish(std::span<const Draft> drafts);
inline void publish(const Draft& draft) { publish({&draft, 1}); }

}  // namespace tilery::io
