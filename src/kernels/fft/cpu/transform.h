#pragma once

#include <cstdint>

#include "kernels/fft/cpu/lines.h"
#include "kernels/fft/job.h"

// Unscaled transforms of length `n`, for float and double. Both sides have the same batch, which is
// not empty, and do not overlap. The input is only read. A line's bits depend on that line alone.
namespace tilery::fft {

template <class T>
void forward(const Lines<T>& in, const Lines<T>& out, std::int64_t n);

template <class T>
void forward_by_factors(const Lines<T>& in, const Lines<T>& out, std::int64_t n);

// For an even `n`. The real side is seen as n / 2 complex numbers, and the other has one more.
template <class T>
void forward_from_real(const Lines<T>& in, const Lines<T>& out, std::int64_t n);
template <class T>
void inverse_to_real(const Lines<T>& in, const Lines<T>& out, std::int64_t n);

}  // namespace tilery::fft
