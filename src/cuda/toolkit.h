#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cuda/driver.h"
#include "runtime/environment.h"
#include "runtime/library.h"

namespace tilery::cuda {

/// A library's file in each major version of the toolkit.
struct ToolkitNames {
  std::string cuda13;
  std::string cuda12;
};

/// Where a library of the CUDA toolkit may be: in NVIDIA's wheels, on the library path, in
/// CUDA_HOME, or in /usr/local/cuda. `driver` is as from `driver_version`.
inline std::vector<std::string> toolkit_paths(const ToolkitNames& library,
                                              int driver = driver_version()) {
  const std::vector<std::string> names{library.cuda13, library.cuda12};
  std::vector<std::string> folders{""};
  for (const auto& root : {runtime::environment_variable("CUDA_HOME"), {"/usr/local/cuda"}}) {
    if (root) folders.insert(folders.end(), {*root + "/lib64/", *root + "/lib/"});
  }
  std::vector<std::string> paths = runtime::wheel_paths(names);
  for (const std::string& folder : folders) {
    for (const std::string& name : names) paths.push_back(folder + name);
  }
  // A driver runs nothing of a later major version, though NVRTC still compiles without it.
  if (driver > 0 && driver < 13000) {
    std::ranges::stable_partition(
        paths, [&](const std::string& path) { return path.ends_with(library.cuda12); });
  }
  return paths;
}

}  // namespace tilery::cuda
