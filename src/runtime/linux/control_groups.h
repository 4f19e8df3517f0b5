#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

// Linux's control groups, of versions 1 and 2. `root` stands for "/".
namespace tilery::runtime {

/// The folders of this process's group and of all visible groups above it, each of which may limit
/// what `controller`, such as "cpu", hands out.
std::vector<std::filesystem::path> control_groups(std::string_view controller,
                                                  const std::filesystem::path& root);

/// The number that a file starts with. Nothing if it is missing or says that there is no limit.
std::optional<std::int64_t> read_limit(const std::filesystem::path& file);

/// How many cores the tightest quota keeps busy, rounded up.
std::optional<std::int64_t> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace tilery::runtime
