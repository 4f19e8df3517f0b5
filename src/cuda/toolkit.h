#pragma once

#include <string>
#include <vector>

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

}  // namespace tilery::cuda
