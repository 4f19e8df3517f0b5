#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "runtime/buffer.h"

namespace tilery::io {

/// The whole of a regular file, read-only. An empty file gives a null pointer.
runtime::BufferPtr map_file(const std::string& path);

/// Writes `parts` in order. A regular file is replaced in one step, so that a failure leaves it as
/// it was and its mappings keep the old contents. A pipe or a device is written to directly.
void write_file(const std::string& path, std::initializer_list<std::string_view> parts);

}  // namespace tilery::io
