// Stage 2: the values of the tridiagonal matrix, by divide and conquer. A merge needs only the
// first and last rows of its parts' vectors, so this takes n^2 steps, and leaves a few numbers for
// each row and level from which the next stage builds the vectors.
#pragma once

#include "kernels/linalg/gpu/staged.cuh"

namespace tilery::linalg {

/// A block for each matrix, with a thread for each row of its squares.
template <class E>
TILERY_SOLVER void merge(const Staged& work) {
  using Real = RealOf<E>;
  const Batch& batch = work.batch;
  const int n = batch.n;
  const int row = threadIdx.x;
  const bool wants_vectors = batch.vectors != nullptr;
  const kernel::WorkGroup block{};
  const StagedMemory<E> memory(work, blockIdx.x);
  Pole<Real>* const poles = shared_memory<Pole<Real>>();
  Pole<Real>* const exact_poles = poles + memory.side();
  Root<Real>* const roots = reinterpret_cast<Root<Real>*>(exact_poles + memory.side());
  Real* const edges = reinterpret_cast<Real*>(roots + memory.side());

  const auto neighbour = [&](int k) { return k >= 0 && k < n - 1 ? memory.neighbours()[k] : 0; };
  const Real links = row < n ? fabs(neighbour(row - 1)) + fabs(neighbour(row)) : 0;
  const Real diagonal = row < n ? memory.diagonal()[row] : 0;
  const Real factor = normalizer(kernel::reduce_over_group(
      block, fabs(diagonal) + links, [](Real a, Real b) { return fmax(a, b); }));

  // The thread's value, and the first and last components of its vector.
  Real value = (diagonal - links) * factor;
  Real first(1);
  Real last(1);
  Real gave_up(0);
  MergedVector<Real> vector;
  const MergeTree tree(n);
  for (int level = 0; level < tree.levels(); ++level) {
    const auto [begin, middle, end] = tree.at(level, row);
    const bool merges = row < n && !Merge{begin, middle, end}.is_trivial();
    // A thread with nothing to merge goes through the same barriers, with empty loops.
    const int stop = merges ? end : begin;
    const Real link = merges ? neighbour(middle - 1) * factor : 0;
    const Real z = row < middle ? last : (link < 0 ? -first : first);
    const Pole<Real> own = poles[row] = pole_of(value, z * sqrt(fabs(link)), fabs(link));
    kernel::group_barrier(block);
    const Survey<Real> survey(poles, begin, stop, Real(row), own.place);
    const Root<Real> root = roots[row] =
        find_root(poles, begin, stop, own.place, survey, fabs(link), gave_up);
    kernel::group_barrier(block);
    const Real weight = exact_weight(poles, roots, begin, stop, own, survey);
    exact_poles[row] = {own.place, weight};
    edges[row] = row < middle ? first : last;
    kernel::group_barrier(block);

    vector = MergedVector<Real>::of(Real(row), own, weight, root, survey);
    if (merges) {
      Real length(0);
      const auto times_edges = [&](int from, int to) {
        Real sum(0);
        Real i(from);
        TILERY_UNROLL_TERMS
        for (int k = from; k < to; ++k, ++i) {
          const Real entry = vector.entry(i, exact_poles[k]);
          length = fma(entry, entry, length);
          sum = fma(entry, edges[k], sum);
        }
        return sum;
      };
      first = times_edges(begin, middle);
      last = times_edges(middle, end);
      vector.scale = inverse_sqrt(length);
      first *= vector.scale;
      last *= vector.scale;
      if (survey.has_root()) value = root.origin + root.offset;
    }
    if (!wants_vectors) continue;
    memory.poles(level)[row] = {own.place, weight};
    if (level + 1 < tree.levels()) memory.merged_vectors(level)[row] = vector;
  }

  Real* const values = reinterpret_cast<Real*>(poles);
  values[row] = value;
  const Real status =
      status_of(memory.factor(), Real(kernel::any_of_group(block, gave_up != 0) ? 1 : 0));
  kernel::group_barrier(block);
  const int place = row >= n || status != 0
                        ? row
                        : static_cast<int>(ascending_place<Real>(Alone{}, n, row,
                                                                 [&](int k) { return values[k]; }));
  if (wants_vectors) memory.merged_vectors(tree.levels() - 1)[place] = vector;
  if (row >= n) return;
  static_cast<Real*>(batch.values)[static_cast<long long>(blockIdx.x) * n + place] =
      fma(value * unscaler(factor), unscaler(memory.factor()), spoiler_of(status));
  if (row != 0) return;
  memory.spoiler() = spoiler_of(status);
  write_report(batch, blockIdx.x, status, Real(0));
}

}  // namespace tilery::linalg
