// Stockham's transform of a sequence of bundles, in which each lane is a line of its own.
#pragma once

#include <cstdint>
#include <numbers>
#include <utility>

#include "kernels/fft/cpu/bundle.h"

TILERY_BEGIN_VECTORS(fft)

/// Spelled out if the count is `Known`, which is 0 otherwise.
template <int Known, class Body>
HWY_INLINE void repeat(int count, const Body& body) {
  if constexpr (Known > 0) {
    TILERY_UNROLLED
    for (int i = 0; i < Known; ++i) body(i);
  } else {
    for (int i = 0; i < count; ++i) body(i);
  }
}

/// Of a power of two, in place.
template <int Radix, class T>
HWY_INLINE void even_butterfly(Bundle<T>* x) {
  if constexpr (Radix > 1) {
    constexpr int half = Radix / 2;
    constexpr T root = std::numbers::sqrt2_v<T> / 2;
    Bundle<T> even[half];
    Bundle<T> odd[half];
    TILERY_UNROLLED
    for (int k = 0; k < half; ++k) {
      even[k] = x[2 * k];
      odd[k] = x[2 * k + 1];
    }
    even_butterfly<half>(even);
    even_butterfly<half>(odd);
    TILERY_UNROLLED
    for (int k = 0; k < half; ++k) {
      const int eighths = 8 * k / Radix;
      if (eighths == 0) {
        x[k] = even[k] + odd[k];
        x[k + half] = even[k] - odd[k];
      } else if (eighths == 2) {
        x[k] = even[k].minus_i_times(odd[k]);
        x[k + half] = even[k].plus_i_times(odd[k]);
      } else {
        const auto turned =
            eighths == 1 ? odd[k].minus_i_times(odd[k]) : odd[k].plus_i_times(odd[k]);
        const T by = eighths == 1 ? root : -root;
        x[k] = even[k].plus_multiple(turned, by);
        x[k + half] = even[k].plus_multiple(turned, -by);
      }
    }
  }
}

/// Mirrored inputs share their roots, and so do mirrored outputs. A `Radix` of 0 is any.
template <int Radix, class T, class Get, class Set>
HWY_INLINE void odd_butterfly(int radix, const std::complex<T>* roots, const Get& get,
                              const Set& set) {
  // So many pairs of outputs share the loads, and hide each other's latency.
  constexpr int ways = Radix > 0 ? 1 : register_count / 8;
  const int half = radix / 2;
  Bundle<T> sums[(Radix > 0 ? Radix : max_radix) / 2];
  Bundle<T> differences[(Radix > 0 ? Radix : max_radix) / 2];
  const Bundle<T> first = get(0);
  Bundle<T> total = first;
  repeat<Radix / 2>(half, [&](int j) TILERY_INLINED {
    const Bundle<T> a = get(j + 1);
    const Bundle<T> b = get(radix - 1 - j);
    sums[j] = a + b;
    differences[j] = a - b;
    total = total + sums[j];
  });
  set(0, total);
  repeat<Radix / 2>((half + ways - 1) / ways, [&](int round) TILERY_INLINED {
    const std::complex<T>* const rows = roots + round * ways * half;
    Bundle<T> cosines[ways];
    Bundle<T> sines[ways];
    TILERY_UNROLLED
    for (int way = 0; way < ways; ++way) {
      cosines[way] = first.plus_multiple(sums[0], rows[way * half].real());
      sines[way] = differences[0] * rows[way * half].imag();
    }
    repeat<Radix / 2>(half, [&](int j) TILERY_INLINED {
      if (j == 0) return;
      TILERY_UNROLLED
      for (int way = 0; way < ways; ++way) {
        cosines[way] = cosines[way].plus_multiple(sums[j], rows[way * half + j].real());
        sines[way] = sines[way].plus_multiple(differences[j], rows[way * half + j].imag());
      }
    });
    TILERY_UNROLLED
    for (int way = 0; way < ways; ++way) {
      const int k = round * ways + way + 1;
      if (k > half) continue;
      set(k, cosines[way].plus_i_times(sines[way]));
      set(radix - k, cosines[way].minus_i_times(sines[way]));
    }
  });
}

/// Bundles that lie `stride` apart.
template <class T>
struct Sequence {
  Bundle<T>* first;
  std::int64_t stride = 1;
};

/// In each of `lines`, splits `done` interleaved transforms into `radix` shorter ones.
template <int Radix, class T>
HWY_NOINLINE void take_step(const Step<T>& step, std::int64_t done, bool is_inverse,
                            Sequence<T> from, Sequence<T> to, int lines) {
  const int radix = Radix > 0 ? Radix : step.radix;
  const std::int64_t rest = step.rest;
  // An inverse butterfly is a forward one that takes its inputs, but for the first, backwards.
  const std::int64_t apart = done * rest * from.stride * (is_inverse ? -1 : 1);
  const std::int64_t origin = is_inverse ? -radix * apart : 0;
  const std::int64_t outputs_apart = done * to.stride;
  const std::complex<T>* const roots = step.roots.data();
  const std::complex<T>* twiddles = step.twiddles.data();
  const Bundle<T>* in = from.first;
  for (std::int64_t row = 0, j = 0; row < lines * rest; ++row, ++j, twiddles += radix - 1) {
    if (j == rest) {
      j = 0;
      twiddles = step.twiddles.data();
      in += (radix - 1) * rest * done * from.stride;
    }
    Bundle<T>* out = to.first + row * radix * outputs_apart;
    for (std::int64_t i = 0; i < done; ++i, in += from.stride, out += to.stride) {
      const auto get = [&](int k) TILERY_INLINED { return in[k == 0 ? 0 : origin + k * apart]; };
      const auto set = [&](int k, const Bundle<T>& z) TILERY_INLINED {
        out[k * outputs_apart] = j == 0 || k == 0 ? z : z * Bundle<T>(twiddles[k - 1]);
      };
      if constexpr (Radix == 0 || Radix % 2 != 0) {
        odd_butterfly<Radix>(radix, roots, get, set);
      } else {
        Bundle<T> x[Radix];
        TILERY_UNROLLED
        for (int k = 0; k < Radix; ++k) x[k] = get(k);
        even_butterfly<Radix>(x);
        TILERY_UNROLLED
        for (int k = 0; k < Radix; ++k) set(k, x[k]);
      }
    }
  }
}

template <class T>
auto step_with(int radix) {
  switch (radix) {
    case 2: return take_step<2, T>;
    case 3: return take_step<3, T>;
    case 4: return take_step<4, T>;
    case 5: return take_step<5, T>;
    case 7: return take_step<7, T>;
    case 8: return take_step<8, T>;
    case 9: return take_step<9, T>;
    case 11: return take_step<11, T>;
    case 13: return take_step<13, T>;
    default: return take_step<0, T>;
  }
}

/// `to` may be `from`. The lines follow each other, and `spare` has room for twice as many.
template <class T>
void take_steps(const Steps<T>& steps, Sequence<T> from, Sequence<T> to, Bundle<T>* spare,
                int lines = 1) {
  if (steps.n == 1) {
    for (int i = 0; i < lines; ++i) to.first[i * to.stride] = from.first[i * from.stride];
  }
  Bundle<T>* other = spare + lines * steps.n;
  std::int64_t done = 1;
  for (const Step<T>& step : steps.steps) {
    const Sequence<T> next = step.rest == 1 ? to : Sequence<T>{spare};
    step_with<T>(step.radix)(step, done, steps.is_inverse, from, next, lines);
    from = next;
    std::swap(spare, other);
    done *= step.radix;
  }
}

TILERY_END_VECTORS
