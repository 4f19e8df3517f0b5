#pragma once

#include <string>

#include "tilery/tensor.h"

namespace tilery {

/// Maps a .npy file; nothing is read until it is used. While the tensor lives the file may be
/// replaced or deleted, but not changed in place.
TILERY_API Tensor load(const std::string& path);

/// Writes a .npy file. It appears under its name only when whole.
TILERY_API void save(const std::string& path, const Tensor& x);

}  // namespace tilery
