#pragma once

#include <array>
#include <cstddef>
#include <cstring>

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

inline void copy_element(std::byte* to, const std::byte* from, int bytes) {
  // A size that is known takes no call.
  bytes == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, bytes);
}

/// An element as it lies in memory, and back.
using ElementBytes = std::array<std::byte, sizeof(ElementBits)>;
ElementBytes to_memory(const ElementBits& bits, DType dtype);
ElementBits from_memory(const std::byte* element, DType dtype);

}  // namespace tilery::ops
