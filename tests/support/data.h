#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string_view>

namespace tilery::test {

/// A file of the reference data, which is no part of the project: it is under TILERY_DATA_DIR, or
/// else in ../shared/data beside the source tree. A test skips if this gives nothing.
inline std::optional<std::filesystem::path> shared_data(std::string_view name) {
  const char* chosen = std::getenv("TILERY_DATA_DIR");
  const auto source_tree = std::filesystem::path(__FILE__).parent_path() / ".." / "..";
  const auto folder = chosen != nullptr ? chosen : source_tree / ".." / "shared" / "data";
  const auto path = (folder / name).lexically_normal();
  if (!std::filesystem::exists(path)) return std::nullopt;
  return path;
}

}  // namespace tilery::test
