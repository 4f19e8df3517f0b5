#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include "cuda/gpu.h"
#include "runtime/counters.h"

namespace tilery::linalg {

/// Runs a kernel of sources.h, whose one parameter is `work`.
template <class Work>
void launch_solver(cuda::Gpu& gpu, const std::string& source, std::int64_t blocks, int threads,
                   int shared_bytes, const Work& work) {
  ++runtime::counters().launches;
  const cuda::LaunchShape shape{static_cast<unsigned>(blocks), static_cast<unsigned>(threads),
                                static_cast<unsigned>(shared_bytes)};
  gpu.launch(*gpu.load_kernel(source), shape,
             std::bit_cast<std::array<std::uint64_t, sizeof(Work) / 8>>(work));
}

}  // namespace tilery::linalg
