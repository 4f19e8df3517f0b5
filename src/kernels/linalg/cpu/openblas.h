#pragma once

#include <cstdint>
#include <functional>

#include "runtime/library.h"

// OpenBLAS, which is loaded on first use. Its integers have 32 bits.
namespace tilery::linalg {

/// A function by its plain name, such as "dgetrf_" or "cblas_dgemm". Only for `work` and `task`
/// below, which may keep the address in a static variable.
runtime::Library::Address find_in_openblas(const char* name);

/// Calls `work`, in which each call of OpenBLAS uses `threads`. That count belongs to the process,
/// so callers take turns. `work` may use `parallel_for`, but it is never interrupted or forked.
void with_openblas(int threads, const std::function<void()>& work);

/// A factorization's threads meet for every column, so a small one is faster with few.
inline constexpr std::int64_t factorization_cost_per_thread = 1 << 25;

/// How many of `count` problems `share_openblas` works on at once.
int openblas_workers(std::int64_t count);

/// Calls `task(worker, i)` for every i in [0, count): side by side, or in turn with
/// threads inside OpenBLAS. No two running tasks have the same `worker`, which is below `workers`.
/// `cost`, about the multiplications of one task, spaces the chances to be interrupted. A
/// task in turn gets a thread for each `cost_per_thread`.
void share_openblas(int workers, std::int64_t count, std::int64_t cost,
                    const std::function<void(int worker, std::int64_t i)>& task,
                    std::int64_t cost_per_thread = factorization_cost_per_thread);

}  // namespace tilery::linalg
