#include "kernels/linalg/factorizer.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "kernels/linalg/cpu/openblas.h"
#include "kernels/linalg/cpu/routines.h"
#include "runtime/host_memory.h"

namespace tilery::linalg {
namespace {

/// Fortran passes the lengths of its strings last.
constexpr std::size_t one_letter = 1;

/// A routine of LAPACK, by its name without the dtype's letter. All arguments are pointers.
class LapackRoutine {
 public:
  LapackRoutine(DType dtype, const std::string& name) {
    const auto full_name = static_cast<char>(std::tolower(lapack_letter(dtype))) + name + "_";
    with_openblas(1, [&] { address_ = find_in_openblas(full_name.c_str()); });
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    static_cast<void (*)(Arguments...)>(address_)(arguments...);
  }

 private:
  runtime::Library::Address address_{};
};

/// The memory of one thread.
struct LapackWork {
  void* elements;
  int size;
  /// What the routine wants beside that.
  std::byte* extra;
};

using LapackTask = std::function<void(std::int64_t, const LapackWork&)>;

class CpuFactorizer final : public Factorizer {
 public:
  CpuFactorizer(DType dtype, std::int64_t whole_count)
      : dtype_(dtype),
        whole_count_(whole_count),
        bytes_(itemsize(dtype)),
        is_complex_(dtype != real_dtype(dtype)) {}

  void determinants(const Matrices& lu, const int* pivots, const int* exponents, void* results,
                    void* logarithms) const override {
    multiply_pivots_on_cpu(dtype_, {lu, pivots, exponents, results, logarithms});
  }

  bool suits_lanes(std::int64_t rows, std::int64_t columns, bool is_svd) const override {
    // Beyond this, a batch gains little over LAPACK, and a single matrix pays for all the lanes.
    const int max_shorter_side = is_svd ? 16 : 24;
    return std::max(rows, columns) <= max_factored_side &&
           std::min(rows, columns) <= max_shorter_side;
  }

  void factor_in_lanes(FactorForm form, const FactorBatch& batch) const override {
    factor_on_cpu(dtype_, form, batch);
  }

  void fill(const Matrices& a, const bool* chosen, double value) const override {
    const auto parts = a.size() * (is_complex_ ? 2 : 1);
    for (long long i = 0; i < a.count; ++i) {
      if (!chosen[i]) continue;
      if (real_dtype(dtype_) == float32) {
        std::fill_n(static_cast<float*>(a.at(i, bytes_)), parts, static_cast<float>(value));
      } else {
        std::fill_n(static_cast<double*>(a.at(i, bytes_)), parts, value);
      }
    }
  }

  void getrf(const Matrices& a, int* pivots, int* infos) const override {
    const LapackRoutine routine(dtype_, "getrf");
    for_each(a, [&](int, std::int64_t i) {
      routine(&a.rows, &a.rows, a.at(i, bytes_), &a.rows, pivots + i * a.rows, infos + i);
    });
  }

  void getrs(const Matrices& lu, const int* pivots, const Matrices& b,
             bool transposed) const override {
    const LapackRoutine routine(dtype_, "getrs");
    share_openblas(workers(), b.count, b.size() * b.rows, [&](int, std::int64_t i) {
      int info = 0;
      routine(transposed ? "T" : "N", &b.rows, &b.columns, lu.at(i, bytes_), &b.rows,
              pivots + i * b.rows, b.at(i, bytes_), &b.rows, &info, one_letter);
    });
  }

  void potrf(const Matrices& a, int* infos) const override {
    const LapackRoutine routine(dtype_, "potrf");
    for_each(a, [&](int, std::int64_t i) {
      routine("L", &a.rows, a.at(i, bytes_), &a.rows, infos + i, one_letter);
    });
  }

  bool potrf_keeps_upper_triangle() const override { return true; }

  void geqrf(const Matrices& a, void* taus) const override {
    const LapackRoutine routine(dtype_, "geqrf");
    const Matrices tau{taus, a.count, std::min(a.rows, a.columns), 1};
    // A query answers columns * block size, which wraps from 2^26 columns on. But a block is never
    // taller than the matrix, whose size fits.
    constexpr int max_block_size = 64;
    const int size = a.columns * std::min(tau.rows, max_block_size);
    for_each_with_work(a, size, 0, [&](std::int64_t i, const LapackWork& work) {
      int info = 0;
      routine(&a.rows, &a.columns, a.at(i, bytes_), &a.rows, tau.at(i, bytes_), work.elements,
              &work.size, &info);
    });
  }

  void gehrd(const Matrices& a, void* taus) const override {
    const LapackRoutine routine(dtype_, "gehrd");
    const Matrices tau{taus, a.count, a.rows - 1, 1};
    const int first = 1;
    for_each_with_work(a, 0, [&](std::int64_t i, const LapackWork& work) {
      int info = 0;
      routine(&a.rows, &first, &a.rows, a.at(i, bytes_), &a.rows, tau.at(i, bytes_), work.elements,
              &work.size, &info);
    });
  }

  void orgqr(const Matrices& q, const void* taus, int reflectors) const override {
    const LapackRoutine routine(dtype_, is_complex_ ? "ungqr" : "orgqr");
    for_each_with_work(q, 0, [&](std::int64_t i, const LapackWork& work) {
      int info = 0;
      routine(&q.rows, &q.columns, &reflectors, q.at(i, bytes_), &q.rows,
              static_cast<const std::byte*>(taus) + i * reflectors * bytes_, work.elements,
              &work.size, &info);
    });
  }

  void gesvd(const Matrices& a, void* values, const Matrices& u, const Matrices& vh,
             int* infos) const override {
    const LapackRoutine routine(dtype_, "gesdd");
    const bool wants_vectors = u.first != nullptr;
    const char* job = !wants_vectors ? "N" : u.columns > a.columns ? "A" : "S";
    const int real_bytes = itemsize(real_dtype(dtype_));
    const Matrices s{values, a.count, a.columns, 1};
    const std::int64_t n = a.columns;
    const std::int64_t integer_bytes = 8 * n * itemsize(int32);
    const std::int64_t reals =
        wants_vectors ? std::max(5 * n + 7, 2 * (a.rows + n) + 1) * n : 7 * n;
    const std::int64_t extra_bytes = integer_bytes + (is_complex_ ? reals * real_bytes : 0);
    for_each_with_work(a, extra_bytes, [&](std::int64_t i, const LapackWork& work) {
      const auto call = [&](auto... rest) {
        routine(job, &a.rows, &a.columns, a.at(i, bytes_), &a.rows, s.at(i, real_bytes),
                u.at(wants_vectors ? i : 0, bytes_), &a.rows, vh.at(wants_vectors ? i : 0, bytes_),
                &a.columns, work.elements, &work.size, rest..., infos + i, one_letter);
      };
      is_complex_ ? call(work.extra + integer_bytes, work.extra) : call(work.extra);
    });
  }

  void gelsd(const Matrices& a, const Matrices& b, const void* rtols, void* values,
             int* infos) const override {
    const LapackRoutine routine(dtype_, "gelsd");
    const int real_bytes = itemsize(real_dtype(dtype_));
    const Matrices s{values, a.count, a.columns, 1};
    // The documented sizes, for a tree of at most so many levels with leaves of 25.
    constexpr std::int64_t levels = 16;
    const std::int64_t n = a.columns;
    const std::int64_t integer_bytes = (3 * levels + 12) * n * itemsize(int32);
    const std::int64_t reals = (61 + 8 * levels) * n + (77 + n) * b.columns + 676;
    const std::int64_t extra_bytes = integer_bytes + (is_complex_ ? reals * real_bytes : 0);
    for_each_with_work(a, extra_bytes, [&](std::int64_t i, const LapackWork& work) {
      const void* rtol = static_cast<const std::byte*>(rtols) + i * real_bytes;
      int rank = 0;
      const auto call = [&](auto... rest) {
        routine(&a.rows, &a.columns, &b.columns, a.at(i, bytes_), &a.rows, b.at(i, bytes_), &b.rows,
                s.at(i, real_bytes), rtol, &rank, work.elements, &work.size, rest..., infos + i);
      };
      is_complex_ ? call(work.extra + integer_bytes, work.extra) : call(work.extra);
    });
  }

  bool has_gelsd() const override { return true; }

 private:
  int workers() const { return openblas_workers(whole_count_); }

  void for_each(const Matrices& a, const std::function<void(int, std::int64_t)>& task) const {
    share_openblas(workers(), a.count, a.size() * std::min(a.rows, a.columns), task);
  }

  void for_each_with_work(const Matrices& a, std::int64_t extra_bytes,
                          const LapackTask& task) const {
    // With a size of -1, a routine only answers how much it wants.
    std::complex<float> narrow;
    std::complex<double> wide;
    auto extra = runtime::allocate_host(std::max<std::int64_t>(extra_bytes, 1));
    const LapackWork query{real_dtype(dtype_) == float32 ? static_cast<void*>(&narrow) : &wide, -1,
                           extra->data};
    with_openblas(1, [&] { task(0, query); });
    // A float may have been rounded down.
    const double wanted = std::ceil(wide.real() + narrow.real() * (1 + 0x1p-22));
    extra.reset();
    for_each_with_work(a, static_cast<int>(std::min<double>(wanted, INT32_MAX)), extra_bytes, task);
  }

  void for_each_with_work(const Matrices& a, int size, std::int64_t extra_bytes,
                          const LapackTask& task) const {
    std::vector<runtime::BufferPtr> buffers;
    const auto allocate = [&](std::int64_t bytes) {
      return buffers.emplace_back(runtime::allocate_host(std::max<std::int64_t>(bytes, 1)))->data;
    };
    // Complex `gemv` may read one step past a row of a matrix in the workspace.
    const std::int64_t spare = is_complex_ ? std::max(a.rows, a.columns) : 0;
    const int worker_count = workers();
    std::vector<LapackWork> work;
    while (std::ssize(work) < std::min<std::int64_t>(worker_count, a.count)) {
      work.push_back({allocate((size + spare) * bytes_), size, allocate(extra_bytes)});
    }
    share_openblas(worker_count, a.count, a.size() * std::min(a.rows, a.columns),
                   [&](int worker, std::int64_t i) { task(i, work[worker]); });
  }

  DType dtype_;
  std::int64_t whole_count_;
  int bytes_;
  bool is_complex_;
};

}  // namespace

std::unique_ptr<Factorizer> make_cpu_factorizer(DType dtype, std::int64_t whole_count) {
  return std::make_unique<CpuFactorizer>(dtype, whole_count);
}

}  // namespace tilery::linalg
