#pragma once

#include "tilery/device.h"

namespace tilery::kernels {

/// The kernels of one device that are not generated from expressions, and what suits them. Only
/// running one needs the hardware.
class Library {
 public:
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  virtual ~Library() = default;
};

const Library& library_of(Device device);

}  // namespace tilery::kernels
