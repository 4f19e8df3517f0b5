#include "tilery/fft.h"

#include "api/table.h"

namespace tilery::api {
namespace {

/// None is NumPy's spelling of the default.
fft::Norm read_fft_norm(const Argument& argument) {
  if (argument.form() == Argument::Form::none) return fft::Norm::backward;
  return read_choice(argument, fft::norm_from_name, "backward, ortho or forward");
}

}  // namespace

template <>
inline constexpr auto kind<fft::Norm> = Kind{"str", read_fft_norm, true};

namespace {

void add_transform(Family& f, std::string name, std::string_view doc, decltype(&fft::fft) run) {
  f.add(name + "(x, n=None, axis=-1, norm='backward')", doc,
        [=](Tensor x, std::optional<std::int64_t> n, int axis, fft::Norm norm) {
          return run(x, {n, axis, norm});
        });
}

void add_transform(Family& f, std::string name, std::string_view doc, decltype(&fft::fftn) run) {
  f.add(name + "(x, s=None, axes=None, norm='backward')", doc,
        [=](Tensor x, std::optional<Shape> s, Axes axes, fft::Norm norm) {
          return run(x, {s, axes, norm});
        });
}

void add_frequencies(Family& f, std::string name, std::string_view doc,
                     decltype(&fft::fftfreq) make) {
  f.add(name + "(n, d=1.0, *, dtype=None, device=None)", doc,
        [=](std::int64_t n, double d, std::optional<DType> dtype, Device device) {
          return make(n, {d, dtype, device});
        });
}

}  // namespace

void add_fft(Table& table) {
  Family& f = table.emplace_back("[Fourier transforms](fft.md)", "fft.h", "fft");
  add_transform(f, "fft", "The transform along `axis`, cut or padded to length `n`.", fft::fft);
  add_transform(f, "ifft", "The inverse of `fft`.", fft::ifft);
  add_transform(f, "rfft", "The first `n // 2 + 1` frequencies of a real signal.", fft::rfft);
  add_transform(f, "irfft", "The inverse of `rfft`. An odd length needs its `n`.", fft::irfft);
  add_transform(f, "hfft", "The real spectrum of a Hermitian signal's first half.", fft::hfft);
  add_transform(f, "ihfft", "The inverse of `hfft`.", fft::ihfft);
  add_transform(f, "fftn", "The transform over `axes`, cut or padded to lengths `s`.", fft::fftn);
  add_transform(f, "ifftn", "The inverse of `fftn`.", fft::ifftn);
  add_transform(f, "rfftn", "`fftn` of a real signal, with the last axis halved.", fft::rfftn);
  add_transform(f, "irfftn", "The inverse of `rfftn`. An odd length needs `s`.", fft::irfftn);
  add_transform(f, "fft2", "`fftn`, by default over the last two axes.", fft::fft2);
  add_transform(f, "ifft2", "`ifftn`, by default over the last two axes.", fft::ifft2);
  add_transform(f, "rfft2", "`rfftn`, by default over the last two axes.", fft::rfft2);
  add_transform(f, "irfft2", "`irfftn`, by default over the last two axes.", fft::irfft2);
  add_frequencies(f, "fftfreq", "The frequencies of `fft`, for samples `d` apart.", fft::fftfreq);
  add_frequencies(f, "rfftfreq", "The frequencies of `rfft`.", fft::rfftfreq);
  f.add("fftshift(x, axes=None)", "Rolls frequency 0 to the middle.", fft::fftshift);
  f.add("ifftshift(x, axes=None)", "The inverse of `fftshift`.", fft::ifftshift);
}

}  // namespace tilery::api
