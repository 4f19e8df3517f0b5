#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "core/dtype.h"
#include "tilery/layout.h"

// Moving elements about in the host's memory, with no kernel.
namespace tilery::ops {

/// The layout's offset is not added: `first` is its first element.
template <class Byte>
struct Strided {
  Byte* first;
  const Layout& layout;
};

/// `from` broadcasts to `to`, once its extra axes of extent 1 are dropped. They do not overlap.
void copy_strided(Strided<std::byte> to, Strided<const std::byte> from, int item_bytes);

/// Calls `visit` with the size of an element as a constant, so that a copy of it takes no call.
inline void with_size(int bytes, const auto& visit) {
  switch (bytes) {
    case 1: return visit(std::integral_constant<int, 1>());
    case 2: return visit(std::integral_constant<int, 2>());
    case 4: return visit(std::integral_constant<int, 4>());
    case 8: return visit(std::integral_constant<int, 8>());
    default: return visit(std::integral_constant<int, 16>());
  }
}

inline void copy_element(std::byte* to, const std::byte* from, int bytes) {
  with_size(bytes, [&](auto size) { std::memcpy(to, from, size); });
}

/// An element as it lies in memory, and back.
using ElementBytes = std::array<std::byte, sizeof(ElementBits)>;
inline ElementBytes to_memory(ElementBits bits, DType dtype) {
  if (dtype == complex64) bits[0] |= bits[1] << 32U;
  return std::bit_cast<ElementBytes>(bits);
}
ElementBits from_memory(const std::byte* element, DType dtype);

}  // namespace tilery::ops
