#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "runtime/digest.h"
#include "runtime/recent.h"

namespace tilery::runtime {

/// One device's loaded kernels, by source text, in front of the disk cache and the compiler.
/// Any thread may call it. Threads compile side by side, so two may compile the same source.
class KernelCache {
 public:
  /// Unloads its code when the last holder drops it.
  using Kernel = std::shared_ptr<const void>;

  struct Toolchain {
    /// All that decides a binary besides its source: target, compiler version, options, headers.
    std::string identity;
    std::function<std::string(const std::string& source)> compile;
    std::function<Kernel(const std::string& binary)> load;
  };

  /// Holds the `capacity` kernels that were last asked for.
  explicit KernelCache(Toolchain toolchain, std::size_t capacity = 1024);

  Kernel get(const std::string& source);
  /// Null unless it is loaded.
  Kernel find(const std::string& source);

 private:
  Kernel build(Digest key, const std::string& source) const;

  Toolchain toolchain_;
  Digest identity_;
  Recent<Digest, void> loaded_;
};

}  // namespace tilery::runtime
