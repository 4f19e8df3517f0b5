#pragma once

#include <filesystem>
#include <functional>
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

/// Lets `write` fill a file. A regular one is replaced in one step, so that a failure leaves it as
/// it was and its mappings keep the old contents. A pipe or a device is written to directly. All of
/// a streaming team must call, and the first writes.
void write_file(const std::string& path, const std::function<void(const runtime::File&)>& write);

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

FileFormat format_to_write(const std::string& path);

/// The file that saving to `path` replaces or creates: a symbolic link stays, and names it.
/// Nothing for a pipe or a device.
std::optional<std::filesystem::path> replaced_file(const std::string& path);

/// Whether saving to the second would replace what was saved to the first.
bool is_one_file(const std::string& first, const std::string& second);

/// How an error in loading or saving `path` begins.
std::string cannot_read(const std::string& path);
std::string cannot_write(const std::string& path);

}  // namespace tilery::io
