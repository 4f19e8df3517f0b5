#include "core/interned.h"
#include "cpu/backend.h"
#include "kernels/devices.h"

namespace tilery::kernels {
namespace {

constexpr Preferences cpu_preferences{
    .products = {.max_fused_side = 4,
                 // OpenBLAS adds term after term with a vector, and block after block otherwise.
                 // Past these lengths, the error of a sum that is cut hardly grows.
                 .vector_run = 1 << 10,
                 .matrix_run = 1 << 18,
                 // They stay in the caches.
                 .patch_room = 1 << 19},
    .transforms = {.takes_inner_axes = true, .divides = true},
    .custom_tile = {.elements = 1 << 16, .row = 1 << 9}};

class CpuLibrary final : public Library {
 public:
  CpuLibrary() : Library(cpu::backend(), cpu_preferences) {}

  void sort(const order::Rows& rows, int element_bytes) const override {
    order::sort_on_cpu(rows, element_bytes);
  }
  void search(const order::Search& search, DType dtype) const override {
    order::search_on_cpu(search, dtype);
  }

  scans::Method scan_method(const scans::Operation& operation,
                            scans::Extents extents) const override {
    return scans::choose_for_cpu(operation, extents);
  }
  scans::Kernel compile_scan(const scans::Form& form) const override {
    return scans::compile_for_cpu(form);
  }

  void count(const indexing::Compaction& job) const override { indexing::count_on_cpu(job); }
  void compact(const indexing::Compaction& job, DType dtype) const override {
    indexing::compact_on_cpu(job, dtype);
  }
  void scatter(const indexing::Scatter& job, indexing::ScatterForm form) const override {
    indexing::scatter_on_cpu(job, form);
  }
  indexing::Expand* expansion() const override { return indexing::expand_on_cpu; }

  void multiply(const linalg::Gemm& gemm) const override {
    if (linalg::is_small_batch(gemm)) return linalg::multiply_small_batch(gemm);
    linalg::multiply_with_openblas(gemm);
  }

  convolution::Direct* direct_convolution() const override { return convolution::convolve_on_cpu; }

  std::unique_ptr<linalg::Factorizer> factorizer(DType dtype,
                                                 std::int64_t whole_count) const override {
    return linalg::make_cpu_factorizer(dtype, whole_count);
  }
  std::unique_ptr<linalg::Solver> eigensolver(DType dtype) const override {
    return linalg::make_cpu_solver(dtype);
  }

  bool suits(const fft::Job& job) const override { return fft::suits_cpu(job); }
  void transform(const fft::Job& job) const override { fft::transform_on_cpu(job); }

  bool runs(const custom::Code& code) const override {
    return std::holds_alternative<custom::HostFunction>(code);
  }
  custom::Kernel compile(const custom::Job& /*job*/, const custom::Code& code) const override {
    return custom::compile_for_cpu(std::get<custom::HostFunction>(code));
  }
};

}  // namespace

const Library& cpu_library() {
  static constinit Interned<std::unique_ptr<CpuLibrary>> library;
  return *library.get([] { return std::make_unique<CpuLibrary>(); });
}

}  // namespace tilery::kernels
