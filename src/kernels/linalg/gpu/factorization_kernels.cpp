#include "kernels/linalg/gpu/factorization_kernels.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/checked.h"
#include "kernels/linalg/gpu/launch.h"
#include "kernels/linalg/gpu/sources.h"
#include "runtime/supervision.h"

namespace tilery::linalg {
namespace {

constexpr int factorization_threads = 128;
constexpr int elements_filled_by_warp = 1 << 14;

}  // namespace

std::string factorization_source(DType dtype, std::string_view function, std::string_view parameter,
                                 std::string_view constants) {
  return kernel_source("factorizations.cuh", true, {factorization_threads}, parameter, dtype,
                       function, fmt::format("{}{}", factorization_threads, constants));
}

std::string elimination_source(DType dtype, Elimination kind, int n) {
  return factorization_source(dtype, "eliminate_each", "Eliminations",
                              fmt::format(", Elimination({}), {}", static_cast<int>(kind),
                                          kind == Elimination::determinant_of_lu ? 0 : n));
}

template <class Work>
void FactorizationKernels::launch(const std::string& source, std::int64_t threads,
                                  const Work& work) const {
  if (threads == 0) return;
  launch_solver(gpu_, source, ceil_div(threads, factorization_threads), factorization_threads, 0,
                work);
}

void FactorizationKernels::eliminate(Elimination kind, Eliminations work) const {
  // Neighbours then write neighbouring elements, which is worth their factoring the same matrix.
  work.group_size = 1;
  work.groups = std::max(work.columns, 1LL);
  launch(elimination_source(dtype_, kind, static_cast<int>(work.n)), work.count * work.groups,
         work);
}

void FactorizationKernels::fill(const Matrices& a, const bool* chosen, double value) const {
  const Filling work{a, chosen, value, ceil_div(a.size(), elements_filled_by_warp)};
  launch(factorization_source(dtype_, "fill_chosen", "Filling"),
         a.count * work.warps * cuda::warp_threads, work);
}

runtime::BufferPtr FactorizationKernels::addresses_of(const Matrices& a) const {
  auto list = gpu_.allocate(a.count * std::int64_t{sizeof(void*)});
  launch(factorization_source(dtype_, "list_matrices", "Listing"), a.count,
         Listing{a, reinterpret_cast<void**>(list->data)});
  return list;
}

void FactorizationKernels::reflect(std::string_view function, const Reflection& work,
                                   int warps_each) const {
  runtime::allow_interruption();
  launch(factorization_source(dtype_, function, "Reflection"),
         work.a.count * warps_each * cuda::warp_threads, work);
}

void FactorizationKernels::geqrf(const Matrices& a, void* taus) const {
  const int steps = std::min(a.rows, a.columns);
  for (int step = 0; step < steps; ++step) {
    const Reflection work{a, taus, steps, step, step, 1};
    reflect("find_reflector", work, 1);
    reflect("reflect_columns", work, a.columns - step - 1);
  }
}

void FactorizationKernels::gehrd(const Matrices& a, void* taus) const {
  const int steps = a.rows - 1;
  for (int step = 0; step < steps; ++step) {
    const Reflection work{a, taus, steps, step, step + 1, 1};
    reflect("find_reflector", work, 1);
    reflect("reflect_rows", work, a.rows);
    reflect("reflect_columns", work, a.columns - step - 1);
  }
}

void FactorizationKernels::orgqr(const Matrices& q, const void* taus, int reflectors) const {
  for (int step = reflectors - 1; step >= 0; --step) {
    const Reflection work{q, const_cast<void*>(taus), reflectors, step, step, 0};
    reflect("reflect_columns", work, q.columns - step - 1);
    reflect("expand_reflector", work, 1);
  }
}

}  // namespace tilery::linalg
