// What the factorizations need beside cuSOLVER. Each kernel is a function for blocks of `Threads`.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"
#include "kernels/linalg/portable/determinant.h"

namespace tilery::linalg {

template <int Threads>
TILERY_SOLVER long long thread_number() {
  return static_cast<long long>(blockIdx.x) * Threads + threadIdx.x;
}

template <class E>
TILERY_SOLVER E* column_of(const Matrices& a, long long matrix, long long column) {
  return static_cast<E*>(a.first) + (matrix * a.columns + column) * a.rows;
}

/// A thread for each matrix.
template <class E, int Threads>
TILERY_SOLVER void find_determinants(const Pivots& work) {
  const long long matrix = thread_number<Threads>();
  if (matrix < work.lu.count) multiply_pivots<E>(work, matrix);
}

/// A thread for each matrix.
template <class E, int Threads>
TILERY_SOLVER void list_matrices(const Listing& work) {
  const long long matrix = thread_number<Threads>();
  if (matrix < work.a.count) work.addresses[matrix] = column_of<E>(work.a, matrix, 0);
}

template <class E, int Threads>
TILERY_SOLVER void fill_chosen(const Filling& work) {
  const long long thread = thread_number<Threads>();
  const long long threads_each = work.warps * 32;
  const long long matrix = thread / threads_each;
  if (matrix >= work.a.count || !work.chosen[matrix]) return;
  E* const a = column_of<E>(work.a, matrix, 0);
  const RealOf<E> value = work.value;
  for (long long i = thread % threads_each; i < work.a.size(); i += threads_each) {
    a[i] = element<E>(value, value);
  }
}

/// One matrix's reflector, as a lane of a warp sees it.
template <class E>
struct StoredReflector {
  E* v;
  E& tau;
  int size;
  int lane = threadIdx.x % 32;

  TILERY_SOLVER StoredReflector(const Reflection& work, long long matrix)
      : v(column_of<E>(work.a, matrix, work.step) + work.first_row),
        tau(static_cast<E*>(work.taus)[matrix * work.taus_each + work.step]),
        size(work.a.rows - work.first_row) {}

  /// y -= factor w (w^H y), where w is v or its conjugate.
  template <bool Conjugates>
  TILERY_SOLVER void apply(E* y, long long stride, E factor) const {
    const auto w = [&](int i) {
      return i == 0 ? element<E>(RealOf<E>(1)) : Conjugates ? conj(v[i]) : v[i];
    };
    E dot = element<E>(RealOf<E>(0));
#pragma unroll 4
    for (int i = lane; i < size; i += 32) dot = add_product(conj(w(i)), y[i * stride], dot);
    const Team<32> warp;
    dot = element<E>(warp.sum(real(dot)), is_complex<E> ? warp.sum(imag(dot)) : 0);
    const E weight = negative(product(factor, dot));
#pragma unroll 4
    for (int i = lane; i < size; i += 32) y[i * stride] = add_product(weight, w(i), y[i * stride]);
  }
};

/// A warp for each matrix. As LAPACK's `larfg`, it leaves a real number at the head of the column.
template <class E, int Threads>
TILERY_SOLVER void find_reflector(const Reflection& work) {
  using Real = RealOf<E>;
  const long long matrix = thread_number<Threads>() / 32;
  if (matrix >= work.a.count) return;
  const StoredReflector<E> h(work, matrix);
  const Team<32> warp;
  Real largest = 0;
  for (int i = h.lane; i < h.size; i += 32) largest = fmax(largest, rough_magnitude(h.v[i]));
  const Real scale = normalizer(warp.max(largest));
  const E head = scaled(h.v[0], scale);
  Real tail = 0;
  for (int i = h.lane + 1; i < h.size; i += 32) {
    tail = add_dot(scaled(h.v[i], scale), scaled(h.v[i], scale), tail);
  }
  tail = warp.sum(tail);
  warp.sync();
  if (tail == 0 && imag(head) == 0) {
    if (h.lane == 0) h.tau = element<E>(Real(0));
    return;
  }
  const Real beta = -copysign(sqrt(add_dot(head, head, tail)), real(head));
  const E divisor = element<E>(real(head) - beta, imag(head));
  for (int i = h.lane + 1; i < h.size; i += 32) h.v[i] = quotient(scaled(h.v[i], scale), divisor);
  if (h.lane != 0) return;
  h.v[0] = element<E>(beta / scale);
  h.tau = element<E>(-real(divisor) / beta, -imag(divisor) / beta);
}

/// A warp for each column to the right of the reflector.
template <class E, int Threads>
TILERY_SOLVER void reflect_columns(const Reflection& work) {
  const long long warp = thread_number<Threads>() / 32;
  const int columns = work.a.columns - work.step - 1;
  if (warp >= work.a.count * columns) return;
  const StoredReflector<E> h(work, warp / columns);
  h.template apply<false>(h.v + (warp % columns + 1) * work.a.rows, 1,
                          work.is_adjoint != 0 ? conj(h.tau) : h.tau);
}

/// A warp for each row of a square matrix, which is multiplied from the right.
template <class E, int Threads>
TILERY_SOLVER void reflect_rows(const Reflection& work) {
  const long long warp = thread_number<Threads>() / 32;
  const int n = work.a.rows;
  if (warp >= work.a.count * n) return;
  const StoredReflector<E> h(work, warp / n);
  h.template apply<true>(column_of<E>(work.a, warp / n, work.first_row) + warp % n, n, h.tau);
}

/// A warp for each matrix. The column that holds the reflector becomes that column of it.
template <class E, int Threads>
TILERY_SOLVER void expand_reflector(const Reflection& work) {
  const long long matrix = thread_number<Threads>() / 32;
  if (matrix >= work.a.count) return;
  const StoredReflector<E> h(work, matrix);
  const E factor = negative(h.tau);
  for (int i = h.lane - work.first_row; i < h.size; i += 32) {
    h.v[i] = i > 0    ? product(factor, h.v[i])
             : i == 0 ? element<E>(1 + real(factor), imag(factor))
                      : element<E>(RealOf<E>(0));
  }
}

}  // namespace tilery::linalg
