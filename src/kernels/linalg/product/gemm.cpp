#include "kernels/linalg/product/gemm.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "core/checked.h"

namespace tilery::linalg {
namespace {

std::optional<BlasLayout> blas_layout(ProductLoop down, ProductLoop across,
                                      std::int64_t ProductLoop::* stride) {
  for (const bool is_transposed : {false, true}) {
    const auto pitch = down.extent == 1 ? across.extent : down.*stride;
    if ((across.extent == 1 || across.*stride == 1) && pitch >= across.extent && pitch <= INT_MAX) {
      return BlasLayout{is_transposed, static_cast<int>(pitch)};
    }
    std::swap(down, across);
  }
  return std::nullopt;
}

}  // namespace

std::optional<BlasLayout> Gemm::a_layout() const {
  return blas_layout(rows, summed, &ProductLoop::a);
}

std::optional<BlasLayout> Gemm::b_layout() const {
  return blas_layout(summed, columns, &ProductLoop::b);
}

std::optional<BlasLayout> Gemm::c_layout() const {
  return blas_layout(rows, columns, &ProductLoop::c);
}

std::int64_t Gemm::batch_count() const {
  std::int64_t count = 1;
  for (const ProductLoop& loop : batches) count *= loop.extent;
  return count;
}

std::int64_t Gemm::cost() const {
  return saturating_mul(rows.extent * columns.extent, summed.extent);
}

Gemm Gemm::transposed() const {
  Gemm other{dtype, b, a, c, columns, rows, summed, batches, whole_count, starts_buffer};
  for (ProductLoop* loop : {&other.rows, &other.columns, &other.summed})
    std::swap(loop->a, loop->b);
  for (ProductLoop& loop : other.batches) std::swap(loop.a, loop.b);
  return other;
}

Gemm Gemm::single(std::int64_t number) const {
  Gemm one{dtype, a, b, c, rows, columns, summed};
  for (auto loop = batches.rbegin(); loop != batches.rend(); ++loop) {
    one.advance(*loop, number % loop->extent);
    number /= loop->extent;
  }
  return one;
}

void Gemm::advance(const ProductLoop& loop, std::int64_t steps) {
  const auto bytes = steps * itemsize(dtype);
  a += loop.a * bytes;
  b += loop.b * bytes;
  c += loop.c * bytes;
}

ProductLoop Gemm::take_longest_batch() {
  if (batches.empty()) return {};
  const auto longest = std::ranges::max_element(batches, {}, &ProductLoop::extent);
  const ProductLoop taken = *longest;
  batches.erase(longest);
  return taken;
}

}  // namespace tilery::linalg
