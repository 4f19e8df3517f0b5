#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "core/checked.h"
#include "core/dtype.h"
#include "cpu/jit.h"
#include "kernels/linalg/product/gemm.h"
#include "runtime/buffer.h"
#include "runtime/counters.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

constexpr std::int64_t max_small_extent = 16;
/// Fewer products do not repay a compile.
constexpr std::int64_t min_small_batch = 64;
constexpr std::int64_t small_task_cost = 1 << 18;
/// A larger result bypasses the caches.
constexpr std::int64_t min_streamed_product_bytes = 16 << 20;

/// Multiplies `count` pairs, which lie so many elements apart. `count` is positive.
using SmallProduct = void(const void* a, const void* b, void* c, std::int64_t count,
                          std::int64_t a_step, std::int64_t b_step, std::int64_t c_step);

/// The alignment of the rows of `c` if they are to be streamed, which takes whole vectors in order.
std::optional<std::int64_t> streamed_alignment(const Gemm& g) {
  const auto row_bytes = g.columns.extent * itemsize(g.dtype);
  const auto matrix = g.rows.extent * g.columns.extent;
  const bool is_dense =
      g.batches.size() == 1 && g.batches[0].c == matrix && g.rows.c == g.columns.extent;
  if (!is_dense || row_bytes % 16 != 0 ||
      g.batch_count() * matrix * itemsize(g.dtype) < min_streamed_product_bytes) {
    return std::nullopt;
  }
  return std::gcd(row_bytes, runtime::buffer_alignment);
}

/// Writes a `SmallProduct` in LLVM IR. A row of `c` is one vector: the rows of `b`, each times an
/// element of `a`, added in order.
class SmallProductWriter {
 public:
  explicit SmallProductWriter(const Gemm& gemm)
      : g_(gemm),
        lanes_(gemm.columns.extent),
        real_(gemm.dtype == float32 ? "float" : "double"),
        vector_(fmt::format("<{} x {}>", lanes_, real_)),
        fma_(fmt::format("@llvm.fma.v{}f{}", lanes_, 8 * itemsize(gemm.dtype))) {}

  std::string finish() && {
    body_ = "next_matrix:\n  %number = phi i64 [0, %entry], [%numbers_done, %matrix_done]\n";
    const std::string a = step("%a", "%number", "%a_step");
    const std::string b = step("%b", "%number", "%b_step");
    const std::string c = step("%c", "%number", "%c_step");
    std::vector<std::string> b_rows;
    for (std::int64_t k = 0; k < g_.summed.extent; ++k) b_rows.push_back(load_row(b, k));

    body_ += "  br label %next_row\nnext_row:\n";
    body_ += "  %row = phi i64 [0, %next_matrix], [%rows_done, %next_row]\n";
    const std::string a_row = step(a, "%row", std::to_string(g_.rows.a));
    std::string sum = "zeroinitializer";
    for (std::int64_t i = 0; i < std::ssize(b_rows); ++i) {
      const std::string factor =
          value(fmt::format("shufflevector {0} {1}, {0} poison, <{2} x i32> zeroinitializer",
                            vector_, insert("poison", a_row, i * g_.summed.a, 0), lanes_));
      sum = value(fmt::format("call {0} {1}({0} {2}, {0} {3}, {0} {4})", vector_, fma_, factor,
                              b_rows[i], sum));
    }
    const std::string c_row = step(c, "%row", std::to_string(g_.rows.c));
    const auto streamed = streamed_alignment(g_);
    return fmt::format(R"(declare {0} {1}({0}, {0}, {0})
define void @kernel(ptr %a, ptr %b, ptr %c, i64 %count, i64 %a_step, i64 %b_step, i64 %c_step) nounwind {{
entry:
  br label %next_matrix
{2}  store {0} {3}, ptr {4}, align {6}
  %rows_done = add i64 %row, 1
  %has_rows = icmp slt i64 %rows_done, {5}
  br i1 %has_rows, label %next_row, label %matrix_done
matrix_done:
  %numbers_done = add i64 %number, 1
  %has_matrices = icmp slt i64 %numbers_done, %count
  br i1 %has_matrices, label %next_matrix, label %done
done:
{7}  ret void
}}
!0 = !{{i32 1}}
)",
                       vector_, fma_, body_, sum, c_row, g_.rows.extent,
                       streamed ? fmt::format("{}, !nontemporal !0", *streamed) : "1",
                       streamed ? "  fence seq_cst\n" : "");
  }

 private:
  std::string value(const std::string& instruction) {
    std::string name = fmt::format("%v{}", values_++);
    body_ += fmt::format("  {} = {}\n", name, instruction);
    return name;
  }

  std::string place(const std::string& pointer, const std::string& element) {
    return value(fmt::format("getelementptr {}, ptr {}, i64 {}", real_, pointer, element));
  }

  std::string step(const std::string& pointer, const char* steps, const std::string& stride) {
    return place(pointer, value(fmt::format("mul i64 {}, {}", steps, stride)));
  }

  std::string load(const std::string& type, const std::string& pointer, std::int64_t element) {
    return value(
        fmt::format("load {}, ptr {}, align 1", type, place(pointer, std::to_string(element))));
  }

  std::string insert(const std::string& into, const std::string& pointer, std::int64_t element,
                     std::int64_t lane) {
    return value(fmt::format("insertelement {} {}, {} {}, i64 {}", vector_, into, real_,
                             load(real_, pointer, element), lane));
  }

  std::string load_row(const std::string& b, std::int64_t k) {
    if (g_.columns.b == 1) return load(vector_, b, k * g_.summed.b);
    std::string row = "poison";
    for (std::int64_t lane = 0; lane < lanes_; ++lane)
      row = insert(row, b, k * g_.summed.b + lane * g_.columns.b, lane);
    return row;
  }

  const Gemm& g_;
  std::int64_t lanes_;
  std::string real_;
  std::string vector_;
  std::string fma_;
  std::string body_;
  int values_ = 0;
};

}  // namespace

bool is_small_batch(const Gemm& gemm) {
  return kind_of(gemm.dtype) == Kind::real && gemm.starts_buffer &&
         gemm.whole_count >= min_small_batch &&
         std::max({gemm.rows.extent, gemm.columns.extent, gemm.summed.extent}) <= max_small_extent;
}

void multiply_small_batch(Gemm gemm) {
  const auto code = cpu::load_kernel(SmallProductWriter(gemm).finish());
  auto* const multiply = reinterpret_cast<SmallProduct*>(const_cast<void*>(code.get()));
  const ProductLoop inner = gemm.take_longest_batch();
  const auto per_task = ceil_div(small_task_cost, gemm.cost());
  const auto tasks = kernel::tile_count(inner.extent, per_task);
  ++runtime::counters().launches;
  runtime::parallel_for(gemm.batch_count() * tasks, [&](std::int64_t number) {
    const auto [first, size] = kernel::tile_at(inner.extent, per_task, number % tasks);
    Gemm part = gemm.single(number / tasks);
    part.advance(inner, first);
    multiply(part.a, part.b, part.c, size, inner.a, inner.b, inner.c);
  });
}

}  // namespace tilery::linalg
