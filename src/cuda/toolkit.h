#pragma once

#include <string>
#include <vector>

#include "runtime/environment.h"
#include "runtime/library.h"

namespace tilery::cuda {

/// Where a library of the CUDA toolkit may be, under any of `names`: in NVIDIA's wheels, on the
/// library path, in CUDA_HOME, or in /usr/local/cuda.
inline std::vector<std::string> toolkit_paths(const std::vector<std::string>& names) {
  std::vector<std::string> folders{""};
  for (const auto& root : {runtime::environment_variable("CUDA_HOME"), {"/usr/local/cuda"}}) {
    if (root) folders.insert(folders.end(), {*root + "/lib64/", *root + "/lib/"});
  }
  std::vector<std::string> paths = runtime::wheel_paths(names);
  for (const std::string& folder : folders) {
    for (const std::string& name : names) paths.push_back(folder + name);
  }
  return paths;
}

}  // namespace tilery::cuda
