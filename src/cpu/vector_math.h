#pragma once

#include <string>
#include <vector>

#include "scalar/primitive.h"

namespace tilery::cpu {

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
