#include "kernels/fft/cpu/plan.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/checked.h"
#include "kernels/fft/cpu/roots.h"
#include "runtime/fork.h"
#include "runtime/host_memory.h"
#include "runtime/recent.h"
#include "runtime/supervision.h"

namespace tilery::fft {
namespace {

constexpr std::int64_t max_whole_twiddles = 1 << 15;
/// In a lone line, a prime factor fills only as many lanes as the other factors multiply to. One
/// past this limit is slower than a convolution unless they are enough.
constexpr std::int64_t max_thin_radix = 100;
constexpr std::int64_t min_thick_lanes = 8;
/// The tables of longer transforms are about as large as the data, so few are kept.
constexpr std::int64_t max_light_plan = 1 << 16;

/// The primes above 13 are slow, and a convolution is faster once their sum is too large.
bool has_small_factors(std::int64_t n) {
  const std::int64_t whole = n;
  std::int64_t slow = 0;
  for (std::int64_t p = 2; p <= max_radix && n > 1; ++p) {
    if (p > max_thin_radix && whole / p < min_thick_lanes) return false;
    for (; n % p == 0; n /= p) slow += p > 13 ? p : 0;
  }
  return n == 1 && slow <= max_radix;
}

/// The first from `least` on that takes few steps, and whose matrix fills the lanes.
std::int64_t fast_length(std::int64_t least) {
  std::int64_t best = INT64_MAX;
  for (const std::int64_t odd : {1, 3, 5, 7, 9, 25}) {
    const auto twos = std::bit_ceil(static_cast<std::uint64_t>(ceil_div(least, odd)));
    best = std::min(best, saturating_mul(odd, static_cast<std::int64_t>(twos)));
  }
  return best;
}

std::vector<int> radices_of(std::int64_t n) {
  std::vector<int> radices;
  // 16 is better taken as 4 * 4 than as 8 * 2.
  for (; n % 8 == 0 && n % 32 != 16; n /= 8) radices.push_back(8);
  for (const int radix : {4, 2, 9}) {
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  }
  for (int radix = 3; n > 1; radix += 2) {
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  }
  // The last step has no twiddles, which saves most with the largest radix.
  std::ranges::sort(radices);
  return radices;
}

template <class T>
Steps<T> make_steps(std::int64_t n, bool is_inverse) {
  Steps<T> made{n, is_inverse, {}};
  const Roots roots(n, is_inverse);
  std::int64_t done = 1;
  for (const int radix : radices_of(n)) {
    Step<T>& step = made.steps.emplace_back(Step<T>{radix, n / done / radix, {}, {}});
    for (std::int64_t j = 0; j < step.rest; ++j) {
      for (int k = 1; k < radix; ++k) step.twiddles.emplace_back(roots[done * j * k]);
    }
    done *= radix;
    if (radix % 2 == 0) continue;
    const Roots own(radix, false);
    const int half = radix / 2;
    for (int k = 1; k <= half; ++k) {
      for (int j = 1; j <= half; ++j) step.roots.emplace_back(own[j * k % radix]);
    }
    step.roots.resize(std::size_t{1} * half * (half + 3));
  }
  return made;
}

/// The table's first column is column `start` of the roots.
template <class T>
Twiddles<T> make_twiddles(std::int64_t n, bool is_inverse, std::int64_t rows, std::int64_t columns,
                          std::int64_t start = 0) {
  const Roots roots(n, is_inverse);
  const std::int64_t blocks = ceil_div(columns, max_lanes);
  const bool is_whole = rows * columns <= max_whole_twiddles;
  Twiddles<T> made{rows, std::vector<T>((is_whole ? blocks : 1) * rows * 2 * max_lanes), {}};
  T* parts = made.parts.data();
  if (!is_whole) made.firsts.reserve(blocks * rows);
  for (std::int64_t first = start; first < start + columns; first += max_lanes) {
    for (std::int64_t row = 0; row < rows; ++row) {
      if (!is_whole) made.firsts.emplace_back(roots[row * first]);
      if (!is_whole && first > start) continue;
      for (int i = 0; i < max_lanes && first + i < start + columns; ++i) {
        const auto root = is_whole ? roots[row * (first + i)] : roots.less_one(row * i);
        parts[i] = static_cast<T>(root.real());
        parts[i + max_lanes] = static_cast<T>(root.imag());
      }
      parts += 2 * max_lanes;
    }
  }
  return made;
}

/// Those of a matrix that is about square, and leaves few lanes idle.
std::int64_t rows_of(std::int64_t n) {
  if (is_short(n)) return n;
  const auto cost = [n](std::int64_t rows) {
    const std::int64_t columns = n / rows;
    return (ceil_div(columns, max_lanes) + 2) * rows + (ceil_div(rows, max_lanes) + 2) * columns;
  };
  std::int64_t best = 0;
  for (std::int64_t rows = 2; rows * rows <= n; ++rows) {
    if (n % rows == 0 && (best == 0 || cost(rows) <= cost(best))) best = rows;
  }
  return best;
}

template <class T>
void add_factors(Plan<T>& plan, bool is_inverse) {
  const std::int64_t n = plan.length;
  const std::int64_t rows = rows_of(n);
  const std::int64_t columns = n / rows;
  plan.factors.first = make_steps<T>(rows, is_inverse);
  if (columns == 1) return;
  plan.factors.second = make_steps<T>(columns, is_inverse);
  if (plan.sides == Sides::complex || plan.is_paired() || plan.is_convolution()) {
    plan.factors.twiddles = make_twiddles<T>(n, is_inverse, rows, columns);
    return;
  }
  const std::int64_t pairs = columns / 2 + 1;
  plan.factors.twiddles = make_twiddles<T>(n, is_inverse, rows / 2 + 1, pairs);
  plan.later_twiddles = make_twiddles<T>(n, is_inverse, rows / 2 + 1, pairs, pairs);
}

/// Since 2jk = j² + k² - (k - j)², a transform is a convolution with a chirp, and that may be
/// padded to any length (Bluestein).
template <class T>
void add_chirp(Plan<T>& plan, bool is_inverse) {
  const std::int64_t n = std::max(plan.inputs, plan.outputs);
  const std::int64_t length = plan.length;
  const Roots roots(2 * n, is_inverse);
  Table<double> filter(length);
  plan.chirp.reserve(n);
  // The square is kept modulo 2n, so the phase is exact at any length.
  for (std::int64_t k = 0, square = 0; k < n; ++k) {
    if (k % max_light_plan == 0) runtime::allow_interruption();
    const std::complex<double> root = roots[square];
    plan.chirp.emplace_back(root);
    const auto tap = std::conj(root) / static_cast<double>(length);
    if (k < plan.outputs) filter[k] = tap;
    if (k > 0 && k < plan.inputs) filter[length - k] = tap;
    square += 2 * k + 1;
    if (square >= 2 * n) square -= 2 * n;
  }
  Table<double> spectrum(length);
  transform_on_cpu({"fft",
                    false,
                    complex128,
                    complex128,
                    {length},
                    {1},
                    {length},
                    0,
                    1,
                    reinterpret_cast<const std::byte*>(filter.data()),
                    reinterpret_cast<std::byte*>(spectrum.data())});
  filter = Table<double>();
  plan.spectrum = Table<T>(spectrum.begin(), spectrum.end());
}

/// The inputs and outputs of the complex transform within.
std::pair<std::int64_t, std::int64_t> ends_of(std::int64_t n, Sides sides) {
  if (sides == Sides::complex) return {n, n};
  if (n % 2 == 0) return {n / 2, n / 2};
  return sides == Sides::from_real ? std::pair(n, n / 2 + 1) : std::pair(n / 2 + 1, n);
}

}  // namespace

bool is_short(std::int64_t length) {
  if (length <= max_short_line) return true;
  for (std::int64_t p = 2; p * p <= length; ++p) {
    if (length % p == 0) return false;
  }
  return true;
}

std::int64_t working_length(std::int64_t n, Sides sides) {
  const auto [inputs, outputs] = ends_of(n, sides);
  const std::int64_t length = std::max(inputs, outputs);
  return has_small_factors(length) ? length : fast_length(saturating_add(inputs, outputs - 1));
}

template <class T>
Plan<T>::Plan(std::int64_t n, Sides sides, bool is_inverse)
    : n(n), sides(sides), length(working_length(n, sides)) {
  std::tie(inputs, outputs) = ends_of(n, sides);
  const bool is_padded = length > std::max(inputs, outputs);
  if (is_padded) {
    runtime::require_host_memory(saturating_mul(length, 3 * sizeof(std::complex<double>)));
    add_chirp(*this, is_inverse);
  }
  add_factors(*this, is_inverse && !is_padded);
  if (is_paired()) mirror = make_twiddles<T>(n, is_inverse, 2, n / 4 + 1);
}

template <class T>
std::shared_ptr<const Plan<T>> Plan<T>::of(std::int64_t n, Sides sides, bool is_inverse) {
  using Key = std::tuple<std::int64_t, Sides, bool>;
  struct Caches {
    runtime::Recent<Key, Plan> light{64};
    runtime::Recent<Key, Plan> heavy{6};
  };
  Caches& caches = []() -> Caches& {
    const runtime::ForkGuard guard;
    static auto* const held = new Caches;
    return *held;
  }();
  auto& plans = n <= max_light_plan ? caches.light : caches.heavy;
  const Key key{n, sides, is_inverse};
  auto plan = plans.find(key);
  if (!plan) {
    plan = std::make_shared<const Plan>(n, sides, is_inverse);
    plans.insert(key, plan);
  }
  return plan;
}

template struct Plan<float>;
template struct Plan<double>;

}  // namespace tilery::fft
