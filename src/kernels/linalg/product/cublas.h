#pragma once

#include <functional>

#include "runtime/library.h"

// cuBLAS, which is loaded on first use. Its functions give 0 on success.
namespace tilery::linalg {

/// A function by its exported name. Only for `work` below, which may keep the address in a static
/// variable.
runtime::Library::Address find_in_cublas(const char* name);

/// Calls `work` with a handle on that GPU's stream, and its context current. Callers take turns.
void with_cublas(int gpu_index, const std::function<void(void* handle)>& work);

}  // namespace tilery::linalg
