#include <fmt/core.h>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "exec/streaming/sweep.h"
#include "exec/streaming/team.h"
#include "ops/build.h"
#include "ops/eigh_problem.h"
#include "runtime/supervision.h"

namespace tilery::ops {
namespace {

using exec::Home;

enum Part : std::uint8_t { input, values, vectors, status, sweeps, part_total };

/// A dense solver gives column-major vectors.
void solve_and_transpose(const linalg::Eigensolver& solver, linalg::Batch batch, DType dtype,
                         const exec::Scope& scope) {
  const Shape shape{batch.count, batch.n, batch.n};
  const Device device = scope.options().device;
  const auto columns = scope.backend().allocate(byte_count(shape, dtype));
  const auto rows =
      std::make_shared<runtime::Buffer>(runtime::Buffer{static_cast<std::byte*>(batch.vectors),
                                                        columns->bytes,
                                                        device,
                                                        runtime::Buffer::Origin::allocated,
                                                        {}});
  batch.vectors = columns->data;
  solver.solve(batch);
  const Tensor transposed =
      make_stored(columns, 0, dtype, shape, {shape[1] * shape[2], 1, shape[1]});
  exec::write(graph::Handle::node(transposed), {rows, 0, row_major_strides(shape)});
}

/// Variable 0 counts matrices, and the other two their rows and columns.
tiles::Footprint footprint_of(const EighProblem& problem, const Strides& strides,
                              std::span<const Home> homes) {
  const std::int64_t n = problem.batch.n;
  const index::Map at = index::identity_map(3);
  const std::array<tiles::Touch, part_total> touches{{
      {input, itemsize(problem.dtype), false, index::dot(at, strides)},
      {values, itemsize(real_dtype(problem.dtype)), true, at[0] * n + at[1]},
      {vectors, itemsize(problem.dtype), true, (at[0] * n + at[1]) * n + at[2]},
      {status, itemsize(uint8), true, at[0]},
      {sweeps, itemsize(int32), true, at[0]},
  }};
  tiles::Footprint footprint{problem.matrices.shape(), {0}, {}};
  for (const tiles::Touch& touch : touches) {
    if (homes[touch.buffer].buffer) footprint.touches.push_back(touch);
  }
  return footprint;
}

}  // namespace

void stream_eigh(exec::Scope& scope, const EighProblem& problem, const Home& values_home,
                 const Home& vectors_home, linalg::EighReport* report) {
  const runtime::Work work;
  const graph::Stored matrices = exec::stored_in_place(graph::Handle::node(problem.matrices));
  const std::int64_t count = problem.batch.count;
  const int n = problem.batch.n;
  std::array<Home, part_total> homes{Home{matrices.buffer, matrices.byte_offset}, values_home,
                                     vectors_home};
  if (report != nullptr) {
    homes[status] = scope.allocate(count);
    homes[sweeps] = scope.allocate(byte_count({count}, int32));
  }
  std::optional<linalg::Eigensolver> solver;
  exec::together(scope.team(), [&] {
    solver.emplace(scope.backend(), scope.options().device, problem.dtype, n, problem.by_jacobi);
  });

  const tiles::Footprint footprint = footprint_of(problem, matrices.strides, homes);
  const auto launch = [&](const tiles::Tile& tile, std::span<std::byte* const> pointers) {
    std::array<std::byte*, part_total> first{};
    for (std::size_t i = 0; i < tile.places.size(); ++i) {
      const auto& [slot, address] = tile.places[i];
      const tiles::Touch& touch = footprint.touches[i];
      first[touch.buffer] = pointers[slot] + address.constant() * touch.value_bytes;
    }
    Strides strides(3);
    for (const auto& [stride, atom] : tile.places[input].address.terms())
      strides[atom->var] = stride;
    linalg::Batch batch = problem.reading(problem.batch, first[input], strides);
    batch.count = tile.box[0].size;
    // The solver always writes values.
    const auto unwanted =
        first[values] != nullptr
            ? nullptr
            : scope.backend().allocate(byte_count({batch.count, n}, real_dtype(problem.dtype)));
    batch.values = unwanted ? unwanted->data : first[values];
    batch.vectors = first[vectors];
    batch.status = reinterpret_cast<unsigned char*>(first[status]);
    batch.sweeps = reinterpret_cast<int*>(first[sweeps]);
    if (!solver->is_dense() || batch.vectors == nullptr) return solver->solve(batch);
    solve_and_transpose(*solver, batch, problem.dtype, scope);
  };
  const bool wants_vectors = vectors_home.buffer != nullptr;
  const auto touched = byte_count({wants_vectors ? 2 : 1, n, n}, problem.dtype);
  const auto weight =
      static_cast<int>((values_home.buffer ? 1 : 2) +
                       ceil_div(solver->working_bytes_each(n, wants_vectors), touched));
  exec::run(scope, {fmt::format("eigh of a {0} x {0} matrix", n), footprint, launch, weight},
            homes);

  if (report == nullptr) return;
  const Strides strides = row_major_strides(problem.batch_shape);
  *report = {make_stored(homes[status].buffer, 0, uint8, problem.batch_shape, strides),
             make_stored(homes[sweeps].buffer, 0, int32, problem.batch_shape, strides)};
}

}  // namespace tilery::ops
