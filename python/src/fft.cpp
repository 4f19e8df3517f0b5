#include "tilery/fft.h"

#include <nanobind/stl/optional.h>

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

/// None is NumPy's spelling of the default.
using FftNorm = std::optional<std::string>;

fft::Norm to_fft_norm(const std::string& operation, const FftNorm& name) {
  return to_choice(fft::norm_from_name, name.value_or("backward").c_str(), operation + ": norm",
                   "backward, ortho or forward");
}

void define_fft(nb::module_& module, const char* name,
                Tensor (*function)(const Tensor&, const fft::Options&), const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, nb::handle n, Axis axis, const FftNorm& norm) {
        return function(x,
                        {unless_none<std::int64_t, to_integer>(n), axis, to_fft_norm(name, norm)});
      },
      "x"_a, "n"_a = nb::none(), "axis"_a = -1, "norm"_a.none() = "backward", doc);
}

void define_fft(nb::module_& module, const char* name,
                Tensor (*function)(const Tensor&, const fft::NdOptions&), const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, nb::handle s, const Axes& axes, const FftNorm& norm) {
        return function(x, {unless_none<Shape, to_integers>(s), axes, to_fft_norm(name, norm)});
      },
      "x"_a, "s"_a = nb::none(), "axes"_a = nb::none(), "norm"_a.none() = "backward", doc);
}

void define_fft(nb::module_& module, const char* name,
                Tensor (*function)(std::int64_t, const fft::FrequencyOptions&), const char* doc) {
  module.def(
      name,
      [=](std::int64_t n, double d, MaybeDType dtype, MaybeDevice device) {
        return function(n, {d, dtype, device});
      },
      "n"_a, "d"_a = 1.0, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

}  // namespace

void bind_fft(nb::module_& core) {
  auto module = core.def_submodule("_fft");
  define_fft(module, "fft", fft::fft, "The transform along `axis`, cut or padded to length `n`.");
  define_fft(module, "ifft", fft::ifft, "The inverse of `fft`.");
  define_fft(module, "rfft", fft::rfft, "The first `n // 2 + 1` frequencies of a real signal.");
  define_fft(module, "irfft", fft::irfft, "The inverse of `rfft`. An odd length needs its `n`.");
  define_fft(module, "hfft", fft::hfft, "The real spectrum of a Hermitian signal's first half.");
  define_fft(module, "ihfft", fft::ihfft, "The inverse of `hfft`.");
  define_fft(module, "fftn", fft::fftn, "The transform over `axes`, cut or padded to lengths `s`.");
  define_fft(module, "ifftn", fft::ifftn, "The inverse of `fftn`.");
  define_fft(module, "rfftn", fft::rfftn, "`fftn` of a real signal, with the last axis halved.");
  define_fft(module, "irfftn", fft::irfftn, "The inverse of `rfftn`. An odd length needs `s`.");
  define_fft(module, "fft2", fft::fft2, "`fftn`, by default over the last two axes.");
  define_fft(module, "ifft2", fft::ifft2, "`ifftn`, by default over the last two axes.");
  define_fft(module, "rfft2", fft::rfft2, "`rfftn`, by default over the last two axes.");
  define_fft(module, "irfft2", fft::irfft2, "`irfftn`, by default over the last two axes.");
  define_fft(module, "fftfreq", fft::fftfreq, "The frequencies of `fft`, for samples `d` apart.");
  define_fft(module, "rfftfreq", fft::rfftfreq, "The frequencies of `rfft`.");
  module.def("fftshift", fft::fftshift, "x"_a, "axes"_a = nb::none(),
             "Rolls frequency 0 to the middle.");
  module.def("ifftshift", fft::ifftshift, "x"_a, "axes"_a = nb::none(),
             "The inverse of `fftshift`.");
}

}  // namespace tilery::python
