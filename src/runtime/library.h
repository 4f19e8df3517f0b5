#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"

namespace tilery::runtime {

/// A shared library that is loaded at run time and never unloaded.
class Library {
 public:
  /// The first of `paths` that loads. Otherwise a DeviceError: `missing`, and the loader's reason.
  Library(const std::vector<std::string>& paths, std::string_view missing) {
    std::string first_reason;
    for (const std::string& path : paths) {
      handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_reason.empty()) first_reason = dlerror();
    }
    fail<DeviceError>("{} ({})", missing, first_reason);
  }

  /// Converts to a pointer to any function.
  struct Address {
    void* address;

    template <class Signature>
    operator Signature*() const {
      return reinterpret_cast<Signature*>(address);
    }
  };

  Address find(const char* function) const {
    void* address = dlsym(handle_, function);
    if (address == nullptr) fail<DeviceError>("a library is too old: {}", dlerror());
    return {address};
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace tilery::runtime
