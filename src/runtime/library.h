#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"

namespace tilery::runtime {

/// The files of these names in the Python wheels that the package found when it was imported.
std::vector<std::string> wheel_paths(const std::vector<std::string>& names);

/// A shared library that is loaded at run time and never unloaded.
class Library {
 public:
  /// The first of `paths` that loads. Otherwise a DeviceError: `missing`, and the loader's reason.
  Library(const std::vector<std::string>& paths, std::string_view missing);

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

  /// Null if the library lacks it.
  Address find_optional(const char* function) const { return {dlsym(handle_, function)}; }

 private:
  void* handle_ = nullptr;
};

}  // namespace tilery::runtime
