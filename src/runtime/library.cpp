#include "runtime/library.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "runtime/environment.h"
#include "runtime/fork.h"

namespace tilery::runtime {
namespace {

/// Wheels can lie in several folders of Python's path, where their own search paths do not reach.
/// So a dependency that the loader reports missing is looked for in all, and loaded first.
void* load(const std::string& path, std::string& reason) {
  std::vector<std::string> tried{std::filesystem::path(path).filename()};
  while (true) {
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    reason = dlerror();
    const std::string name = reason.substr(0, reason.find(':'));
    if (name.find('/') != std::string::npos || std::ranges::count(tried, name) > 0) return nullptr;
    tried.push_back(name);
    const std::vector<std::string> found = wheel_paths({name});
    if (found.empty() || load(found.front(), reason) == nullptr) return nullptr;
  }
}

}  // namespace

std::vector<std::string> wheel_paths(const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  std::istringstream folders(environment_variable("TILERY_WHEEL_FOLDERS").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const std::string& name : names) {
      const std::string path = folder + "/" + name;
      if (std::error_code ignored; std::filesystem::exists(path, ignored)) paths.push_back(path);
    }
  }
  return paths;
}

Library::Library(const std::vector<std::string>& paths, std::string_view missing) {
  std::string first_reason;
  for (const std::string& path : paths) {
    std::string reason;
    handle_ = load(path, reason);
    if (handle_ != nullptr) {
      ForkGuard::precede_fork_handlers();
      return;
    }
    if (first_reason.empty()) first_reason = reason;
  }
  fail<DeviceError>("{} ({})", missing, first_reason);
}

}  // namespace tilery::runtime
