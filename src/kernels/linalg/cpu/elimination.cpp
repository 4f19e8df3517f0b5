#include "kernels/linalg/cpu/elimination.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>

#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

#define TILERY_SOLVER inline
#define TILERY_SOLVER_LOOP
#define TILERY_SOLVER_RARE_LOOP

namespace tilery::linalg {
namespace {
namespace plain {

using std::fabs, std::frexp, std::ldexp, std::log, std::memcpy, std::sqrt;

constexpr bool in_registers = false;

// The standard ones are calls on the processors that this is compiled for.
template <std::floating_point T>
T fma(T a, T b, T c) {
  return a * b + c;
}
template <std::floating_point T>
T fmax(T a, T b) {
  return std::max(b, a);
}
template <std::floating_point T>
T fmin(T a, T b) {
  return std::min(b, a);
}

/// Borrowed memory need not be aligned.
template <class E>
E load_element(const E* place) {
  E x;
  memcpy(static_cast<void*>(&x), static_cast<const void*>(place), sizeof(x));
  return x;
}

// clang-format off
#include "kernels/linalg/portable/number.h"
#include "kernels/linalg/portable/equilibration.h"
#include "kernels/linalg/portable/elimination.h"
// clang-format on

using Items = kernel::Piece<std::int64_t>;
using Loop = void (*)(const Eliminations&, Items);

template <class E, Elimination Kind>
void run_items(const Eliminations& work, Items items) {
  const int n = static_cast<int>(work.n);
  for (auto item = items.offset; item < items.offset + items.size; ++item) {
    eliminate<E, Kind, max_tiny>(work, item, n);
  }
}

template <class E>
Loop loop_for(Elimination kind) {
  using enum Elimination;
  if (kind == solve) return run_items<E, solve>;
  if (kind == cholesky) return run_items<E, cholesky>;
  return kind == determinant ? run_items<E, determinant> : run_items<E, determinant_of_lu>;
}

Loop loop_for(Elimination kind, DType dtype) {
  if (dtype == float32) return loop_for<float>(kind);
  if (dtype == float64) return loop_for<double>(kind);
  return dtype == complex64 ? loop_for<Complex<float>>(kind) : loop_for<Complex<double>>(kind);
}

}  // namespace plain
}  // namespace

void eliminate_on_cpu(Elimination kind, DType dtype, Eliminations work) {
  constexpr long long columns_in_task = 512;
  work.group_size = std::clamp(work.columns, 1LL, columns_in_task);
  work.groups = std::max(kernel::tile_count(work.columns, work.group_size), 1LL);
  const std::int64_t items = work.count * work.groups;
  const std::int64_t in_task = columns_in_task / work.group_size;
  const plain::Loop loop = plain::loop_for(kind, dtype);
  runtime::parallel_for(kernel::tile_count(items, in_task), [&](std::int64_t task) {
    loop(work, kernel::tile_at(items, in_task, task));
  });
}

}  // namespace tilery::linalg

#undef TILERY_SOLVER
#undef TILERY_SOLVER_LOOP
#undef TILERY_SOLVER_RARE_LOOP
