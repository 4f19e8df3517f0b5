#pragma once

#include "kernels/order/portable/keys.h"
#include "kernels/order/portable/search.h"
#include "tilery/dtype.h"

namespace tilery::order {

/// For a complex dtype, that of its parts.
Encoding encoding_of(DType dtype, bool descending);

// As in `kernels::Library`.
void sort_on_cpu(const Rows& rows, int element_bytes);
void search_on_cpu(const Search& search, DType dtype);
void search_on_gpu(int gpu, const Search& search, DType dtype);

/// Longer rows take a GPU's radix sort.
inline constexpr long long max_network_entries = 4096;

/// Items of 4 or 8 bytes that move with the elements of such rows, in place of their positions.
struct Cargo {
  const void* input = nullptr;
  void* sorted = nullptr;
  int bytes = 0;
};

/// Keys differ only in their lowest `key_bits`.
void sort_on_gpu(int gpu, const Rows& rows, int element_bytes, int key_bits,
                 const Cargo& cargo = {});

}  // namespace tilery::order
