#pragma once

#include <cstddef>
#include <cstdint>

#include "core/immovable.h"

namespace tilery::runtime {

/// Host memory through which a tile travels to a device and back. The host's own stage is that
/// memory alone. Copies of different stages overlap each other and the kernels.
class Stage : Immovable {
 public:
  /// Waits for all that uses it.
  virtual ~Stage() = default;

  virtual std::byte* host() const = 0;
  /// The twin of `host` that kernels use.
  virtual std::byte* device() const { return host(); }

  /// Starts copying the first bytes to the device. Kernels that are launched later wait for that.
  virtual void send(std::int64_t /*bytes*/) {}
  /// Starts copying some back, once the kernels that were launched are done.
  virtual void fetch(std::int64_t /*offset*/, std::int64_t /*bytes*/) {}
  virtual void wait() {}
};

}  // namespace tilery::runtime
