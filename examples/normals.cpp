// Estimates the normals of a noisy point cloud on a torus. The points near a place on a surface
// spread least along its normal, so that is the first eigenvector of their covariance.
#include <iomanip>
#include <iostream>
#include <numbers>

#include "common.h"

using namespace example;

namespace {

constexpr int steps = 256;  // around each circle of the torus
constexpr int neighbours = 32;

/// At the angles `u` around the hole and `v` around the tube.
ty::Tensor torus_normal(const ty::Tensor& u, const ty::Tensor& v) {
  return ty::stack({ty::cos(u) * ty::cos(v), ty::sin(u) * ty::cos(v), ty::sin(v)}, -1);
}

ty::Tensor torus_point(const ty::Tensor& u, const ty::Tensor& v) {
  return torus_normal(u, ty::zeros_like(v)) + 0.4 * torus_normal(u, v);
}

/// From [..., neighbours, 3] to [..., 3].
ty::Tensor estimate_normals(const ty::Tensor& points) {
  const auto offsets = points - ty::mean(points, {.axes = -2, .keepdims = true});
  const auto covariance = ty::mean(outer(offsets), {.axes = -3});
  return ty::linalg::eigh(covariance).eigenvectors[{ellipsis, 0}];
}

}  // namespace

int main() {
  const auto device = gpu_or_else_cpu();
  const auto angles = ty::linspace(0, 2 * std::numbers::pi, steps,
                                   {.dtype = ty::float32, .device = device, .endpoint = false});
  const auto places = ty::broadcast_arrays({angles[{ellipsis, newaxis}], angles});
  const auto scatter = [&](const ty::Tensor& angle) {
    return angle[{ellipsis, newaxis}] + 0.05 * normal_noise({steps, steps, neighbours}, device);
  };
  auto points = torus_point(scatter(places[0]), scatter(places[1]));
  points += 0.001 * normal_noise(points.shape(), device);
  ty::eval(points);

  ty::Tensor normals;
  const double time = milliseconds([&] {
    ty::eval(normals = estimate_normals(points));
    ty::synchronize(device);
  });

  // A covariance cannot tell inward from outward.
  const auto cosines = ty::abs(ty::sum(normals * torus_normal(places[0], places[1]), {.axes = -1}));
  const auto degrees = ty::acos(ty::minimum(cosines, 1)) * (180 / std::numbers::pi);
  const auto mean = ty::mean(degrees).item<double>();
  const auto worst = ty::max(degrees).item<double>();
  std::cout << std::fixed << std::setprecision(2) << ty::describe(device) << '\n'
            << steps * steps << " normals from " << neighbours << " neighbours each in " << time
            << " ms\n"
            << "They are off by " << mean << "° on average and " << worst << "° at worst.\n";
  return mean < 2 && worst < 15 ? 0 : 1;
}
