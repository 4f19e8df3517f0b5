#include <array>
#include <cmath>

#include "core/shape.h"
#include "kernels/fft/cpu/kiss.h"
#include "kernels/fft/cpu/transform.h"
#include "runtime/scratch.h"

namespace tilery::fft {
namespace {

/// Past this, the bundles of a line outgrow the cache.
constexpr std::int64_t max_single_pass = 4096;
/// Past this sum of the prime factors above 5, a convolution is faster.
constexpr std::int64_t max_slow_radices = 80;
/// Columns are moved so many at a time, to use whole cache lines.
constexpr std::int64_t max_group = 4 * std::int64_t{lane_count};

/// Transforms each line in one piece; `out` may be `in`. With `twiddles`, element k of a result is
/// multiplied by the one at k times the line's last index.
template <class T>
struct Pass {
  const Lines<T>& in;
  const Lines<T>& out;
  std::int64_t n;
  const Roots* twiddles = nullptr;

  void run() const {
    const auto is_dense = [](const Lines<T>& side) { return side.front.step == 2 * sizeof(T); };
    const std::int64_t group = is_dense(in) && is_dense(out) ? lane_count : max_group;
    const std::int64_t count = element_count(in.batch);
    const std::int64_t per_task = group * ceil_div(task_numbers, group * n);
    runtime::parallel_for(ceil_div(count, per_task), [&](std::int64_t task) {
      const Butterflies transform = butterflies(n);
      // Each bundle's result goes to the slot before its own.
      auto* const slots = reinterpret_cast<Bundle*>(runtime::thread_scratch(
          (group / lane_count + 1) * slot() * std::int64_t{sizeof(Bundle)}));
      const auto [offset, size] = kernel::tile_at(count, per_task, task);
      for (std::int64_t first = offset; first < offset + size; first += group) {
        const std::int64_t lines = std::min(group, offset + size - first);
        load(first, lines, slots + slot());
        for (std::int64_t i = 0; i * lane_count < lines; ++i) {
          transform(slots + (i + 1) * slot(), slots + i * slot());
        }
        store(first, lines, slots);
      }
    });
  }

  /// Padded, so that slots do not fall on the same cache sets.
  std::int64_t slot() const { return n + 5; }

  /// Spare lanes repeat the last line.
  static std::array<std::byte*, max_group> starts(const Lines<T>& side, std::int64_t first,
                                                  std::int64_t lines) {
    std::array<std::byte*, max_group> places{};
    for (std::int64_t i = 0; i < max_group; ++i) {
      places[i] = i < lines ? side[first + i].first : places[i - 1];
    }
    return places;
  }

  void load(std::int64_t first, std::int64_t lines, Bundle* slots) const {
    const auto places = starts(in, first, lines);
    Line<T> line = in.front;
    for (std::int64_t k = 0; k < n; ++k) {
      for (std::int64_t i = 0; i * lane_count < lines; ++i) {
        Bundle& bundle = slots[i * slot() + k];
#pragma GCC unroll 4
        for (int lane = 0; lane < lane_count; ++lane) {
          line.first = places[i * lane_count + lane];
          const Number z = line.get(k);
          bundle.re[lane] = z.re;
          bundle.im[lane] = z.im;
        }
      }
    }
  }

  void store(std::int64_t first, std::int64_t lines, Bundle* slots) const {
    const std::int64_t pitch = slot();
    if (twiddles != nullptr) twist(first, lines, slots);
    const auto places = starts(out, first, lines);
    Line<T> line = out.front;
    for (std::int64_t k = 0, end = n; k < end; ++k) {
      for (std::int64_t i = 0; i * lane_count < lines; ++i) {
        const Bundle& bundle = slots[i * pitch + k];
        // Backwards, so that a line overwrites what its spare lanes have stored.
#pragma GCC unroll 4
        for (int lane = lane_count - 1; lane >= 0; --lane) {
          line.first = places[i * lane_count + lane];
          line.set(k, {bundle.re[lane], bundle.im[lane]});
        }
      }
    }
  }

  void twist(std::int64_t first, std::int64_t lines, Bundle* slots) const {
    for (std::int64_t i = 0; i < lines; ++i) {
      const std::int64_t column = (first + i) % in.batch.back();
      const std::int64_t lane = i % lane_count;
      Bundle* const bundles = slots + i / lane_count * slot();
      for (std::int64_t k = 0; k < n; ++k) {
        const Number z = Number{bundles[k].re[lane], bundles[k].im[lane]} * (*twiddles)[k * column];
        bundles[k].re[lane] = z.re;
        bundles[k].im[lane] = z.im;
      }
    }
  }
};

/// Each line as `count` shorter ones, which start `apart` elements apart and take every `step`th.
template <class T>
Lines<T> folded(Lines<T> lines, std::int64_t count, std::int64_t apart, std::int64_t step) {
  lines.batch.push_back(count);
  lines.strides.push_back(apart * lines.front.step);
  lines.front.step *= step;
  return lines;
}

}  // namespace

bool has_small_factors(std::int64_t n) {
  std::int64_t slow = 0;
  for (std::int64_t p = 2; p <= max_slow_radices && n > 1; ++p) {
    for (; n % p == 0; n /= p) slow += p > 5 ? p : 0;
  }
  return n == 1 && slow <= max_slow_radices;
}

template <class T>
void forward_by_factors(const Lines<T>& in, const Lines<T>& out, std::int64_t n) {
  if (n <= max_single_pass) return Pass<T>{in, out, n}.run();
  // A long line is a matrix, whose columns fill the lanes and the threads. They are transformed and
  // stored as rows; the columns of that, transformed in turn, are the result in order.
  auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(n)));
  while (n % rows != 0) --rows;
  const std::int64_t columns = n / rows;
  const auto twiddles = Roots::of(n);
  Pass<T>{folded(in, columns, 1, columns), folded(out, columns, rows, 1), rows, twiddles.get()}
      .run();
  const Lines<T> across = folded(out, rows, 1, rows);
  Pass<T>{across, across, columns}.run();
}

template void forward_by_factors(const Lines<float>&, const Lines<float>&, std::int64_t);
template void forward_by_factors(const Lines<double>&, const Lines<double>&, std::int64_t);

}  // namespace tilery::fft
