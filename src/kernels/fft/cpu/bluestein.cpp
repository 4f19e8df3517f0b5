#include <bit>

#include "core/shape.h"
#include "kernels/fft/cpu/cached.h"
#include "kernels/fft/cpu/kiss.h"
#include "kernels/fft/cpu/transform.h"
#include "runtime/host_memory.h"

// Since 2jk = j² + k² - (k - j)², a transform is a convolution with a chirp, and that may be padded
// to a length with small factors.
namespace tilery::fft {
namespace {

/// The least number from `least` on that has no prime factor past 5.
std::int64_t smooth_length(std::int64_t least) {
  std::int64_t best = INT64_MAX;
  for (std::int64_t fives = 1; fives < 5 * least; fives *= 5) {
    for (std::int64_t odd = fives; odd < 3 * least; odd *= 3) {
      const auto twos = std::bit_ceil(static_cast<std::uint64_t>(ceil_div(least, odd)));
      best = std::min(best, odd * static_cast<std::int64_t>(twos));
    }
  }
  return best;
}

runtime::BufferPtr allocate_numbers(std::int64_t count) {
  return runtime::allocate_host(checked_mul(count, sizeof(Number)));
}

struct Chirp {
  std::int64_t padded;
  /// exp(-pi i k² / n)
  runtime::BufferPtr values;
  /// The transform of their conjugates, mirrored about 0, over `padded`.
  runtime::BufferPtr spectrum;

  explicit Chirp(std::int64_t n)
      : padded(smooth_length(2 * n - 1)),
        values(allocate_numbers(n)),
        spectrum(allocate_numbers(padded)) {
    const Roots roots(2 * n);
    const auto memory = allocate_numbers(padded);
    std::memset(memory->data, 0, padded * sizeof(Number));
    const auto filter = rows_at<double>(memory->data, {}, padded);
    const auto chirp = rows_at<double>(values->data, {}, n);
    // The square is kept modulo 2n, so the phase is exact at any length.
    for (std::int64_t k = 0, square = 0; k < n; ++k) {
      chirp.front.set(k, roots[square]);
      const Number tap = conjugate(roots[square]) * (1 / static_cast<double>(padded));
      filter.front.set(k, tap);
      if (k > 0) filter.front.set(padded - k, tap);
      square += 2 * k + 1;
      if (square >= 2 * n) square -= 2 * n;
    }
    forward_by_factors(filter, rows_at<double>(spectrum->data, {}, padded), padded);
  }
};

/// Sets element k of `count` lines to that of others times `factors[k]`.
template <class From, class To>
void multiply(const From& from, const To& to, const runtime::Buffer& factors, std::int64_t count,
              std::int64_t n) {
  const Line<double> by = rows_at<double>(factors.data, {}, n).front;
  for_each_piece(count, n, [&](std::int64_t line, std::int64_t begin, std::int64_t end) {
    const auto source = from(line);
    const auto target = to(line);
    for (std::int64_t k = begin; k < end; ++k) target.set(k, source.get(k) * by.get(k));
  });
}

template <class T>
void forward_by_convolution(const Lines<T>& in, const Lines<T>& out, std::int64_t n) {
  // These are as large as the data, so few are kept.
  const auto chirp = cached<Chirp, 4>(n);
  const std::int64_t padded = chirp->padded;
  const std::int64_t count = element_count(in.batch);
  // Lines go in rounds that keep the scratch small. Threads take whole rounds of short lines, and
  // share the passes over a long one.
  const bool is_short = padded <= 4 * task_numbers;
  const std::int64_t round =
      is_short ? lane_count * ceil_div(task_numbers, lane_count * padded) : 1;
  const auto convolve = [&](std::int64_t index) {
    const std::int64_t first = index * round;
    const std::int64_t lines = std::min(round, count - first);
    const auto signal_memory = allocate_numbers(lines * padded);
    const auto spectrum_memory = allocate_numbers(lines * padded);
    const auto signals = rows_at<double>(signal_memory->data, {lines}, padded);
    const auto spectra = rows_at<double>(spectrum_memory->data, {lines}, padded);
    const auto signal = [&](std::int64_t i) { return signals[i]; };
    const auto spectrum = [&](std::int64_t i) { return spectra[i]; };

    multiply([&](std::int64_t i) { return in[first + i]; }, signal, *chirp->values, lines, n);
    for (std::int64_t i = 0; i < lines; ++i) {
      std::memset(signal(i).first + n * sizeof(Number), 0, (padded - n) * sizeof(Number));
    }
    forward_by_factors(signals, spectra, padded);
    multiply(spectrum, spectrum, *chirp->spectrum, lines, padded);
    forward_by_factors(spectra.exchanged(), signals.exchanged(), padded);
    multiply(signal, [&](std::int64_t i) { return out[first + i]; }, *chirp->values, lines, n);
  };
  if (is_short) return runtime::parallel_for(ceil_div(count, round), convolve);
  for (std::int64_t line = 0; line < count; ++line) convolve(line);
}

}  // namespace

template <class T>
void forward(const Lines<T>& in, const Lines<T>& out, std::int64_t n) {
  if (has_small_factors(n)) return forward_by_factors(in, out, n);
  forward_by_convolution(in, out, n);
}

template void forward(const Lines<float>&, const Lines<float>&, std::int64_t);
template void forward(const Lines<double>&, const Lines<double>&, std::int64_t);

}  // namespace tilery::fft
