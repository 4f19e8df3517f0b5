#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tilery/tensor.h"

// Discrete Fourier transforms of any length, with NumPy's meaning. Halves are computed as float32,
// and integers as float64.
namespace tilery::fft {

/// The direction that is divided by the length. `ortho` divides both by its square root.
enum class Norm : std::uint8_t { backward, ortho, forward };

/// "backward", "ortho" or "forward". Other text gives nothing.
TILERY_API std::optional<Norm> norm_from_name(std::string_view name);

struct Options {
  /// The length of the transform; the input is cut or padded with zeros to suit it. By default that
  /// of the input, or 2 (m - 1) where m complex numbers become real ones.
  std::optional<std::int64_t> n{};
  int axis = -1;
  Norm norm = Norm::backward;
};

TILERY_API Tensor fft(const Tensor& x, const Options& options = {});
TILERY_API Tensor ifft(const Tensor& x, const Options& options = {});
/// The first n / 2 + 1 frequencies of a real signal.
TILERY_API Tensor rfft(const Tensor& x, const Options& options = {});
/// Ignores the imaginary parts of frequency 0 and, for an even n, of frequency n / 2.
TILERY_API Tensor irfft(const Tensor& x, const Options& options = {});
/// The real spectrum of a Hermitian signal, from its first n / 2 + 1 samples.
TILERY_API Tensor hfft(const Tensor& x, const Options& options = {});
TILERY_API Tensor ihfft(const Tensor& x, const Options& options = {});

struct NdOptions {
  /// An `n` for each axis; -1 is the input's extent.
  std::optional<Shape> s{};
  /// By default all, or the last ones if `s` is shorter. Real transforms halve the one named last.
  Axes axes{};
  Norm norm = Norm::backward;
};

TILERY_API Tensor fftn(const Tensor& x, const NdOptions& options = {});
TILERY_API Tensor ifftn(const Tensor& x, const NdOptions& options = {});
TILERY_API Tensor rfftn(const Tensor& x, const NdOptions& options = {});
TILERY_API Tensor irfftn(const Tensor& x, const NdOptions& options = {});

// The same, by default over the last two axes.
TILERY_API Tensor fft2(const Tensor& x, const NdOptions& options = {});
TILERY_API Tensor ifft2(const Tensor& x, const NdOptions& options = {});
TILERY_API Tensor rfft2(const Tensor& x, const NdOptions& options = {});
TILERY_API Tensor irfft2(const Tensor& x, const NdOptions& options = {});

struct FrequencyOptions {
  /// The distance between samples.
  double d = 1;
  /// Real floating; by default float64.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
};

/// The frequency of each element of an `fft`, or of an `rfft`, of length `n`.
TILERY_API Tensor fftfreq(std::int64_t n, const FrequencyOptions& options = {});
TILERY_API Tensor rfftfreq(std::int64_t n, const FrequencyOptions& options = {});

/// Rolls frequency 0 to the middle, and back. Both are views.
TILERY_API Tensor fftshift(const Tensor& x, const Axes& axes = {});
TILERY_API Tensor ifftshift(const Tensor& x, const Axes& axes = {});

}  // namespace tilery::fft
