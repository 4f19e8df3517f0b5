#pragma once

#include <string>

#include "cpu/geometry.h"
#include "ir/arguments.h"
#include "runtime/scratch.h"
#include "tile/tiling.h"

namespace tilery::cpu {

/// Does one tile. `scratch` is the calling thread's own.
using KernelFunction = void(const std::uint64_t* arguments, const tiles::Piece* tile,
                            std::byte* scratch);

struct Code {
  /// An LLVM module that defines a `KernelFunction`.
  std::string source;
  ir::Arguments arguments;
  Integer scratch_bytes{};
};

Code emit(const Geometry& geometry);

/// Calls the loaded `KernelFunction` at `function`.
inline void run_tile(const void* function, const ir::Arguments::Words& words,
                     const tiles::Piece* tile, std::int64_t scratch_bytes) {
  reinterpret_cast<KernelFunction*>(const_cast<void*>(function))(
      words.data(), tile, scratch_bytes > 0 ? runtime::thread_scratch(scratch_bytes) : nullptr);
}

}  // namespace tilery::cpu
