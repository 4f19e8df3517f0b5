// A simulated diffusion MRI scan. Diffusivities are in µm²/ms.
#pragma once

#include <numbers>

#include "common.h"

namespace example {

constexpr int side = 192;
constexpr int slices = 9;
constexpr int repeats = 4;     // of each measurement
constexpr double b_value = 1;  // ms/µm²
constexpr double along_fibre = 1.7;
constexpr double across_fibre = 0.3;
constexpr double elsewhere = 0.8;

/// [slices, side, side, 3, 3]: where bundles of nerve fibres run, water moves fastest along them.
inline ty::Tensor true_tensors(ty::Device device) {
  const auto axis = ty::linspace(-1, 1, side, {.device = device});
  const auto depth = ty::linspace(-0.04, 0.04, slices, {.device = device});
  const auto grid =
      ty::broadcast_arrays({axis, axis[{ellipsis, newaxis}], depth[{ellipsis, newaxis, newaxis}]});
  const auto &x = grid[0], &y = grid[1], &z = grid[2];
  const auto radius = ty::hypot(x, y);
  const auto zero = ty::zeros_like(x);
  const auto one = ty::ones_like(x);

  struct Bundle {
    ty::Tensor distance;  // from its centre
    ty::Tensor direction;
  };
  const Bundle bundles[] = {{ty::hypot(radius - 0.78, z), ty::stack({-y, x, zero}, -1)},  // a ring
                            {ty::hypot(y - 0.2 * ty::sin(5 * x), z),
                             ty::stack({one, ty::cos(5 * x), zero}, -1)},              // a wave
                            {ty::hypot(x, z), ty::stack({zero, one, 2 * y * y}, -1)},  // a ramp
                            {ty::hypot(ty::abs(x) - 0.3, y + 0.4 * ty::sign(x)),
                             ty::stack({zero, zero, one}, -1)}};  // two columns

  const auto identity = ty::eye(3, 3, {.device = device});
  auto filled = zero[{ellipsis, newaxis, newaxis}];
  auto sum = filled * identity;
  for (const auto& [distance, direction] : bundles) {
    const auto share = ty::sigmoid((0.1 - distance) * 120)[{ellipsis, newaxis, newaxis}];
    const auto axial =
        outer(direction / ty::sqrt(ty::sum(direction * direction, {.axes = -1, .keepdims = true})));
    sum += share * (across_fibre * identity + (along_fibre - across_fibre) * axial);
    filled += share;
  }
  return (sum + ty::maximum(1 - filled, 0) * elsewhere * identity) / ty::maximum(filled, 1);
}

/// [3, 3, 7]: g gᵀ for no gradient and for the six axes g of an icosahedron.
inline ty::Tensor gradients(ty::Device device) {
  constexpr double p = std::numbers::phi;
  const auto g =
      ty::asarray<double>({0, 0, 0, 0, 1, p, 0, -1, p, 1, p, 0, -1, p, 0, p, 0, 1, p, 0, -1},
                          {7, 3}, {.device = device});
  return ty::moveaxis(outer(g) / (1 + p * p), 0, -1);
}

/// [3, 3, 7]: the weights that turn log signals into a tensor, in closed form for these axes.
inline ty::Tensor fit_weights(const ty::Tensor& dyads) {
  const auto identity = ty::eye(3, 3, {.device = dyads.device()})[{ellipsis, newaxis}];
  auto weights = (identity - 5 * dyads) / (4 * b_value);
  weights[{ellipsis, 0}] = -ty::sum(weights[{ellipsis, ty::Slice{1}}], {.axes = -1});
  return weights;
}

struct Scan {
  /// int16 [slices, side, side, measurements], with noise.
  ty::Tensor signal;
  /// float32 [3, 3, measurements]: the least-squares weights of the log signals.
  ty::Tensor weights;
};

inline Scan simulate_scan(const ty::Tensor& tensors) {
  const auto dyads = gradients(tensors.device());
  ty::eval(tensors, dyads);
  const auto decay = b_value * ty::sum(tensors[{ellipsis, newaxis}] * dyads, {.axes = {-3, -2}});
  const auto clean = ty::tile(ty::exp(-decay), {repeats});
  const auto noisy = clean + 0.02 * normal_noise(clean.shape(), clean.device());
  Scan scan{ty::astype(ty::round(10000 * noisy), ty::int16),
            ty::astype(ty::tile(fit_weights(dyads), {repeats}) / repeats, ty::float32)};
  ty::eval(scan.signal, scan.weights);
  return scan;
}

}  // namespace example
