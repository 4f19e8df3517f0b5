#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "kernels/order/portable/keys.h"
#include "kernels/order/portable/search.h"
#include "tilery/dtype.h"

namespace tilery::order {

/// For a complex dtype, that of its parts.
Encoding encoding_of(DType dtype, bool descending);

/// Gives memory of the device that lasts until the queued work is done.
using Allocate = std::function<std::byte*(std::int64_t bytes)>;

// Both are stable, and take elements of 1, 2, 4 or 8 bytes.
void sort_on_cpu(const Rows& rows, int element_bytes);
void sort_on_gpu(int gpu, const Rows& rows, int element_bytes, const Allocate& allocate);

void search_on_cpu(const Search& search, DType dtype, const Allocate& allocate);
void search_on_gpu(int gpu, const Search& search, DType dtype);

}  // namespace tilery::order
