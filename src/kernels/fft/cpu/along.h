// The layout for long or few lines: the lanes take neighbouring elements of one dense line.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/fft/cpu/across.h"
#include "runtime/host_memory.h"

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

  /// The positions in one vector.
  struct Run {
    std::int64_t first;
    int count;
  };

  struct Array {
    std::byte* first;

    HWY_INLINE Bundle<T> get(Run run) const {
      return load_bundle<T>(after(run.first).first, run.count);
    }
    HWY_INLINE void set(Run run, const Bundle<T>& z) const {
      store_bundle(z, after(run.first).first, run.count);
    }
    HWY_INLINE Bundle<T> get_mirrored(std::int64_t n, Run run) const {
      return reversed(get(mirrored(n, run)), run.count);
    }
    HWY_INLINE void set_mirrored(std::int64_t n, Run run, const Bundle<T>& z) const {
      set(mirrored(n, run), reversed(z, run.count));
    }
    HWY_INLINE Vector<T> get_real(Run run) const {
      return load<T>(first + run.first * sizeof(T), run.count);
    }
    HWY_INLINE void set_real(Run run, Vector<T> x) const {
      store<T>(x, first + run.first * sizeof(T), run.count);
    }
    Array after(std::int64_t count) const { return {first + count * number_bytes}; }
  };

  static Run only(std::int64_t k) { return {k, 1}; }

  template <class Visit>
  static void each(std::int64_t count, const Visit& given) {
    in_pieces(count, task_numbers, [&](std::int64_t k, std::int64_t size) {
      // Stores cannot alias a copy.
      const Visit visit = given;
      for (; size >= lanes<T>; size -= lanes<T>, k += lanes<T>) visit(Run{k, lanes<T>});
      if (size > 0) visit(Run{k, static_cast<int>(size)});
    });
  }

  HWY_INLINE static Bundle<T> entry(const std::complex<T>* table, Run run) {
    return load_bundle<T>(table + run.first, run.count);
  }
  HWY_INLINE static Bundle<T> twiddle(const Twiddles<T>& table, std::int64_t row, Run run) {
    return twiddle_at<true>(table, row, run.first);
  }

  static void transform(const Factors<T>& factors, Array in, Array out) {
    pass(factors.first, factors.second.n, in, out, &factors.twiddles);
    pass(factors.second, factors.first.n, out, out, nullptr);
  }

 private:
  HWY_INLINE static Run mirrored(std::int64_t n, Run run) {
    return {n - run.first - run.count + 1, run.count};
  }

  /// Of the first `count` lanes.
  HWY_INLINE static Bundle<T> reversed(const Bundle<T>& z, int count) {
    if (count == lanes<T>) return z.reversed();
    T pairs[2 * lanes<T>][2] = {};
    store_bundle(z.reversed(), pairs);
    return load_bundle<T>(pairs[lanes<T> - count]);
  }

  /// Transforms the columns of a matrix. With `twiddles` they become rows, and else they stay.
  HWY_NOINLINE static void pass(const Steps<T>& steps, std::int64_t columns, Array in, Array out,
                                const Twiddles<T>* twiddles) {
    const std::int64_t n = steps.n;
    const std::int64_t room = n + lanes<T> / 2;
    const std::int64_t piece = max_lanes * ceil_div(task_numbers, max_lanes * n);
    in_pieces(columns, piece, [&](std::int64_t offset, std::int64_t size) {
      auto* const line = reinterpret_cast<Bundle<T>*>(
          runtime::thread_scratch((room + 2 * n) * std::int64_t{sizeof(Bundle<T>)}));
      for (std::int64_t column = offset; column < offset + size; column += lanes<T>) {
        const auto count = static_cast<int>(std::min<std::int64_t>(lanes<T>, columns - column));
        const Group<T> group{
            {in.after(column).first, columns * number_bytes, n, 2}, number_bytes, count};
        group.load_into(line);
        take_steps<T>(steps, {line}, {line}, line + room);
        if (twiddles == nullptr) {
          group.store_from(line);
          continue;
        }
        for (std::int64_t k = 0; k < n; ++k)
          line[k] = line[k] * twiddle(*twiddles, k, {column, count});
        Rows<T>{out.after(column * n).first, n * number_bytes, count, 2 * n}.store_from(&line->re);
      }
    });
  }
};

/// Says whether all results are finite.
template <class T>
bool transform_along(const Plan<T>& plan, const Batch& batch) {
  using Array = typename Along<T>::Array;
  const bool is_padded =
      plan.is_convolution() || (plan.sides != Sides::complex && !plan.is_paired());
  const int spare_arrays = is_padded ? 2 : plan.sides == Sides::to_real ? 1 : 0;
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
  const bool is_shared = plan.length > 4 * task_numbers;
  in_pieces(batch.count(), is_shared ? batch.count() : ceil_div(task_numbers, plan.length),
            take_lines);
  return is_finite;
}

TILERY_END_VECTORS
