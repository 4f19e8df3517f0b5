#include "kernels/convolution/direct.h"

#include "kernels/vector/instruction_sets.h"

namespace tilery::convolution {

TILERY_DECLARE_FOR_EACH_SET(template <class T> void convolve(const Job& job))

void convolve_on_cpu(const Job& job) {
  if (job.dtype == float32) return TILERY_FOR_HOST(convolve<float>)(job);
  TILERY_FOR_HOST(convolve<double>)(job);
}

}  // namespace tilery::convolution
