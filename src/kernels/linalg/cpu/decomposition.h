// The whole decomposition of one matrix at a time.
#pragma once

#include "kernels/linalg/cpu/conquer.h"
#include "kernels/linalg/cpu/reduction.h"
#include "runtime/host_memory.h"
#include "tilery/evaluation.h"

TILERY_BEGIN_SOLVERS

template <class E>
class Decomposition {
 public:
  Decomposition(Arena& arena, const Batch& batch, bool has_all_threads)
      : batch_(batch),
        reduction_(arena, batch.n, has_all_threads),
        conquest_(arena, batch.n, batch.vectors != nullptr) {}

  void solve(std::int64_t number) {
    const int n = batch_.n;
    const T factor = reduction_.read(batch_, number);
    T* const values = static_cast<T*>(batch_.values) + number * n;
    const T status = status_of(factor, T(find_values(number, values) ? 0 : 1));
    const T spoiler = spoiler_of(status);
    for (int j = 0; j < n; ++j) values[j] = values[j] * unscaler(factor) + spoiler;
    write_report(batch_, number, status, T(0));
    if (batch_.vectors == nullptr) return;
    const FlushToZero flush;
    reduction_.find_overlaps();
    E* const vectors = static_cast<E*>(batch_.vectors) + number * n * n;
    conquest_.merge.for_each_strip(
        std::int64_t{n} * n * Parts<E>::count,
        [&](int first, int count) { write_strip(first, count, spoiler, vectors); });
  }

 private:
  using T = RealOf<E>;
  using Real = Lanes<T, 1>;
  static constexpr int lanes = Real::count;

  struct Scratch {
    typename Merge<T>::Scratch for_merge;
    int rows;
    /// The vectors of the tridiagonal matrix, in panels.
    Lanes<T, 2>* reals;
    Wide<E, 1>* elements;

    Scratch(Arena& arena, int n)
        : for_merge(arena, n),
          rows(n + tuning::rows_in_tile),
          reals(arena.take<Lanes<T, 2>>(rows * tuning::vectors_in_strip(n) / 2)),
          elements(
              arena.take<Wide<E, 1>>(rows * (is_complex<E> ? tuning::vectors_in_strip(n) : 1))) {}
  };

  /// False if that did not converge.
  HWY_NOINLINE bool find_values(std::int64_t number, T* values) {
    const FlushToZero flush;
    reduction_.reduce(conquest_.d, conquest_.e, [&](int i) { fetch_row(number, i); });
    return conquest_.solve(batch_.max_sweeps, values);
  }

  /// Asks for a row of this matrix's vectors and of the next one's input.
  HWY_INLINE void fetch_row(std::int64_t number, int i) const {
    const int n = batch_.n;
    if (n * n * sizeof(E) > tuning::max_fetched_bytes) return;
    const auto fetch = [](const void* start, std::int64_t first, int count) {
      constexpr int line = 64 / sizeof(E);
      for (int j = 0; j < count; j += line)
        __builtin_prefetch(static_cast<const E*>(start) + first + j, 0, 2);
    };
    if (batch_.vectors != nullptr) fetch(batch_.vectors, (number * n + i) * n, n);
    if (number + 1 < batch_.count && batch_.column_stride == 1)
      fetch(batch_.input, (number + 1) * batch_.matrix_stride + i * batch_.row_stride, i + 1);
  }

  /// A strip goes from the last merge through all the reflectors while it is in the cache.
  HWY_NOINLINE void write_strip(int first, int count, T spoiler, E* vectors) const {
    const auto scratch = scratch_for<Scratch>(batch_.n);
    conquest_.merge.multiply(first, count, true,
                             {reinterpret_cast<Real*>(scratch.reals), 2, 2 * scratch.rows},
                             scratch.for_merge);
    // Real panels have two vectors, and complex ones two parts.
    const int paired = is_complex<E> ? 0 : count / 2 * 2;
    if constexpr (!is_complex<E>)
      write_panels(scratch.reals, count / 2, scratch.rows, first * lanes, spoiler, vectors);
    for (int v = paired; v < count; ++v) {
      const Real* const from =
          reinterpret_cast<Real*>(scratch.reals + v / 2 * scratch.rows) + v % 2;
      for (int i = 0; i < batch_.n; ++i)
        scratch.elements[(v - paired) * scratch.rows + i] = element<Wide<E, 1>>(from[2 * i]);
    }
    write_panels(scratch.elements, count - paired, scratch.rows, (first + paired) * lanes, spoiler,
                 vectors);
  }

  template <class Panel>
  HWY_NOINLINE HWY_FLATTEN void write_panels(Panel* panels, int count, int stride, int column,
                                             T spoiler, E* vectors) const {
    constexpr int breadth = RealOf<Panel>::count;
    const int n = batch_.n;
    if (count > 0) reduction_.multiply(panels, count, stride);
    for (; count > 0; --count, panels += stride, column += breadth) {
      orient_vector<Panel, true>(
          Alone{}, n, RealOf<Panel>(spoiler), [&](int i) { return panels[i]; },
          [&](int i, Panel x) {
            E* const place = vectors + i * n + column;
            if (column + breadth <= n) return store_lanes(x, place);
            alignas(Panel) E last[breadth];
            store_lanes(x, last);
            memcpy(static_cast<void*>(place), last, (n - column) * sizeof(E));
          });
    }
  }

  const Batch& batch_;
  Reduction<E> reduction_;
  Conquest<T> conquest_;
};

/// For one matrix at a time.
template <class E>
std::int64_t bytes_of_a_worker(const Batch& batch) {
  Arena arena;
  Decomposition<E>(arena, batch, false);
  return arena.bytes();
}

template <class E>
void solve_each(const Batch& batch) {
  const std::int64_t bytes = bytes_of_a_worker<E>(batch);
  const std::int64_t output =
      batch.vectors != nullptr ? batch.count * batch.n * batch.n * sizeof(E) : 0;
  // An eighth is left for the strips.
  const std::int64_t allowed = std::max(2 * output, std::int64_t{256} << 20) / 8 * 7;
  const bool shares_each = batch.n >= tuning::min_shared && batch.count * 4 <= thread_count();
  const auto workers =
      std::min<std::int64_t>({batch.count, shares_each ? 1 : thread_count(), allowed / bytes});
  const auto memory = runtime::allocate_host(workers * bytes);
  // A worker takes neighbours, but few enough that all end at about the same time.
  const auto in_turn = std::clamp<std::int64_t>(batch.count / workers / 16, 1, 16);
  std::atomic<std::int64_t> next = 0;
  runtime::parallel_for(workers, [&](std::int64_t worker) {
    Arena arena(memory->data + worker * bytes);
    Decomposition<E> decomposition(arena, batch, workers == 1 && thread_count() > 1);
    for (std::int64_t first = 0; (first = next.fetch_add(in_turn)) < batch.count;) {
      for (auto number = first; number < std::min<std::int64_t>(first + in_turn, batch.count);
           ++number) {
        if (!runtime::keep_going()) return;
        decomposition.solve(number);
      }
    }
  });
}

TILERY_END_SOLVERS
