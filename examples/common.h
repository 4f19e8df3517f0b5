#pragma once

#include <tilery/tilery.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <vector>

namespace example {

namespace ty = tilery;
using ty::ellipsis;
using ty::newaxis;

inline ty::Device gpu_or_else_cpu() {
  return ty::is_available(ty::Device::cuda()) ? ty::Device::cuda() : ty::Device::cpu();
}

inline ty::Tensor outer(const ty::Tensor& v) {
  return ty::expand_dims(v, -1) * ty::expand_dims(v, -2);
}

/// float32, with mean 0 and variance 1.
inline ty::Tensor normal_noise(const ty::Shape& shape, ty::Device device) {
  static std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> values(ty::zeros(shape).size());
  for (float& value : values) value = normal(random);
  return ty::asarray(values, shape, {.device = device});
}

/// The median of five calls, which leaves out the first call's compiling.
double milliseconds(const auto& work) {
  std::array<double, 5> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[2];
}

}  // namespace example
