#include <array>

#include "core/interned.h"
#include "cuda/backend.h"
#include "cuda/gpu.h"
#include "kernels/devices.h"
#include "kernels/linalg/product/gpu/kernels.h"

namespace tilery::kernels {
namespace {

constexpr Preferences cuda_preferences{
    .products = {.max_fused_side = 8,
                 .max_fused_extent = 16,
                 .min_unfused_batch = linalg::min_small_batch_for_gpu,
                 .takes_halves = true,
                 .takes_integers = true,
                 .busy_results = 1 << 21,
                 .patch_room = 1 << 26,
                 .max_lane_work = {864, 512}},
    .filters = {.min_taps = 24, .min_positions = 512},
    // What a thread's registers hold.
    .small_matrices = {.max_eigh = {10, 8, 6, 6},
                       .max_jacobi = {6, 6, 6, 4},
                       .max_factor_bytes = 512,
                       .max_singular_values = 8},
    .transforms = {.max_rank = 3, .consumes_spectrum = true},
    .custom_tile = {.elements = 1 << 11, .row = 1 << 6},
    .has_fast_float64 = false,
    .bytes_in_a_wait = 32 << 20};

class CudaLibrary final : public Library {
 public:
  explicit CudaLibrary(int index)
      : Library(cuda::backend(index), cuda_preferences), index_(index) {}

  void sort(const order::Rows& rows, int element_bytes) const override {
    order::sort_on_gpu(index_, rows, element_bytes, 8 * element_bytes);
  }
  void search(const order::Search& search, DType dtype) const override {
    order::search_on_gpu(index_, search, dtype);
  }

  scans::Method scan_method(const scans::Operation& operation,
                            scans::Extents extents) const override {
    return scans::choose_for_gpu(operation, extents);
  }
  scans::Kernel compile_scan(const scans::Form& form) const override {
    return scans::compile_for_gpu(form, index_);
  }

  void count(const indexing::Compaction& job) const override {
    indexing::count_on_gpu(index_, job);
  }
  void compact(const indexing::Compaction& job, DType dtype) const override {
    indexing::compact_on_gpu(index_, job, dtype);
  }
  bool sorts(const indexing::Scatter& job, indexing::ScatterForm form) const override {
    return indexing::sorts_on_gpu(job, form);
  }
  void scatter(const indexing::Scatter& job, indexing::ScatterForm form) const override {
    indexing::scatter_on_gpu(index_, job, form);
  }

  bool suits(const linalg::Gemm& gemm) const override {
    return linalg::has_own_gpu_kernel(gemm) || linalg::suits_cublas(gemm);
  }
  void multiply(const linalg::Gemm& gemm) const override {
    if (linalg::has_own_gpu_kernel(gemm)) return linalg::multiply_with_own_gpu_kernel(gemm, index_);
    linalg::multiply_with_cublas(gemm, index_);
  }
  filter::Kernel filter(const filter::Job& sizes, DType dtype) const override {
    return filter::kernel_for_gpu(index_, sizes, dtype);
  }

  std::unique_ptr<linalg::Factorizer> factorizer(DType dtype,
                                                 std::int64_t whole_count) const override {
    return linalg::make_gpu_factorizer(dtype, whole_count, index_);
  }
  std::unique_ptr<linalg::Solver> eigensolver(DType dtype) const override {
    return linalg::make_gpu_solver(dtype, index_);
  }

  bool suits(const fft::Job& job) const override { return fft::suits_cufft(job); }
  void transform(const fft::Job& job) const override { fft::transform_on_gpu(index_, job); }

  bool runs(const custom::Code& code) const override {
    return std::holds_alternative<CudaKernel>(code);
  }
  custom::Kernel compile(const custom::Job& job, const custom::Code& code) const override {
    return custom::compile_for_gpu(index_, job, std::get<CudaKernel>(code));
  }

 private:
  int index_;
};

}  // namespace

const Library& cuda_library(int index) {
  static constinit std::array<Interned<std::unique_ptr<CudaLibrary>>, cuda::max_gpus> all;
  // It refuses an index that is out of range.
  cuda::backend(index);
  return *all[index].get([&] { return std::make_unique<CudaLibrary>(index); });
}

}  // namespace tilery::kernels
