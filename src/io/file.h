#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/mapping.h"
#include "tilery/io.h"

namespace tilery::io {

/// The whole of a regular file, to be read inside `runtime::read_unchanged`.
runtime::BufferPtr map_file(const std::string& path);

inline std::string_view text_of(const runtime::Buffer& file) {
  return {reinterpret_cast<const char*>(file.data), static_cast<std::size_t>(file.bytes)};
}

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

FileFormat format_to_write(const std::string& path);

/// The file that saving to `path` replaces or creates: a symbolic link stays, and names it.
/// Nothing for a pipe or a device.
std::optional<std::filesystem::path> replaced_file(const std::string& path);

/// How an error in loading or saving `path` begins.
std::string cannot_read(const std::string& path);
std::string cannot_write(const std::string& path);

}  // namespace tilery::io
