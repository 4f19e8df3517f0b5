#pragma once

#include "kernels/order/portable/keys.h"
#include "kernels/order/portable/search.h"
#include "tilery/dtype.h"

namespace tilery::order {

/// For a complex dtype, that of its parts.
Encoding encoding_of(DType dtype, bool descending);

// As in `kernels::Library`.
void sort_on_cpu(const Rows& rows, int element_bytes);
void sort_on_gpu(int gpu, const Rows& rows, int element_bytes);
void search_on_cpu(const Search& search, DType dtype);
void search_on_gpu(int gpu, const Search& search, DType dtype);

}  // namespace tilery::order
