#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "cuda/gpu.h"
#include "runtime/counters.h"

namespace tilery::cuda {

/// Runs a kernel whose one parameter is the struct `work`, and counts the launch.
template <class Work>
void launch_work(Gpu& gpu, const Function& function, std::int64_t blocks, int threads,
                 const Work& work, int shared_bytes = 0) {
  static_assert(sizeof(Work) <= max_parameters * sizeof(std::uint64_t));
  ++runtime::counters().launches;
  const LaunchShape shape{static_cast<unsigned>(blocks), static_cast<unsigned>(threads),
                          static_cast<unsigned>(shared_bytes)};
  gpu.launch(function, shape, std::bit_cast<std::array<std::uint64_t, sizeof(Work) / 8>>(work));
}

template <class Work>
void launch_work(Gpu& gpu, const std::string& source, std::int64_t blocks, int threads,
                 const Work& work, int shared_bytes = 0) {
  launch_work(gpu, *gpu.load_kernel(source), blocks, threads, work, shared_bytes);
}

}  // namespace tilery::cuda
