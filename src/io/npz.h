#pragma once

#include <optional>
#include <string>

#include "io/draft.h"
#include "runtime/buffer.h"
#include "tilery/io.h"

namespace tilery::io {

/// The arrays of a mapped ZIP archive: its members whose names end in ".npy".
Archive read_npz(const runtime::Buffer& file);

/// Without a name, there must be just one.
Tensor read_npz_member(const runtime::Buffer& file, const std::optional<std::string>& name);

[[nodiscard]] Draft write_npz(const std::string& path, const Archive& arrays, bool compressed);

}  // namespace tilery::io
