// Compiled for each instruction set.
#include "kernels/fft/cpu/across.h"
#include "kernels/fft/cpu/along.h"

namespace tilery::fft::TILERY_INSTRUCTION_SET {

template <class T>
bool transform_batch(const Plan<T>& plan, const Batch& batch) {
  return batch.across < 0 ? transform_along(plan, batch) : transform_across(plan, batch);
}

template bool transform_batch(const Plan<float>&, const Batch&);
template bool transform_batch(const Plan<double>&, const Batch&);

}  // namespace tilery::fft::TILERY_INSTRUCTION_SET
