#include "kernels/linalg/portable/elimination.h"
#include "kernels/linalg/cpu/routines.h"

TILERY_BEGIN_SOLVERS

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

TILERY_END_SOLVERS

namespace tilery::linalg {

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
