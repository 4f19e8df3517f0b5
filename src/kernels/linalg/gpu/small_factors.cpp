#include "kernels/linalg/small_factors.h"

#include "kernels/linalg/gpu/launch.h"
#include "kernels/linalg/gpu/sources.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {

void factor_on_gpu(int index, DType dtype, FactorForm form, const FactorBatch& batch) {
  const FactorKernel layout(dtype, form);
  // One launch will do: the results of 2^31 blocks would take half a terabyte.
  launch_solver(cuda::Gpu::get(index), layout.source(),
                kernel::tile_count<std::int64_t>(batch.count, layout.teams),
                layout.teams * layout.team_size, layout.shared_bytes(), batch);
}

}  // namespace tilery::linalg
