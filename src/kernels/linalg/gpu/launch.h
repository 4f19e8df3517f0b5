#pragma once

#include <cstdint>
#include <string>

#include "cuda/launch_work.h"

namespace tilery::linalg {

/// Runs a kernel of sources.h, whose one parameter is `work`.
template <class Work>
void launch_solver(cuda::Gpu& gpu, const std::string& source, std::int64_t blocks, int threads,
                   int shared_bytes, const Work& work) {
  cuda::launch_work(gpu, *gpu.load_kernel(source), blocks, threads, work, shared_bytes);
}

}  // namespace tilery::linalg
