#include "ops/array/strided_copy.h"

#include <bit>
#include <cstring>

namespace tilery::ops {
namespace {

/// Strides count bytes.
struct Loop {
  std::int64_t extent;
  std::int64_t to;
  std::int64_t from;
};

template <int Bytes>
void copy_loops(std::span<const Loop> loops, std::byte* to, const std::byte* from) {
  const auto [extent, to_step, from_step] = loops[0];
  if (loops.size() > 1) {
    for (std::int64_t i = 0; i < extent; ++i) {
      copy_loops<Bytes>(loops.subspan(1), to + i * to_step, from + i * from_step);
    }
  } else if (to_step == Bytes && from_step == Bytes) {
    std::memcpy(to, from, extent * Bytes);
  } else {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < extent; ++i) {
      std::memcpy(to + i * to_step, from + i * from_step, Bytes);
    }
  }
}

}  // namespace

void copy_strided(Strided<std::byte> to, Strided<const std::byte> from, int item_bytes) {
  if (to.layout.size() == 1) return copy_element(to.first, from.first, item_bytes);
  std::array<Loop, max_rank> loops;
  std::size_t count = 0;
  for (int own = from.layout.rank() - to.layout.rank(); const auto& axis : to.layout.axes()) {
    const bool moves = own >= 0 && from.layout.axes()[own].extent != 1;
    Loop loop{axis.extent, axis.stride * item_bytes,
              moves ? from.layout.axes()[own].stride * item_bytes : 0};
    ++own;
    if (loop.extent == 1) continue;
    if (count > 0 && loops[count - 1].to == loop.to * loop.extent &&
        loops[count - 1].from == loop.from * loop.extent) {
      loop.extent *= loops[--count].extent;
    }
    loops[count++] = loop;
  }
  with_size(item_bytes,
            [&](auto size) { copy_loops<size>({loops.data(), count}, to.first, from.first); });
}

ElementBits from_memory(const std::byte* element, DType dtype) {
  ElementBits bits{};
  std::memcpy(bits.data(), element, itemsize(dtype));
  return dtype == complex64 ? ElementBits{bits[0] & UINT32_MAX, bits[0] >> 32U} : bits;
}

}  // namespace tilery::ops
