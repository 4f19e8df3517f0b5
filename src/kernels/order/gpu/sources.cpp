#include "kernels/order/gpu/sources.h"

#include <fmt/core.h>

#include <string_view>

#include "core/dtype.h"
#include "kernels/order/portable/gpu_work.h"

namespace tilery::order {
namespace {

std::string_view bits_name(int bytes) {
  if (bytes == 1) return "signed char";
  if (bytes == 2) return "short";
  return bytes == 4 ? "int" : "long long";
}

std::string_view unsigned_name(int bytes) {
  if (bytes < 4) return "unsigned char";
  return bytes == 4 ? "unsigned" : "unsigned long long";
}

/// The compiler leaves registers for `resident_blocks` on a multiprocessor.
std::string kernel_source(std::string_view header, int threads, int resident_blocks,
                          std::string_view parameter, const std::string& function) {
  return fmt::format(R"(#include "kernels/order/gpu/{}"
using namespace tilery::order;
extern "C" __global__ void __launch_bounds__({}, {}) kernel(const {} work) {{ {}(work); }}
)",
                     header, threads, resident_blocks, parameter, function);
}

}  // namespace

std::string network_source(int element_bytes, int threads) {
  return kernel_source("network.cuh", threads, 1024 / threads, "Rows",
                       fmt::format("sort_by_network<{}, {}>", bits_name(element_bytes), threads));
}

std::string count_digits_source(const RadixForm& form) {
  return kernel_source("radix.cuh", digit_count, 4, "RadixSort",
                       fmt::format("count_digits<{}, {}>", bits_name(form.element_bytes),
                                   unsigned_name(form.index_bytes)));
}

std::string move_by_digit_source(const RadixForm& form) {
  // With cargo, a third block's registers would spill.
  return kernel_source(
      "radix.cuh", RadixForm::threads, form.cargo_bytes > 0 ? 2 : 3, "RadixSort",
      fmt::format("move_by_digit<{}, {}, {}, {}, {}>", bits_name(form.element_bytes),
                  unsigned_name(form.cargo_bytes), unsigned_name(form.index_bytes),
                  RadixForm::threads, form.items()));
}

std::string search_source(DType dtype) {
  const std::string_view bits = bits_name(itemsize(real_dtype(dtype)));
  return kernel_source("search.cuh", search_threads, 4, "Search",
                       kind_of(dtype) == Kind::complex
                           ? fmt::format("search_each<ComplexBits<{}>>", bits)
                           : fmt::format("search_each<{}>", bits));
}

}  // namespace tilery::order
