#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/buffer.h"

namespace tilery::io {

/// The whole of a regular file, read-only. An empty file gives a null pointer.
runtime::BufferPtr map_file(const std::string& path);

/// Writes `parts` in order. A regular file is replaced in one step, so that a failure leaves it as
/// it was and its mappings keep the old contents. A pipe or a device is written to directly.
void write_file(const std::string& path, std::initializer_list<std::string_view> parts);

/// The file that saving to `path` replaces or creates: a symbolic link stays, and names it.
/// Nothing for a pipe or a device.
std::optional<std::filesystem::path> replaced_file(const std::string& path);

/// Whether saving to the second would replace what was saved to the first.
bool is_one_file(const std::string& first, const std::string& second);

/// How an error in saving to `path` begins.
std::string cannot_write(const std::string& path);

}  // namespace tilery::io
