#pragma once

#include "cuda/cuda_writer.h"

// A step of a pass is the values of `ir::states`, and may hold several elements of a reduction.
namespace tilery::cuda {

/// `step` if `condition` holds, and otherwise the identity for each of its elements.
std::vector<Symbol> or_identity(CudaWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass,
                                const std::string& condition, std::vector<Symbol> step);

/// The state of all `steps`. It needs no merge with the identity.
std::vector<Symbol> merge_batch(CudaWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass,
                                std::span<const std::vector<Symbol>> steps);

}  // namespace tilery::cuda
