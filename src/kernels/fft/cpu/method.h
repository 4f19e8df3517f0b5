// What is done to a line around the transform of its factors, written once for both layouts. A
// `Layout` has arrays of type `Array`, and visits their positions with `each`.
#pragma once

#include <cstdint>

#include "kernels/fft/cpu/bundle.h"
#include "kernels/fft/cpu/halved.h"

TILERY_BEGIN_VECTORS(fft)

/// The even and odd samples of a real line are the parts of a complex one of half the length. Its
/// frequencies k and n / 2 - k together give those of the real line, and the other way round.
/// `to` may be `from`.
template <bool ToReal, class T, class Layout, class Array>
void mix_mirrored(const Plan<T>& plan, const Layout& layout, Array from, Array to) {
  const std::int64_t half = plan.n / 2;
  if (!ToReal) to.set({half}, from.get({0}));
  const Bundle<T> first = from.get({0});
  const Bundle<T> last = from.get({half});
  layout.each(half / 2 + 1, [&plan, from, to, half](Run k) TILERY_INLINED {
    Bundle<T> a = from.get(k);
    Bundle<T> b = from.get_mirrored(half, k).conjugate();
    if (!ToReal) {
      a = a * T{0.5};
      b = b * T{0.5};
    }
    const Bundle<T> even = a + b;
    const Bundle<T> odd = (a - b) * Layout::twiddle(plan.mirror, 1, k);
    to.set_mirrored(half, k,
                    (ToReal ? even.minus_i_times(odd) : even.plus_i_times(odd)).conjugate());
    to.set(k, ToReal ? even.plus_i_times(odd) : even.minus_i_times(odd));
  });
  // Their imaginary parts are ignored.
  if (ToReal) to.set({0}, {first.re + last.re, first.re - last.re});
}

/// Where a line passes through. `in` may be `second`, and `out` may be `first`; else `in` is only
/// read. The two have room for the plan's length and one more. A halved line needs `second` apart.
template <class Array>
struct Arrays {
  Array in;
  Array out;
  Array first;
  Array second;
};

/// For a convolution, and for a short real line of odd length. Such a line is the real part of the
/// transform of half of its spectrum, doubled.
template <Sides Ends, class T, class Layout, class Array>
void transform_padded(const Plan<T>& plan, const Layout& layout, Arrays<Array> arrays) {
  const Array in = arrays.in;
  const Array out = arrays.out;
  const Array first = arrays.first;
  const Array second = arrays.second;
  const bool is_convolution = plan.is_convolution();
  const std::complex<T>* const chirp = plan.chirp.data();
  const std::complex<T>* const spectrum = plan.spectrum.data();

  layout.each(plan.inputs, [=](Run k) TILERY_INLINED {
    Bundle<T> z = Ends == Sides::from_real ? Bundle<T>(in.get_real(k), Vector<T>{}) : in.get(k);
    if (Ends == Sides::to_real) z = z + z;
    first.set(k, is_convolution ? z * Layout::entry(chirp, k) : z);
  });
  if (Ends == Sides::to_real) first.set({0}, {in.get({0}).re, Vector<T>{}});
  layout.each(plan.length - plan.inputs, [zeros = first.after(plan.inputs)](Run k) TILERY_INLINED {
    zeros.set(k, {Vector<T>{}, Vector<T>{}});
  });
  layout.transform(plan.factors, first, second);
  if (is_convolution) {
    layout.each(plan.length, [=](Run k) TILERY_INLINED {
      first.set(k, (second.get(k) * Layout::entry(spectrum, k)).exchanged());
    });
    layout.transform(plan.factors, first, second);
  }
  layout.each(plan.outputs, [=](Run k) TILERY_INLINED {
    Bundle<T> z = second.get(k);
    if (is_convolution) z = z.exchanged() * Layout::entry(chirp, k);
    Ends == Sides::to_real ? out.set_real(k, z.re) : out.set(k, z);
  });
  if (Ends == Sides::from_real) out.set({0}, {out.get({0}).re, Vector<T>{}});
}

template <class T, class Layout, class Array>
HWY_INLINE void transform_line(const Plan<T>& plan, const Layout& layout, Arrays<Array> arrays) {
  if (plan.is_halved()) {
    return plan.sides == Sides::to_real
               ? halved_to_real(plan, layout, arrays.in, arrays.second, arrays.out)
               : halved_from_real(plan, layout, arrays.in, arrays.second, arrays.out);
  }
  if (plan.sides != Sides::complex && !plan.is_paired()) {
    return plan.sides == Sides::to_real ? transform_padded<Sides::to_real>(plan, layout, arrays)
                                        : transform_padded<Sides::from_real>(plan, layout, arrays);
  }
  if (plan.sides == Sides::to_real) {
    mix_mirrored<true>(plan, layout, arrays.in, arrays.second);
    arrays.in = arrays.second;
  }
  if (plan.is_convolution()) {
    transform_padded<Sides::complex>(plan, layout, arrays);
  } else {
    layout.transform(plan.factors, arrays.in, arrays.out);
  }
  if (plan.sides == Sides::from_real) mix_mirrored<false>(plan, layout, arrays.out, arrays.out);
}

TILERY_END_VECTORS
