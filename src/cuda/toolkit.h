#pragma once

#include <string>
#include <vector>

#include "core/dtype.h"

namespace tilery::cuda {

/// A library's file in each major version of the toolkit.
struct ToolkitNames {
  std::string cuda13;
  std::string cuda12;
};

/// The latest CUDA whose libraries serve the driver and all its GPUs, in the form of
/// `driver_version`. Asking starts the driver.
int usable_cuda_version();

/// Where a library of the CUDA toolkit may be: in NVIDIA's wheels, on the library path, in
/// CUDA_HOME, or in /usr/local/cuda. Files of a later major version than `latest`, if that is not
/// 0, come last.
std::vector<std::string> toolkit_paths(const ToolkitNames& library,
                                       int latest = usable_cuda_version());

/// The cudaDataType of float32, float64, complex64 or complex128.
inline int type_code(DType dtype) {
  if (dtype == real_dtype(dtype)) return dtype == float32 ? 0 : 1;
  return dtype == complex64 ? 4 : 5;
}

}  // namespace tilery::cuda
