// Maps the nerve fibres in a simulated diffusion MRI scan. One compiled function fits a tensor to
// each voxel, decomposes it, and colours the voxel by its main direction. Uses a GPU if there is
// one.
//
//   tilery-demo [OUTPUT.png]
#include <png.h>

#include <iomanip>
#include <iostream>

#include "lapack_loop.h"
#include "phantom.h"

using namespace example;

namespace {

ty::Tensor fit_tensors(const ty::Tensor& signal, const ty::Tensor& weights) {
  const auto log_signal = ty::log(ty::maximum(ty::astype(signal, ty::float32), 1));
  return ty::sum(log_signal[{ellipsis, newaxis, newaxis, ty::Slice{}}] * weights, {.axes = -1});
}

/// From 0 where water spreads evenly to 1 where it keeps to a line.
ty::Tensor fractional_anisotropy(const ty::Tensor& values) {
  return ty::sqrt(1.5 * ty::var(values, {.axes = -1}) / ty::mean(values * values, {.axes = -1}));
}

/// Red, green and blue show the main direction, and brightness how much it stands out.
ty::Tensor colours_of(const ty::Tensor& signal, const ty::Tensor& weights) {
  const auto [values, vectors] = ty::linalg::eigh(fit_tensors(signal, weights));
  const auto colours =
      ty::abs(vectors[{ellipsis, 2}]) * fractional_anisotropy(values)[{ellipsis, newaxis}];
  return ty::astype(ty::round(255 * ty::clip(1.2 * colours, 0, 1)), ty::uint8);
}

/// `colours` is [height, width, 3].
bool write_png(const char* path, const ty::Tensor& colours) {
  const auto pixels = colours.to_vector<std::uint8_t>();
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(colours.shape()[0]);
  image.width = static_cast<png_uint_32>(colours.shape()[1]);
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path, 0, pixels.data(), 0, nullptr) != 0) return true;
  std::cerr << "cannot write " << path << ": " << image.message << '\n';
  return false;
}

/// The mean angle in degrees between `directions` and the fibres, where just one bundle runs.
double direction_error(const ty::Tensor& directions, const ty::Tensor& truth) {
  constexpr double pure = along_fibre * along_fibre + 2 * across_fibre * across_fibre;
  const auto in_one_bundle = ty::sum(truth * truth, {.axes = {-2, -1}}) > 0.999 * pure;
  const auto speed = ty::sum(truth * outer(directions), {.axes = {-2, -1}});
  const auto angle =
      ty::asin(ty::sqrt(ty::abs(along_fibre - speed) / (along_fibre - across_fibre)));
  const auto mean = ty::sum(ty::where(in_one_bundle, angle, 0)) / ty::sum(in_one_bundle);
  return mean.item<double>() * 180 / std::numbers::pi;
}

}  // namespace

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "anisotropy.png";
  const auto device = gpu_or_else_cpu();
  const auto truth = true_tensors(device);
  const Scan scan = simulate_scan(truth);

  const auto paint = ty::compile(colours_of);
  ty::Tensor colours = paint(scan.signal, scan.weights);
  const auto launches_before = ty::stats().launches;
  colours = paint(scan.signal, scan.weights);
  const auto kernels = ty::stats().launches - launches_before;
  const double time = milliseconds([&] {
    colours = paint(scan.signal, scan.weights);
    ty::synchronize(device);
  });
  if (!write_png(path, ty::repeat(ty::repeat(colours[slices / 2], 3, 0), 3, 1))) return 1;

  // The steps between, to check them.
  const auto tensors = fit_tensors(scan.signal, scan.weights);
  const auto [values, vectors] = ty::linalg::eigh(tensors);
  const auto directions = vectors[{ellipsis, 2}];
  const auto matrices = tensors.to_vector<float>();
  std::vector<float> lapack_values(values.size());
  std::vector<float> lapack_vectors(vectors.size());
  const int threads = ty::thread_count();
  const double lapack_time =
      milliseconds([&] { lapack_loop(matrices, lapack_values, lapack_vectors, threads); });

  const auto reference = ty::asarray(lapack_values, values.shape(), {.device = device});
  const auto gap =
      ty::max(ty::abs(values - reference) / reference[{ellipsis, ty::Slice{2}}]).item<double>();
  const double degrees = direction_error(directions, truth);
  std::cout << ty::describe(device) << '\n'
            << "A scan of shape " << ty::to_string(scan.signal.shape()) << " gives "
            << tensors.size() / 9 << " 3×3 tensors.\n\n"
            << std::fixed << std::setprecision(2) << "  from the scan to its colours "
            << std::setw(8) << time << " ms, in " << kernels
            << (kernels == 1 ? " kernel" : " kernels") << "\n  a LAPACK loop, for eigh alone"
            << std::setw(8) << lapack_time << " ms on " << threads << " threads, "
            << std::setprecision(0) << lapack_time / time << " times as long\n\n"
            << std::defaultfloat << std::setprecision(2) << "Eigenvalues agree with LAPACK's to "
            << gap << ". Noise puts the fibres off by " << degrees << "° on average.\n"
            << "Wrote " << path << ": red runs across, green up and down, blue through the page.\n";
  return gap < 1e-5 && degrees < 3 ? 0 : 1;
}
