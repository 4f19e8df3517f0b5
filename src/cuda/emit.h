#pragma once

#include <string>

#include "cuda/geometry.h"
#include "cuda/gpu.h"
#include "ir/arguments.h"

namespace tilery::cuda {

struct Code {
  std::string source;
  ir::Arguments arguments;
  Integer blocks;
  /// Of dynamic shared memory.
  Integer shared_bytes;
  /// 32 only if no index, nor any sum on the way to one, can pass 2^31 - 1.
  int index_bits = 64;
};

Code emit(const Geometry& geometry);

}  // namespace tilery::cuda
