#include "kernels/linalg/cpu/lanes.h"
#include "kernels/linalg/portable/factors.h"
#include "tilery/dtype.h"

TILERY_BEGIN_SOLVERS

/// The two parts of a complex number keep the processor as busy as two ways do.
template <class E>
using FactorLanes = Wide<E, is_complex<E> ? 1 : 2>;

/// Writes `at(i, j)` of `count` lanes as row-major matrices, from number `first` on.
template <class E, class At>
HWY_INLINE void write_lanes(void* results, std::int64_t first, int count, int rows, int columns,
                            At at) {
  const std::int64_t size = std::int64_t{rows} * columns;
  for_each_entry(Alone{}, rows, columns, [&](int i, int j) {
    E* const place = static_cast<E*>(results) + first * size + i * columns + j;
    const auto& x = at(i, j);
#pragma GCC unroll 4
    for (int lane = 0; lane < count; ++lane) place[lane * size] = get_lane<E>(x, lane);
  });
}

template <class E>
HWY_NOINLINE HWY_FLATTEN void factor_in_lanes(FactorForm form, FactorBatch batch,
                                              std::int64_t first, int count) {
  using W = FactorLanes<E>;
  const auto bytes = form.elements() * std::int64_t{sizeof(W)};
  const FactorSpace<W> work(reinterpret_cast<W*>(runtime::thread_scratch(bytes)), form);
  for_each_entry(Alone{}, form.rows, form.columns, [&](int i, int j) {
    W& entry = work.left(i, j);
    // Spare lanes hold zeros, which never take longer than the others.
    entry = element<W>(RealOf<W>(0));
#pragma GCC unroll 4
    for (int lane = 0; lane < count; ++lane) {
      set_lane(entry, lane, read_input<E>(batch, first + lane, i, j));
    }
  });
  factor_small(Alone{}, form, work);
  write_lanes<E>(batch.left, first, count, form.rows, form.left_columns, work.left);
  write_lanes<E>(batch.right, first, count, form.right_rows(), form.columns, work.right);
  write_lanes<RealOf<E>>(batch.values, first, count, form.is_svd ? 1 : 0, form.columns,
                         [&](int, int j) { return real(work.values[j]); });
}

template <class E>
void factor_all(FactorForm form, const FactorBatch& batch) {
  for_each_run(
      batch.count, RealOf<FactorLanes<E>>::count,
      std::int64_t{form.elements()} * (form.is_svd ? form.columns : 1),
      [&](std::int64_t first, int count) { factor_in_lanes<E>(form, batch, first, count); });
}

TILERY_END_SOLVERS

namespace tilery::linalg::TILERY_INSTRUCTION_SET {

void factor_batch(DType dtype, FactorForm form, const FactorBatch& batch) {
  if (dtype == float32) return factor_all<float>(form, batch);
  if (dtype == float64) return factor_all<double>(form, batch);
  if (dtype == complex64) return factor_all<Complex<float>>(form, batch);
  factor_all<Complex<double>>(form, batch);
}

}  // namespace tilery::linalg::TILERY_INSTRUCTION_SET
