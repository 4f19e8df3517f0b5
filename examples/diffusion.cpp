// Simulates a diffusion MRI scan of a ring of nerve fibres, fits a diffusion tensor to each voxel
// in one fused expression, and compares the fit with the truth. Uses a GPU if there is one.
#include <tilery/tilery.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <numbers>

namespace ty = tilery;
using ty::ellipsis;
using ty::newaxis;

namespace {

constexpr int side = 48;
constexpr int repeats = 9;        // of each measurement
constexpr double b_value = 1000;  // s/mm²

ty::Tensor outer(const ty::Tensor& v) { return ty::expand_dims(v, -1) * ty::expand_dims(v, -2); }

/// [side, side, side, 3, 3], in mm²/s: water moves fastest along the fibres.
ty::Tensor true_tensors(ty::Device device) {
  const auto axis = ty::linspace(-1, 1, side, {.device = device});
  const auto grid =
      ty::broadcast_arrays({axis[{ellipsis, newaxis, newaxis}], axis[{ellipsis, newaxis}], axis});
  const auto radius = ty::hypot(grid[1], grid[2]);
  const auto in_ring = ty::hypot(radius - 0.65, grid[0]) < 0.25;
  const auto fibre = ty::stack({ty::zeros_like(radius), -grid[2] / radius, grid[1] / radius}, -1);
  const auto identity = ty::eye(3, 3, {.device = device});
  return ty::where(in_ring[{ellipsis, newaxis, newaxis}], 3e-4 * identity + 14e-4 * outer(fibre),
                   8e-4 * identity);
}

/// [3, 3, 7]: g gᵀ for no gradient and for the six axes g of an icosahedron.
ty::Tensor gradients(ty::Device device) {
  constexpr double p = std::numbers::phi;
  const auto g =
      ty::asarray<double>({0, 0, 0, 0, 1, p, 0, -1, p, 1, p, 0, -1, p, 0, p, 0, 1, p, 0, -1},
                          {7, 3}, {.device = device});
  return ty::moveaxis(outer(g) / (1 + p * p), 0, -1);
}

/// [3, 3, 7]: the weights that turn log signals into a tensor, in closed form for these axes.
ty::Tensor fit_weights(const ty::Tensor& dyads) {
  const auto identity = ty::eye(3, 3, {.device = dyads.device()})[{ellipsis, newaxis}];
  auto weights = (identity - 5 * dyads) / (4 * b_value);
  weights[{ellipsis, 0}] = -ty::sum(weights[{ellipsis, ty::Slice{1}}], {.axes = -1});
  return weights;
}

ty::Tensor fit(const ty::Tensor& scan, const ty::Tensor& weights) {
  const auto log_signal = ty::log(ty::maximum(ty::astype(scan, ty::float64), 1));
  return ty::sum(log_signal[{ellipsis, newaxis, newaxis, ty::Slice{}}] * weights, {.axes = -1});
}

double milliseconds_to_evaluate(const ty::Tensor& x) {
  const auto start = std::chrono::steady_clock::now();
  ty::eval(x);
  ty::synchronize(x.device());
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main() {
  const auto device = ty::is_available(ty::Device::cuda()) ? ty::Device::cuda() : ty::Device::cpu();
  const auto truth = true_tensors(device);
  const auto dyads = ty::tile(gradients(device), {repeats});
  const auto weights = ty::tile(fit_weights(gradients(device)), {repeats}) / repeats;
  ty::eval(truth, dyads, weights);
  const auto decay = b_value * ty::sum(truth[{ellipsis, newaxis}] * dyads, {.axes = {-3, -2}});
  const auto scan = ty::astype(ty::round(30000 * ty::exp(-decay)), ty::int16);
  ty::eval(scan);

  const auto tensors = fit(scan, weights);
  std::cout << ty::describe(device) << "\n\nFitting tensors to an int16 scan of shape "
            << ty::to_string(scan.shape()) << ":\n\n"
            << ty::explain(tensors) << '\n';
  std::cout << "First call: " << milliseconds_to_evaluate(tensors) << " ms\n";
  std::cout << "Again:      " << milliseconds_to_evaluate(fit(scan, weights)) << " ms\n\n";

  const auto in_fibre = tensors[{side / 2, side / 4, side / 4}];
  const auto error = ty::max(ty::abs(tensors - truth)).item<double>();
  std::cout << "A voxel in the fibres, in µm²/ms:\n"
            << ty::round(in_fibre * 1e5) / 100 << '\n'
            << "Largest error, from rounding the scan: " << error * 1e3 << " µm²/ms\n";
  return error < 1e-6 ? 0 : 1;
}
