#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cuda/gpu.h"
#include "tilery/dtype.h"
#include "tilery/shape.h"

namespace tilery::fft {

inline constexpr int max_cufft_rank = 3;

/// Unscaled transforms between two blocks that do not overlap, and are aligned like a complex
/// number. The complex side of a real transform has n / 2 + 1 elements along its last axis.
struct CufftJob {
  std::string_view operation;
  Shape lengths;
  std::int64_t count;
  bool is_inverse;
  DType from;
  DType to;
  /// Overwritten if the result is real, and must then be Hermitian.
  const std::byte* input;
  /// Whether the batch is the input's last axis, and not its first. It is the output's first.
  bool is_interleaved;
  std::byte* output;
};

/// Queues the job. cuFFT is loaded on first use.
void call_cufft(cuda::Gpu& gpu, const CufftJob& job);

}  // namespace tilery::fft
