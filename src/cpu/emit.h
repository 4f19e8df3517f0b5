#pragma once

#include <string>

#include "cpu/geometry.h"
#include "ir/arguments.h"

namespace tilery::cpu {

/// Does one tile. `scratch` is the calling thread's own.
using KernelFunction = void(const std::uint64_t* arguments, const tiles::Piece* tile,
                            std::byte* scratch);

struct Code {
  /// An LLVM module that defines a `KernelFunction`.
  std::string source;
  ir::Arguments arguments;
  std::int64_t scratch_bytes = 0;
};

Code emit(const Geometry& geometry);

}  // namespace tilery::cpu
