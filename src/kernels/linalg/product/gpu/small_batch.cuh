// Batches of small products. A team of threads moves each matrix once, along its lines in memory.
#pragma once

#include "kernels/linalg/gpu/packet.cuh"
#include "kernels/linalg/product/gpu/batch.cuh"

namespace tilery::linalg {

/// Calls `visit(step, line, place)` for a thread's share of `Lines` lines of `Length` elements.
template <int Lines, int Length, int TeamSize, class Visit>
TILERY_SOLVER void for_own_elements(int rank, Visit visit) {
#pragma unroll
  for (int step = 0; step * TeamSize < Lines * Length; ++step) {
    const unsigned number = step * TeamSize + rank;
    if (number < Lines * Length) visit(step, number / Length, number % Length);
  }
}

/// A factor on its way to shared memory, where its `Terms` rows have `Width` elements. All loads
/// are in flight before the first is stored.
template <class E, int Terms, int Width, bool LiesAlongTerms, int TeamSize>
struct Factor {
  static constexpr int lines = LiesAlongTerms ? Width : Terms;
  static constexpr int length = LiesAlongTerms ? Terms : Width;

  E held[(Terms * Width + TeamSize - 1) / TeamSize];

  TILERY_SOLVER Factor(const E* matrix, long long term_step, long long width_step, int rank) {
    const long long pitch = LiesAlongTerms ? width_step : term_step;
    for_own_elements<lines, length, TeamSize>(rank, [&](int step, unsigned line, unsigned place) {
      held[step] = matrix[line * pitch + place];
    });
  }

  TILERY_SOLVER void put(E* rows, int pitch, int rank) const {
    for_own_elements<lines, length, TeamSize>(rank, [&](int step, unsigned line, unsigned place) {
      rows[LiesAlongTerms ? place * pitch + line : line * pitch + place] = held[step];
    });
  }
};

template <class E, ProductForm Form, int Teams>
TILERY_SOLVER void multiply_small_batch(const ProductJob& job) {
  constexpr int side = ProductForm::side;
  constexpr int team_size = Form.team_size();
  constexpr int a_pitch = Form.pitch(Form.m);
  constexpr int pitch = Form.pitch(Form.n);
  constexpr int squares_across = Form.squares(Form.n);
  constexpr int elements = Form.elements();
  const unsigned team = threadIdx.x / team_size;
  const unsigned rank = threadIdx.x % team_size;
  const long long own = static_cast<long long>(blockIdx.x) * Teams + team;
  // Past the end a team does the last product again, so that all come to the barriers.
  const long long number = min(own, job.count - 1);
  const Operands<E> at = operands_of<E>(job, number);

  E* const space = shared_memory<E>() + team * elements;
  E* const b_rows = space + Form.k * a_pitch;
  const Factor<E, Form.k, Form.m, !Form.is_a_transposed, team_size> a(at.a, job.summed.a,
                                                                      job.rows.a, rank);
  const Factor<E, Form.k, Form.n, Form.is_b_transposed, team_size> b(at.b, job.summed.b,
                                                                     job.columns.b, rank);
  a.put(space, a_pitch, rank);
  b.put(b_rows, pitch, rank);
  __syncthreads();

  const int top = rank / squares_across * side;
  const int left = rank % squares_across * side;
  E sums[side][side] = {};
  TILERY_UNROLL_TERMS
  for (int term = 0; term < Form.k; ++term) {
    E column[side];
    E row[side];
    load_packets(column, space + term * a_pitch + top);
    load_packets(row, b_rows + term * pitch + left);
#pragma unroll
    for (int i = 0; i < side; ++i) {
#pragma unroll
      for (int j = 0; j < side; ++j) sums[i][j] = add_product(column[i], row[j], sums[i][j]);
    }
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < side; ++i) store_packets(sums[i], space + (top + i) * pitch + left);
  __syncthreads();

  if (own != number) return;
  for_own_elements<Form.m, Form.n, team_size>(rank, [&](int, unsigned line, unsigned place) {
    at.c[line * job.rows.c + place] = space[line * pitch + place];
  });
}

}  // namespace tilery::linalg
