#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scalar/primitive.h"

namespace tilery::cpu {

/// A module that ends in this has its instructions in a good order, which LLVM then leaves alone.
inline constexpr std::string_view keep_order = "; keep the order\n";

/// Of a cache.
inline constexpr int line_bytes = 64;

/// What generated code may assume of this processor.
struct Host {
  std::string name;  ///< LLVM's, such as "znver3"
  std::string_view instruction_set;
  int vector_bytes = 16;  ///< 64 with AVX-512 (F, BW, DQ and VL), 32 with AVX2 and FMA
};

/// Does not start the compiler.
const Host& host();

/// The address of the function `kernel` of an LLVM IR module, which is compiled for this processor
/// or taken from the caches. The code stays loaded while the pointer is held. The module names no
/// target. It may call the functions that `vector_math_symbol` names.
std::shared_ptr<const void> load_kernel(const std::string& module_text);

/// The function that computes a library-call primitive on vectors of `host().vector_bytes`.
/// What it gives for one lane does not depend on the others.
std::string vector_math_symbol(scalar::Primitive primitive, scalar::Type type);

struct RuntimeSymbol {
  std::string name;
  void* address = nullptr;
};

/// All that generated code may call, what LLVM itself lowers to calls included.
std::vector<RuntimeSymbol> runtime_symbols();

}  // namespace tilery::cpu
