#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/dtype.h"
#include "kernels/fft/cpu/batch.h"
#include "kernels/vector/instruction_sets.h"
#include "runtime/host_memory.h"
#include "runtime/threads.h"

namespace tilery::fft {

// Says whether all results are finite.
TILERY_DECLARE_FOR_EACH_SET(template <class T>
                            bool transform_batch(const Plan<T>& plan, const Batch& batch))

namespace {

/// Up to this working length, lines that fill the lanes are better taken side by side.
constexpr std::int64_t max_across = 4096;
/// But dense ones of a multiple of this fill the lanes by themselves, and would share cache sets.
constexpr std::int64_t round_length = 512;
/// Shorter lines share a lane, so that they fill the squares which are transposed.
constexpr std::int64_t min_lane_length = 64;

Sides sides_of(const Job& job) {
  if (job.from == job.to) return Sides::complex;
  return kind_of(job.from) == Kind::real ? Sides::from_real : Sides::to_real;
}

bool is_dense(const Job& job) {
  const auto later = job.shape.begin() + job.first_axis + 1;
  return job.strides[job.first_axis] == 1 && element_count({later, job.shape.end()}) == 1;
}

/// `length` is the plan's, and a line that is taken alone fills at least `own_lanes`.
Batch batch_of(const Job& job, std::int64_t length, std::int64_t own_lanes = max_lanes) {
  const int own = job.first_axis;
  const Sides sides = sides_of(job);
  Shape result = job.shape;
  result[own] = sides == Sides::from_real ? job.lengths[0] / 2 + 1 : job.lengths[0];
  const Strides strides = row_major_strides(result);
  const std::int64_t in_bytes = itemsize(job.from);
  const std::int64_t out_bytes = itemsize(job.to);
  Batch batch{{const_cast<std::byte*>(job.input), job.strides[own] * in_bytes, job.shape[own],
               sides == Sides::from_real ? 1 : 2},
              {job.output, strides[own] * out_bytes, result[own], sides == Sides::to_real ? 1 : 2},
              {{1, 0, 0}},
              -1,
              job.factor};
  for (int i = 0; i < std::ssize(job.shape); ++i) {
    if (i == own || job.shape[i] == 1) continue;
    const BatchAxis axis{job.shape[i], job.strides[i] * in_bytes, strides[i] * out_bytes};
    BatchAxis& last = batch.axes.back();
    if (last.extent == 1 ||
        (last.in == axis.in * axis.extent && last.out == axis.out * axis.extent)) {
      last = {last.extent * axis.extent, axis.in, axis.out};
    } else {
      batch.axes.push_back(axis);
    }
  }

  // The last axis has neighbours in memory.
  const std::int64_t enough = 32 / itemsize(real_dtype(job.from));
  const auto across = batch.axes.back().extent >= enough
                          ? batch.axes.end() - 1
                          : std::ranges::max_element(batch.axes, {}, &BatchAxis::extent);
  // A few long lines would leave lanes and threads idle.
  const bool is_better_alone = is_dense(job) && length >= round_length && own_lanes >= enough &&
                               (job.lengths[0] % round_length == 0 || across->extent < 8 * enough);
  const bool fills_lanes = across->extent >= std::min(enough, own_lanes + 1);
  if (is_short(length) || (fills_lanes && length <= max_across && !is_better_alone)) {
    batch.across = static_cast<int>(across - batch.axes.begin());
  }
  return batch;
}

/// The numbers of a line, one by one.
template <class T>
struct Parts {
  Line line;

  std::int64_t size() const { return line.length * line.parts; }
  std::byte* place(std::int64_t i) const {
    return line.first + (line.parts == 1 ? i * line.step : i / 2 * line.step + i % 2 * sizeof(T));
  }
  T get(std::int64_t i) const {
    T x;
    std::memcpy(&x, place(i), sizeof x);
    return x;
  }
  void set(std::int64_t i, T x) const { std::memcpy(place(i), &x, sizeof x); }
};

/// Sums may overflow on the way to a result that does not. Such a line is done again, smaller.
template <class T>
void mend_overflow(const Plan<T>& plan, Parts<T> in, Parts<T> out, double factor) {
  const auto counts = [&](std::int64_t i) {
    return plan.sides != Sides::to_real || (i != 1 && (i != plan.n + 1 || plan.n % 2 != 0));
  };
  bool is_finite = true;
  for (std::int64_t i = 0; i < out.size() && is_finite; ++i) is_finite = std::isfinite(out.get(i));
  if (is_finite) return;
  for (std::int64_t i = 0; i < in.size(); ++i) {
    if (counts(i) && !std::isfinite(in.get(i))) return;
  }

  const auto memory = runtime::allocate_host((in.size() + out.size()) * sizeof(T));
  const auto dense = [](Line line, std::byte* first) {
    return Parts<T>{{first, line.parts * std::int64_t{sizeof(T)}, line.length, line.parts}};
  };
  const Parts<T> terms = dense(in.line, memory->data);
  const Parts<T> sums = dense(out.line, memory->data + in.size() * sizeof(T));
  const auto growth = static_cast<T>(std::bit_ceil(static_cast<std::uint64_t>(plan.length))) * 16;
  for (std::int64_t i = 0; i < in.size(); ++i) terms.set(i, in.get(i) / growth);
  const int across = is_short(plan.length) ? 0 : -1;
  TILERY_FOR_HOST(transform_batch<T>)(plan, {terms.line, sums.line, {{1, 0, 0}}, across, factor});
  for (std::int64_t i = 0; i < out.size(); ++i) out.set(i, sums.get(i) * growth);
}

/// Says whether all results are finite.
template <class T>
bool transform_sharing_lanes(const Plan<T>& plan, const Batch& batch) {
  const auto transform = TILERY_FOR_HOST(transform_batch<T>);
  if (batch.across < 0) return transform(plan, batch);
  const auto [extent, in, out] = batch.axes[batch.across];
  const auto adjoins = [](const Line& line, std::int64_t apart) {
    return line.step == line.parts * std::int64_t{sizeof(T)} && apart == line.step * line.length;
  };
  const std::int64_t lines = std::min(min_lane_length / plan.length, extent / max_lanes);
  if (lines < 2 || !adjoins(batch.in, in) || !adjoins(batch.out, out))
    return transform(plan, batch);

  Batch shared = batch;
  shared.axes[batch.across] = {extent / lines, in * lines, out * lines};
  shared.lines_in_lane = static_cast<int>(lines);
  const bool is_finite = transform(plan, shared);
  Batch rest = batch;
  rest.axes[batch.across].extent = extent % lines;
  rest.in.first += (extent - extent % lines) * in;
  rest.out.first += (extent - extent % lines) * out;
  return transform(plan, rest) && is_finite;
}

template <class T>
void transform_lines(const Job& job) {
  const auto plan = Plan<T>::of(job.lengths[0], sides_of(job), job.is_inverse);
  const Batch batch = batch_of(job, plan->length, plan->factors.twiddles.rows);
  if (transform_sharing_lanes(*plan, batch)) return;
  runtime::parallel_for(batch.count(), [&](std::int64_t i) {
    const auto [in, out] = batch[i];
    mend_overflow<T>(*plan, {in}, {out}, job.factor);
  });
}

}  // namespace

bool suits_cpu(const Job& job) {
  return is_dense(job) || batch_of(job, working_length(job.lengths[0], sides_of(job))).across >= 0;
}

void transform_on_cpu(const Job& job) {
  if (real_dtype(job.from) == float32) return transform_lines<float>(job);
  transform_lines<double>(job);
}

}  // namespace tilery::fft
