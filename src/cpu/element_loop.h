#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "scalar/program.h"

namespace tilery::cpu {

/// One elementwise function over rows of any length, with no plan around it.
class ElementLoop {
 public:
  /// A row of an operand. One that is `repeated` has a single element.
  struct Row {
    const std::byte* first;
    std::uint64_t repeated;
  };

  struct Arguments {
    std::int64_t length;
    std::byte* result;
    Row operands[3];
  };

  /// All `arity` operands have as many parts. It compiles, or finds its code in a cache.
  ElementLoop(const scalar::Function& function, int arity);

  /// The result may be an operand's very row.
  void run(const Arguments& arguments) const {
    reinterpret_cast<void (*)(const Arguments*, void*, void*)>(const_cast<void*>(code_.get()))(
        &arguments, nullptr, nullptr);
  }

 private:
  std::shared_ptr<const void> code_;
};

}  // namespace tilery::cpu
