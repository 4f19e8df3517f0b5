#include "cuda/toolkit.h"

#include <algorithm>

#include "cuda/driver.h"
#include "runtime/environment.h"
#include "runtime/library.h"

namespace tilery::cuda {
namespace {

constexpr int cuda_13 = 13000;
constexpr int oldest_architecture_of_cuda_13 = 75;

}  // namespace

int usable_cuda_version() {
  int count = 0;
  driver().device_count(&count);
  for (int index = 0; index < count; ++index) {
    int device = 0;
    driver().get_device(&device, index);
    if (architecture_of(device) < oldest_architecture_of_cuda_13) return cuda_13 - 1;
  }
  return driver_version();
}

std::vector<std::string> toolkit_paths(const ToolkitNames& library, int latest) {
  const std::vector<std::string> names{library.cuda13, library.cuda12};
  std::vector<std::string> folders{""};
  for (const auto& root : {runtime::environment_variable("CUDA_HOME"), {"/usr/local/cuda"}}) {
    if (root) folders.insert(folders.end(), {*root + "/lib64/", *root + "/lib/"});
  }
  std::vector<std::string> paths = runtime::wheel_paths(names);
  for (const std::string& folder : folders) {
    for (const std::string& name : names) paths.push_back(folder + name);
  }
  if (latest > 0 && latest < cuda_13) {
    std::ranges::stable_partition(
        paths, [&](const std::string& path) { return path.ends_with(library.cuda12); });
  }
  return paths;
}

}  // namespace tilery::cuda
