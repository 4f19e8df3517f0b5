#include "functions.h"
#include "tilery/fft.h"

namespace tilery::cli {
namespace {

fft::Norm fft_norm(const Arguments& a) {
  const auto norm = fft::norm_from_name(a.text("norm", "backward"));
  if (!norm) a.reject("norm", "expected 'backward', 'ortho' or 'forward'");
  return *norm;
}

Function fft_entry(Tensor (*function)(const Tensor&, const fft::Options&)) {
  return {"x n? axis? norm?", [=](const Arguments& a) {
            const auto n = a.has("n") ? std::optional(a.integer("n")) : std::nullopt;
            return function(a.tensor("x"), {n, a.axis("axis", -1), fft_norm(a)});
          }};
}

Function fft_entry(Tensor (*function)(const Tensor&, const fft::NdOptions&)) {
  return {"x s? axes? norm?", [=](const Arguments& a) {
            const auto s = a.has("s") ? std::optional(a.integers("s")) : std::nullopt;
            return function(a.tensor("x"), {s, a.axes("axes"), fft_norm(a)});
          }};
}

Function fft_entry(Tensor (*function)(std::int64_t, const fft::FrequencyOptions&)) {
  return {"n d? * dtype? device?", [=](const Arguments& a) {
            const auto [dtype, device] = a.creation(a.default_device());
            return function(a.integer("n"), {a.real("d", 1), dtype, device});
          }};
}

Function fft_entry(Tensor (*function)(const Tensor&, const Axes&)) {
  return {"x axes?", [=](const Arguments& a) { return function(a.tensor("x"), a.axes("axes")); }};
}

}  // namespace

FunctionTable fft_functions() {
  return {
      {"fft", fft_entry(fft::fft)},           {"ifft", fft_entry(fft::ifft)},
      {"rfft", fft_entry(fft::rfft)},         {"irfft", fft_entry(fft::irfft)},
      {"hfft", fft_entry(fft::hfft)},         {"ihfft", fft_entry(fft::ihfft)},
      {"fftn", fft_entry(fft::fftn)},         {"ifftn", fft_entry(fft::ifftn)},
      {"rfftn", fft_entry(fft::rfftn)},       {"irfftn", fft_entry(fft::irfftn)},
      {"fft2", fft_entry(fft::fft2)},         {"ifft2", fft_entry(fft::ifft2)},
      {"rfft2", fft_entry(fft::rfft2)},       {"irfft2", fft_entry(fft::irfft2)},
      {"fftfreq", fft_entry(fft::fftfreq)},   {"rfftfreq", fft_entry(fft::rfftfreq)},
      {"fftshift", fft_entry(fft::fftshift)}, {"ifftshift", fft_entry(fft::ifftshift)},
  };
}

}  // namespace tilery::cli
