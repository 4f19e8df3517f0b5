#pragma once

#include <cstdint>
#include <string>

#include "tilery/export.h"

namespace tilery {

/// Where a tensor lives and its kernels run. Naming a device starts nothing.
class Device {
 public:
  constexpr Device() = default;
  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return Device(index); }

  constexpr bool is_cuda() const { return cuda_; }
  constexpr int index() const { return index_; }
  friend constexpr bool operator==(Device, Device) = default;

 private:
  explicit constexpr Device(int index) : cuda_(true), index_(index) {}

  bool cuda_ = false;
  int index_ = 0;
};

/// "cpu" or "cuda:0".
TILERY_API std::string to_string(Device device);

/// Whether tensors can be put on `device`. `describe` says what is missing if not.
TILERY_API bool is_available(Device device);

/// One line: the processor and its vector unit, or the GPU, or why it cannot be used.
TILERY_API std::string describe(Device device);

/// Waits for the kernels that were started on `device`. Reading values waits by itself.
TILERY_API void synchronize(Device device);

}  // namespace tilery
