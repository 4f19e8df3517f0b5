// The layout for long or few lines: the lanes take neighbouring elements of one dense line.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/fft/cpu/across.h"
#include "runtime/host_memory.h"
#include "tilery/evaluation.h"

TILERY_BEGIN_VECTORS(fft)

/// Calls `work(offset, size)` in parallel, for pieces that cover `count`.
template <class Work>
HWY_INLINE void in_pieces(std::int64_t count, std::int64_t piece, const Work& work) {
  if (count <= piece) return work(0, count);
  runtime::parallel_for(ceil_div(count, piece), [&](std::int64_t task) {
    const auto [offset, size] = kernel::tile_at(count, piece, task);
    work(offset, size);
  });
}

template <class T>
struct Along {
  static constexpr std::int64_t number_bytes = 2 * sizeof(T);

  struct Array {
    std::byte* first;

    HWY_INLINE Bundle<T> get(Run run) const {
      return load_bundle<T>(after(run.first).first, run.count);
    }
    HWY_INLINE void set(Run run, const Bundle<T>& z) const {
      store_bundle(z, after(run.first).first, run.count);
    }
    HWY_INLINE Bundle<T> get_mirrored(std::int64_t n, Run run) const {
      return get(mirrored(n, run)).mirrored(run.count);
    }
    HWY_INLINE void set_mirrored(std::int64_t n, Run run, const Bundle<T>& z) const {
      set(mirrored(n, run), z.mirrored(run.count));
    }
    HWY_INLINE Vector<T> get_real(Run run) const {
      return load<T>(first + run.first * sizeof(T), run.count);
    }
    HWY_INLINE void set_real(Run run, Vector<T> x) const {
      store<T>(x, first + run.first * sizeof(T), run.count);
    }
    /// Each lane takes a row of a matrix with `n` columns.
    void get_rows(Run run, std::int64_t n, Bundle<T>* to) const { rows(run, n).load_into(&to->re); }
    void set_rows(Run run, std::int64_t n, const Bundle<T>* from) const {
      rows(run, n).store_from(&from->re);
    }
    /// Each lane takes `n` numbers that lie `pitch` apart.
    void get_columns(Run run, std::int64_t pitch, std::int64_t n, Bundle<T>* to) const {
      columns(run, pitch, n).load_into(to);
    }
    void set_columns(Run run, std::int64_t pitch, std::int64_t n, const Bundle<T>* from) const {
      columns(run, pitch, n).store_from(from);
    }
    Array after(std::int64_t count) const { return {first + count * number_bytes}; }
    Array after_reals(std::int64_t count) const { return {first + count * sizeof(T)}; }

    Rows<T> rows(Run run, std::int64_t n) const {
      return {after(run.first * n).first, n * number_bytes, run.count, 2 * n};
    }
    Columns<T> columns(Run run, std::int64_t pitch, std::int64_t n) const {
      return {after(run.first).first, pitch * number_bytes, n, run.count};
    }
  };

  template <class Visit>
  static void each(std::int64_t count, const Visit& given) {
    in_pieces(count, task_numbers,
              [&](std::int64_t k, std::int64_t size) __attribute__((noinline)) {
                // Stores cannot alias a copy.
                const Visit visit = given;
                for (; size >= lanes<T>; size -= lanes<T>, k += lanes<T>) visit(Run{k, lanes<T>});
                if (size > 0) visit(Run{k, static_cast<int>(size)});
              });
  }

  /// Calls `visit(run, line, spare)` for the columns of a matrix of `n` rows, with room for one
  /// column and for two more.
  template <class Visit>
  static void each_strip(std::int64_t columns, std::int64_t n, const Visit& given) {
    const std::int64_t room = n + lanes<T> / 2;
    const std::int64_t piece = max_lanes * ceil_div(task_numbers, max_lanes * n);
    in_pieces(columns, piece,
              [&](std::int64_t offset, std::int64_t size) __attribute__((noinline)) {
                const Visit visit = given;
                auto* const line = reinterpret_cast<Bundle<T>*>(
                    runtime::thread_scratch(3 * room * std::int64_t{sizeof(Bundle<T>)}));
                for (std::int64_t column = offset; column < offset + size; column += lanes<T>) {
                  visit(Run{column, lanes<T>}.below(columns), line, line + room);
                }
              });
  }

  HWY_INLINE static Bundle<T> entry(const std::complex<T>* table, Run run) {
    return load_bundle<T>(table + run.first, run.count);
  }
  HWY_INLINE static Bundle<T> twiddle(const Twiddles<T>& table, std::int64_t row, Run run) {
    return twiddle_at<true>(table, row, run.first);
  }
  /// With 0 at position 0.
  HWY_INLINE static Vector<T> without_first(Run run, Vector<T> x) {
    if (run.first == 0) x[0] = 0;
    return x;
  }

  static void transform(const Factors<T>& factors, Array in, Array out) {
    pass(factors.first, factors.second.n, in, out, &factors.twiddles);
    pass(factors.second, factors.first.n, out, out, nullptr);
  }

 private:
  HWY_INLINE static Run mirrored(std::int64_t n, Run run) {
    return {n - run.first - run.count + 1, run.count};
  }

  /// Transforms the columns of a matrix. With `twiddles` they become rows, and else they stay.
  HWY_NOINLINE static void pass(const Steps<T>& steps, std::int64_t columns, Array in, Array out,
                                const Twiddles<T>* twiddles) {
    const std::int64_t n = steps.n;
    each_strip(columns, n, [=, &steps](Run run, Bundle<T>* line, Bundle<T>* spare) {
      in.get_columns(run, columns, n, line);
      take_steps<T>(steps, {line}, {line}, spare);
      if (twiddles == nullptr) return out.set_columns(run, columns, n, line);
      for (std::int64_t k = 0; k < n; ++k) line[k] = line[k] * twiddle(*twiddles, k, run);
      out.set_rows(run, n, line);
    });
  }
};

/// Says whether all results are finite.
template <class T>
bool transform_along(const Plan<T>& plan, const Batch& batch) {
  using Array = typename Along<T>::Array;
  const bool is_padded = plan.is_convolution();
  const int spare_arrays = is_padded ? 2 : plan.is_halved() || plan.sides == Sides::to_real ? 1 : 0;
  const std::int64_t room = ceil_div(plan.length + 1, max_lanes) * max_lanes;
  std::atomic<bool> is_finite = true;
  const auto take_lines = [&](std::int64_t offset, std::int64_t size) {
    const auto spare = runtime::allocate_host(spare_arrays * room * Along<T>::number_bytes);
    const Array second{spare->data};
    for (std::int64_t i = offset; i < offset + size; ++i) {
      const auto [from, to] = batch[i];
      transform_line(
          plan, Along<T>{},
          Arrays<Array>{{from.first}, {to.first}, second.after(is_padded ? room : 0), second});
      in_pieces(to.length * to.parts, 2 * task_numbers, [&, first = to.first](auto k, auto count) {
        if (!scale(first + k * sizeof(T), count, static_cast<T>(batch.factor))) is_finite = false;
      });
    }
  };
  // Threads take whole lines that fit their caches, and share the passes over a longer one.
  const bool is_many = batch.count() >= 4 * std::int64_t{thread_count()};
  const bool is_shared = plan.length > (is_many ? 16 : 4) * task_numbers;
  in_pieces(batch.count(), is_shared ? batch.count() : ceil_div(task_numbers, plan.length),
            take_lines);
  return is_finite;
}

TILERY_END_VECTORS
