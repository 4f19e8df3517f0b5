#include "kernels/linalg/product/cublas.h"

#include <array>
#include <mutex>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/gpu.h"
#include "cuda/toolkit.h"
#include "kernels/linalg/product/gemm.h"
#include "kernels/linalg/product/gpu/kernels.h"
#include "runtime/fork.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

/// cuBLAS counts a batch in 32 bits.
constexpr std::int64_t max_cublas_batch = 1 << 30;
/// Some 10 microseconds of multiplications, and results for all multiprocessors.
constexpr std::int64_t min_launch_cost = 1 << 27;
constexpr std::int64_t min_launch_results = 1 << 21;
constexpr int default_algorithm = -1;
/// CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: partial sums of halves stay in float32.
constexpr int full_precision_reductions = 16;

struct CublasProducts {
  int (*gemm)(void* handle, int transposes_a, int transposes_b, int m, int n, int k,
              const void* alpha, const void* a, int a_type, int a_pitch, const void* b, int b_type,
              int b_pitch, const void* beta, void* c, int c_type, int c_pitch, int compute_type,
              int algorithm) = find_in_cublas("cublasGemmEx");
  int (*gemm_batch)(void* handle, int transposes_a, int transposes_b, int m, int n, int k,
                    const void* alpha, const void* a, int a_type, int a_pitch, long long a_stride,
                    const void* b, int b_type, int b_pitch, long long b_stride, const void* beta,
                    void* c, int c_type, int c_pitch, long long c_stride, int count,
                    int compute_type, int algorithm) = find_in_cublas("cublasGemmStridedBatchedEx");
  int (*gemm_list)(void* handle, int transposes_a, int transposes_b, int m, int n, int k,
                   const void* alpha, void* const* a, int a_type, int a_pitch, void* const* b,
                   int b_type, int b_pitch, const void* beta, void* const* c, int c_type,
                   int c_pitch, int count, int compute_type,
                   int algorithm) = find_in_cublas("cublasGemmBatchedEx");
};

/// A cudaDataType and a cublasComputeType_t.
struct CublasTypes {
  int data;
  int compute;
};

CublasTypes cublas_types(DType dtype) {
  constexpr int in_float32 = 68;
  // The pedantic type, which no setting in the environment turns into TF32.
  constexpr int in_strict_float32 = 69;
  constexpr int in_float64 = 70;
  if (is_half(dtype)) return {dtype == float16 ? 2 : 14, in_float32};
  return {cuda::type_code(dtype), real_dtype(dtype) == float32 ? in_strict_float32 : in_float64};
}

/// cuBLAS is column-major, so it is given `c.T = b.T @ a.T`. With `addresses`, those are the
/// matrices of the batch.
int queue_cublas_product(void* handle, const Gemm& g, const ProductLoop& batch,
                         void* const* addresses) {
  static const CublasProducts api;
  // Real factors are the first halves of complex ones.
  alignas(16) static constexpr float one_float[2]{1, 0};
  alignas(16) static constexpr double one_double[2]{1, 0};
  alignas(16) static constexpr double zero[2]{};
  const void* one = one_float;
  if (real_dtype(g.dtype) == float64) one = one_double;
  const auto [type, compute] = cublas_types(g.dtype);
  const auto m = static_cast<int>(g.rows.extent);
  const auto n = static_cast<int>(g.columns.extent);
  const auto k = static_cast<int>(g.summed.extent);
  const BlasLayout a = *g.a_layout();
  const BlasLayout b = *g.b_layout();
  const int c_pitch = g.c_layout()->pitch;
  if (addresses != nullptr) {
    return api.gemm_list(handle, b.is_transposed, a.is_transposed, n, m, k, one,
                         addresses + batch.extent, type, b.pitch, addresses, type, a.pitch, zero,
                         addresses + 2 * batch.extent, type, c_pitch,
                         static_cast<int>(batch.extent), compute, default_algorithm);
  }
  if (batch.extent == 1) {
    return api.gemm(handle, b.is_transposed, a.is_transposed, n, m, k, one, g.b, type, b.pitch, g.a,
                    type, a.pitch, zero, g.c, type, c_pitch, compute, default_algorithm);
  }
  return api.gemm_batch(handle, b.is_transposed, a.is_transposed, n, m, k, one, g.b, type, b.pitch,
                        batch.b, g.a, type, a.pitch, batch.a, zero, g.c, type, c_pitch, batch.c,
                        static_cast<int>(batch.extent), compute, default_algorithm);
}

/// Whether a launch for each step of all loops but the longest keeps the GPU busy.
bool suits_strided_launches(Gemm gemm) {
  const ProductLoop inner = gemm.take_longest_batch();
  return inner.a >= 0 && inner.b >= 0 &&
         (gemm.batches.empty() ||
          (saturating_mul(gemm.cost(), inner.extent) >= min_launch_cost &&
           gemm.rows.extent * gemm.columns.extent * inner.extent >= min_launch_results));
}

}  // namespace

runtime::Library::Address find_in_cublas(const char* name) {
  static const runtime::Library library{
      cuda::toolkit_paths({"libcublas.so.13", "libcublas.so.12"}),
      "linear algebra at this size needs cuBLAS, on the library path, in CUDA_HOME or from "
      "tilery[cuda12] or tilery[cuda13] in Python"};
  return library.find(name);
}

void with_cublas(int gpu_index, const std::function<void(void* handle)>& work) {
  struct Setup {
    int (*create)(void** handle) = find_in_cublas("cublasCreate_v2");
    int (*set_stream)(void* handle, void* stream) = find_in_cublas("cublasSetStream_v2");
    int (*set_math_mode)(void* handle, int mode) = find_in_cublas("cublasSetMathMode");
  };
  const auto check = [](int status) {
    if (status != 0) fail<DeviceError>("cuBLAS failed to start, with status {}", status);
  };
  cuda::Gpu& gpu = cuda::Gpu::get(gpu_index);
  // A handle serves one call at a time.
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  static const Setup api;
  static std::array<void*, cuda::max_gpus> handles{};
  gpu.with_stream([&](void* stream) {
    void*& handle = handles[gpu_index];
    if (handle == nullptr) check(api.create(&handle));
    check(api.set_stream(handle, stream));
    check(api.set_math_mode(handle, full_precision_reductions));
    work(handle);
  });
}

bool suits_cublas(const Gemm& gemm) {
  // For halves, cuBLAS takes it on trust that listed matrices are aligned for wide loads.
  return suits_strided_launches(gemm) ||
         (!is_half(gemm.dtype) && gemm.batch_count() <= max_cublas_batch);
}

void multiply_with_cublas(const Gemm& gemm, int gpu_index) {
  const auto check = [&](int status) {
    if (status == 0) return;
    fail<DeviceError>("cuBLAS failed with status {} on a {} product of ({}, {}) and ({}, {})",
                      status, name(gemm.dtype), gemm.rows.extent, gemm.summed.extent,
                      gemm.summed.extent, gemm.columns.extent);
  };
  if (!suits_strided_launches(gemm)) {
    const runtime::BufferPtr addresses = list_matrices_on_gpu(gemm, gpu_index);
    return with_cublas(gpu_index, [&](void* handle) {
      check(queue_cublas_product(handle, gemm, {gemm.batch_count()},
                                 reinterpret_cast<void* const*>(addresses->data)));
    });
  }
  Gemm outer = gemm;
  const ProductLoop inner = outer.take_longest_batch();
  with_cublas(gpu_index, [&](void* handle) {
    for (std::int64_t number = 0; number < outer.batch_count(); ++number) {
      for (std::int64_t i = 0; i < kernel::tile_count(inner.extent, max_cublas_batch); ++i) {
        const auto [first, size] = kernel::tile_at(inner.extent, max_cublas_batch, i);
        Gemm part = outer.single(number);
        part.advance(inner, first);
        check(queue_cublas_product(handle, part, {size, inner.a, inner.b, inner.c}, nullptr));
      }
    }
  });
}

}  // namespace tilery::linalg
