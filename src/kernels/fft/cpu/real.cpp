#include "core/shape.h"
#include "kernels/fft/cpu/transform.h"
#include "runtime/host_memory.h"

// The even and odd samples of a real line are the parts of a complex one of half the length. Its
// frequencies k and n / 2 - k together give those of the real line, and the other way round.
namespace tilery::fft {
namespace {

/// `to` may be `from`.
template <bool ToReal, class T>
void mix_mirrored(const Lines<T>& from, const Lines<T>& to, std::int64_t n) {
  const std::int64_t half = n / 2;
  const auto roots = Roots::of(n);
  const auto mix = [&](std::int64_t line, std::int64_t begin, std::int64_t end) {
    const Line<T> source = from[line];
    const Line<T> target = to[line];
    if (begin == 0) {
      const Number z = source.get(0);
      if constexpr (ToReal) {
        const double last = source.get(half).re;
        target.set(0, {z.re + last, z.re - last});
      } else {
        target.set(0, {z.re + z.im, 0});
        target.set(half, {z.re - z.im, 0});
      }
    }
    constexpr double scale = ToReal ? 1 : 0.5;
    for (std::int64_t k = std::max<std::int64_t>(begin, 1); k < end; ++k) {
      const Number a = source.get(k) * scale;
      const Number b = conjugate(source.get(half - k)) * scale;
      const Number root = (*roots)[k];
      // -i times the root, or the conjugate of that.
      const Number odd = (a - b) * Number{root.im, ToReal ? root.re : -root.re};
      target.set(half - k, conjugate(a + b - odd));
      target.set(k, a + b + odd);
    }
  };
  for_each_piece(element_count(from.batch), half / 2 + 1, mix);
}

}  // namespace

template <class T>
void forward_from_real(const Lines<T>& in, const Lines<T>& out, std::int64_t n) {
  forward(in, out, n / 2);
  mix_mirrored<false>(out, out, n);
}

template <class T>
void inverse_to_real(const Lines<T>& in, const Lines<T>& out, std::int64_t n) {
  const auto memory = runtime::allocate_host(element_count(in.batch) * n * sizeof(T));
  const auto packed = rows_at<T>(memory->data, in.batch, n / 2);
  mix_mirrored<true>(in, packed, n);
  forward(packed.exchanged(), out.exchanged(), n / 2);
}

template void forward_from_real(const Lines<float>&, const Lines<float>&, std::int64_t);
template void forward_from_real(const Lines<double>&, const Lines<double>&, std::int64_t);
template void inverse_to_real(const Lines<float>&, const Lines<float>&, std::int64_t);
template void inverse_to_real(const Lines<double>&, const Lines<double>&, std::int64_t);

}  // namespace tilery::fft
