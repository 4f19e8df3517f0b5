#pragma once

#include <cstdint>

#include "cpu/jit.h"
#include "kernels/order/portable/keys.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

namespace tilery::order {

/// The elements that are worth a task of their own.
inline constexpr std::int64_t task_elements = 1 << 14;

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Body& body) {
  body();
}
#endif

/// Calls a copy of `body` that is compiled for AVX2, if the processor has it.
template <class Body>
void vectorised(const Body& body) {
#ifdef __x86_64__
  if (cpu::host().vector_bytes >= 32) return run_with_avx2(body);
#endif
  body();
}

/// Calls `body(first, last)` for pieces of [0, total), on all threads unless a task calls this.
template <class Body>
void for_pieces(std::int64_t total, std::int64_t piece, const Body& body) {
  if (total <= piece) return body(0, total);
  runtime::parallel_for(kernel::tile_count(total, piece), [&](std::int64_t number) {
    const auto [first, size] = kernel::tile_at(total, piece, number);
    body(first, first + size);
  });
}

/// Returns whether the keys give back the very same elements.
template <class Bits, class Word>
bool make_keys(const Bits* elements, Word* keys, std::int64_t size, Encoding encoding) {
  Bits lost = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    const Bits key = encoding.key(elements[i]);
    lost |= encoding.element(key) ^ elements[i];
    keys[i] = key;
  }
  return lost == 0;
}

/// Calls `body` with a zero of the signed integer type that has so many bytes.
template <class Body>
void with_bits(int bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::int8_t{});
    case 2: return body(std::int16_t{});
    case 4: return body(std::int32_t{});
    default: return body(0LL);
  }
}

}  // namespace tilery::order
