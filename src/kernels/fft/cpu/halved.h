// A long real line of odd length, in half the work of a complex one. Two columns of its matrix are
// the parts of one complex column, and half of their frequencies mirror the others. Those that are
// kept pass through `middle`, which has a row for each column.
#pragma once

#include <cstdint>

#include "kernels/fft/cpu/butterflies.h"

TILERY_BEGIN_VECTORS(fft)

template <class T>
struct Halves {
  explicit Halves(const Plan<T>& plan)
      : rows(plan.factors.first.n),
        columns(plan.factors.second.n),
        kept(rows / 2 + 1),
        pairs(columns / 2 + 1) {}

  std::int64_t rows;
  std::int64_t columns;
  std::int64_t kept;
  /// Column c goes with column c + pairs, and the middle one with zeros.
  std::int64_t pairs;
};

template <class T, class Layout, class Array>
HWY_NOINLINE void halved_from_real(const Plan<T>& plan, const Layout& layout, Array in,
                                   Array middle, Array out) {
  const Halves<T> h(plan);
  layout.each_strip(h.pairs, h.rows, [=, &plan](Run c, Bundle<T>* line, Bundle<T>* spare) {
    const Run later = c.below(h.pairs - 1);
    for (std::int64_t j = 0; j < h.rows; ++j) {
      const Array row = in.after_reals(j * h.columns);
      line[j] = {row.get_real(c), row.after_reals(h.pairs).get_real(later)};
    }
    take_steps<T>(plan.factors.first, {line}, {line}, spare);
    for (std::int64_t k = 0; k < h.kept; ++k) {
      const Bundle<T> a = line[k] * T{0.5};
      const Bundle<T> b = line[k == 0 ? 0 : h.rows - k].conjugate() * T{0.5};
      spare[k] = (a + b) * Layout::twiddle(plan.factors.twiddles, k, c);
      spare[h.kept + k] =
          (a - b).exchanged().conjugate() * Layout::twiddle(plan.later_twiddles, k, c);
    }
    middle.set_rows(c, h.kept, spare);
    middle.after(h.pairs * h.kept).set_rows(later, h.kept, spare + h.kept);
  });
  layout.each_strip(h.kept, h.columns, [=, &plan](Run k, Bundle<T>* line, Bundle<T>* spare) {
    middle.get_columns(k, h.kept, h.columns, line);
    take_steps<T>(plan.factors.second, {line}, {line}, spare);
    // These come first, since column 0 is its own mirror image.
    for (std::int64_t j = h.pairs; j < h.columns; ++j) {
      out.set_mirrored((h.columns - j) * h.rows, k, line[j].conjugate());
    }
    line[0].im = Layout::without_first(k, line[0].im);
    out.set_columns(k, h.rows, h.pairs, line);
  });
}

/// The same steps, backwards.
template <class T, class Layout, class Array>
HWY_NOINLINE void halved_to_real(const Plan<T>& plan, const Layout& layout, Array in, Array middle,
                                 Array out) {
  const Halves<T> h(plan);
  layout.each_strip(h.kept, h.columns, [=, &plan](Run k, Bundle<T>* line, Bundle<T>* spare) {
    in.get_columns(k, h.rows, h.pairs, line);
    line[0].im = Layout::without_first(k, line[0].im);
    for (std::int64_t j = h.pairs; j < h.columns; ++j) {
      line[j] = in.get_mirrored((h.columns - j) * h.rows, k).conjugate();
    }
    take_steps<T>(plan.factors.second, {line}, {line}, spare);
    middle.set_columns(k, h.kept, h.columns, line);
  });
  layout.each_strip(h.pairs, h.rows, [=, &plan](Run c, Bundle<T>* line, Bundle<T>* spare) {
    const Run later = c.below(h.pairs - 1);
    middle.get_rows(c, h.kept, spare);
    middle.after(h.pairs * h.kept).get_rows(later, h.kept, spare + h.kept);
    line[0] = {spare[0].re, spare[h.kept].re};
    for (std::int64_t k = 1; k < h.kept; ++k) {
      const Bundle<T> a = spare[k] * Layout::twiddle(plan.factors.twiddles, k, c);
      const Bundle<T> b = spare[h.kept + k] * Layout::twiddle(plan.later_twiddles, k, c);
      line[k] = a.plus_i_times(b);
      line[h.rows - k] = a.minus_i_times(b).conjugate();
    }
    take_steps<T>(plan.factors.first, {line}, {line}, spare);
    for (std::int64_t j = 0; j < h.rows; ++j) {
      const Array row = out.after_reals(j * h.columns);
      row.set_real(c, line[j].re);
      row.after_reals(h.pairs).set_real(later, line[j].im);
    }
  });
}

TILERY_END_VECTORS
