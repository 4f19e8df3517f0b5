#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "core/dtype.h"
#include "core/immovable.h"
#include "core/shape.h"
#include "cuda/gpu.h"
#include "cuda/toolkit.h"
#include "kernels/fft/job.h"
#include "runtime/fork.h"
#include "runtime/library.h"
#include "runtime/recent.h"

namespace tilery::fft {
namespace {

constexpr std::size_t plans_per_gpu = 32;
/// Bounds the work area, and keeps a batch below the sizes at which cuFFT refuses some lengths.
constexpr std::int64_t max_call_elements = std::int64_t{1} << 28;
constexpr int status_out_of_memory = 2;

/// The functions give 0 on success.
struct Cufft {
  runtime::Library library{cuda::toolkit_paths({"libcufft.so.12", "libcufft.so.11"}),
                           "fft: a GPU needs cuFFT from CUDA 12 or later, on the library path, in "
                           "CUDA_HOME or from tilery[cuda12] or tilery[cuda13] in Python"};

  int (*create)(int* plan) = library.find("cufftCreate");
  int (*destroy)(int plan) = library.find("cufftDestroy");
  int (*set_auto_allocation)(int plan, int allocates) = library.find("cufftSetAutoAllocation");
  int (*make_plan)(int plan, int rank, std::int64_t* lengths, std::int64_t* input_shape,
                   std::int64_t input_step, std::int64_t input_distance, int input_type,
                   std::int64_t* output_shape, std::int64_t output_step,
                   std::int64_t output_distance, int output_type, std::int64_t count,
                   std::size_t* work_bytes, int compute_type) = library.find("cufftXtMakePlanMany");
  int (*set_stream)(int plan, void* stream) = library.find("cufftSetStream");
  int (*set_work_area)(int plan, void* area) = library.find("cufftSetWorkArea");
  int (*execute)(int plan, const void* input, void* output,
                 int direction) = library.find("cufftXtExec");
};

const Cufft& api() {
  static const Cufft loaded;
  return loaded;
}

void check(const Job& job, int status) {
  if (status == 0) return;
  const auto message = fmt::format(
      "{}: cuFFT failed with status {} on {} transforms of shape {} from {} to {}", job.operation,
      status, job.count(), to_string(job.lengths), name(job.from), name(job.to));
  if (status == status_out_of_memory) throw MemoryError(message + ": out of GPU memory");
  throw DeviceError(message);
}

bool is_complex(DType dtype) { return kind_of(dtype) == Kind::complex; }

/// Of one transform, on the side that has `dtype`.
Shape shape_of(const Job& job, DType dtype) {
  Shape shape = job.lengths;
  if (job.from != job.to && is_complex(dtype)) shape.back() = shape.back() / 2 + 1;
  return shape;
}

/// Whether the input lies as if the batch were its last axis, and not its first.
bool is_interleaved(const Job& job) {
  if (job.from != job.to || is_row_major(job.shape, job.strides)) return false;
  Shape shape = job.shape;
  Strides strides = job.strides;
  std::ranges::rotate(shape, shape.begin() + job.first_axis);
  std::ranges::rotate(strides, strides.begin() + job.first_axis);
  return is_row_major(shape, strides);
}

struct Plan : Immovable {
  int handle = 0;
  std::size_t work_bytes = 0;

  explicit Plan(const Job& job) { check(job, api().create(&handle)); }
  ~Plan() { api().destroy(handle); }
};

/// The lengths, the count, the input's step and the two dtypes.
using PlanKey = std::tuple<Shape, std::int64_t, std::int64_t, DType, DType>;
using Plans = runtime::Recent<PlanKey, Plan>;

std::shared_ptr<const Plan> plan_for(cuda::Gpu& gpu, const Job& job, std::int64_t count) {
  static auto* const caches = new std::map<const cuda::Gpu*, Plans>;
  Plans& plans = caches->try_emplace(&gpu, plans_per_gpu).first->second;
  const std::int64_t step = is_interleaved(job) ? job.count() : 1;
  PlanKey key{job.lengths, count, step, job.from, job.to};
  if (auto found = plans.find(key)) return found;

  auto plan = std::make_shared<Plan>(job);
  check(job, api().set_auto_allocation(plan->handle, 0));
  Shape lengths = job.lengths;
  // Without shapes, both sides are dense and their steps and distances are ignored.
  std::int64_t* const shape = step > 1 ? lengths.data() : nullptr;
  check(job, api().make_plan(plan->handle, static_cast<int>(lengths.size()), lengths.data(), shape,
                             step, 1, cuda::type_code(job.from), shape, 1, element_count(lengths),
                             cuda::type_code(job.to), count, &plan->work_bytes,
                             cuda::type_code(is_complex(job.to) ? job.to : job.from)));
  // The plan that this one evicts may still be running.
  gpu.synchronize();
  plans.insert(std::move(key), plan);
  return plan;
}

}  // namespace

bool suits_cufft(const Job& job) {
  return is_row_major(job.shape, job.strides) || is_interleaved(job);
}

void transform_on_gpu(int index, const Job& job) {
  cuda::Gpu& gpu = cuda::Gpu::get(index);
  const std::int64_t input_bytes =
      is_interleaved(job) ? itemsize(job.from) : byte_count(shape_of(job, job.from), job.from);
  const std::int64_t output_bytes = byte_count(shape_of(job, job.to), job.to);
  // Even, so that every call's real side is aligned.
  const std::int64_t per_call =
      2 * std::max<std::int64_t>(max_call_elements / 2 / element_count(job.lengths), 1);

  // A plan serves one call at a time.
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  gpu.with_stream([&](void* stream) {
    for (std::int64_t first = 0; first < job.count(); first += per_call) {
      const auto plan = plan_for(gpu, job, std::min(per_call, job.count() - first));
      check(job, api().set_stream(plan->handle, stream));
      runtime::BufferPtr work;
      if (plan->work_bytes > 0) {
        work = gpu.allocate(static_cast<std::int64_t>(plan->work_bytes));
        check(job, api().set_work_area(plan->handle, work->data));
      }
      check(job, api().execute(plan->handle, job.input + first * input_bytes,
                               job.output + first * output_bytes, job.is_inverse ? 1 : -1));
    }
  });
}

}  // namespace tilery::fft
