#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <ostream>
#include <vector>

#include "tilery/creation.h"
#include "tilery/device.h"

namespace tilery {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(Device device, std::ostream* stream) {
  *stream << (device.is_cuda() ? "cuda" : "cpu");
}

}  // namespace tilery

namespace tilery::test {

/// A test that runs once on each device, and skips a device that is missing.
class OnDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (!is_available(device())) GTEST_SKIP() << describe(device());
  }

  static Device device() { return GetParam(); }

  template <Element T>
  static Tensor put(const std::vector<T>& values, const Shape& shape = {-1}) {
    return asarray(values, shape, {.device = device()});
  }

  template <Element T>
  static Tensor put(std::initializer_list<T> values, const Shape& shape = {-1}) {
    return asarray(values, shape, {.device = device()});
  }

  /// Creation options for this device: `ones({3}, as(float32))`.
  static CreationOptions as(DType dtype) { return {.dtype = dtype, .device = device()}; }
};

}  // namespace tilery::test

/// Runs the TEST_Ps of `Suite`, which is an OnDevice or an alias of it, as Suite.Test/cpu and
/// Suite.Test/cuda.
#define TILERY_ON_EACH_DEVICE(Suite)                                                           \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                            \
                           testing::Values(::tilery::Device::cpu(), ::tilery::Device::cuda()), \
                           testing::PrintToStringParamName())
