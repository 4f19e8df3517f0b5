#include "kernels/linalg/factorizer.h"

#include <algorithm>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/launch_work.h"
#include "kernels/linalg/gpu/cusolver.h"
#include "kernels/linalg/gpu/sources.h"
#include "kernels/linalg/product/cublas.h"
#include "runtime/supervision.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

/// Some batched routines put the batch on an axis of the grid that has 16 bits.
constexpr std::int64_t matrices_in_vendor_batch = 65535;
constexpr int elements_filled_by_warp = 1 << 14;

void in_batches(const Matrices& a, const std::function<void(std::int64_t first, int count)>& call) {
  const std::int64_t count = a.count;
  for (std::int64_t i = 0; i < kernel::tile_count(count, matrices_in_vendor_batch); ++i) {
    const auto [first, size] = kernel::tile_at(count, matrices_in_vendor_batch, i);
    call(first, static_cast<int>(size));
  }
}

void one_by_one(const Matrices& a, const std::function<void(std::int64_t)>& call) {
  for (std::int64_t i = 0; i < a.count; ++i) {
    runtime::allow_interruption();
    call(i);
  }
}

class GpuFactorizer final : public Factorizer {
 public:
  GpuFactorizer(DType dtype, std::int64_t whole_count, int index)
      : index_(index), dtype_(dtype), whole_count_(whole_count), bytes_(itemsize(dtype)) {}

  void determinants(const Matrices& lu, const int* pivots, const int* exponents, void* results,
                    void* logarithms) const override {
    launch(factorization_source(dtype_, "find_determinants", "Pivots"), lu.count,
           Pivots{lu, pivots, exponents, results, logarithms});
  }

  bool suits_lanes(std::int64_t rows, std::int64_t columns, bool /*is_svd*/) const override {
    return std::max(rows, columns) <= max_factored_side;
  }

  void factor_in_lanes(FactorForm form, const FactorBatch& batch) const override {
    const FactorKernel layout(dtype_, form);
    // One launch will do: the results of 2^31 blocks would take half a terabyte.
    cuda::launch_work(gpu(), layout.source(),
                      kernel::tile_count<std::int64_t>(batch.count, layout.teams),
                      layout.teams * layout.team_size, batch, layout.shared_bytes());
  }

  void fill(const Matrices& a, const bool* chosen, double value) const override {
    const Filling work{a, chosen, value, ceil_div(a.size(), elements_filled_by_warp)};
    launch(factorization_source(dtype_, "fill_chosen", "Filling"),
           a.count * work.warps * cuda::warp_threads, work);
  }

  void getrf(const Matrices& a, int* pivots, int* infos) const override {
    const int n = a.rows;
    if (is_better_together(a)) {
      const auto list = addresses_of(a);
      return in_batches(a, [&](std::int64_t first, int count) {
        cublas("getrfBatched", n, from(list, first), n, pivots + first * n, infos + first, count);
      });
    }
    const auto work = workspace("getrf", n, n, a.first, n);
    one_by_one(a, [&](std::int64_t i) {
      cusolver("getrf", n, n, a.at(i, bytes_), n, work.buffer->data, pivots + i * n, infos + i);
    });
  }

  void getrs(const Matrices& lu, const int* pivots, const Matrices& b,
             bool transposed) const override {
    const int n = lu.rows;
    const int operation = transposed ? 1 : 0;
    if (is_better_together(b)) {
      const auto factors = addresses_of(lu);
      const auto sides = addresses_of(b);
      return in_batches(lu, [&](std::int64_t first, int count) {
        int info_on_host = 0;
        cublas("getrsBatched", operation, n, b.columns, from(factors, first), n, pivots + first * n,
               from(sides, first), n, &info_on_host, count);
      });
    }
    const auto info = gpu().allocate(sizeof(int));
    one_by_one(lu, [&](std::int64_t i) {
      cusolver("getrs", operation, n, b.columns, lu.at(i, bytes_), n, pivots + i * n,
               b.at(i, bytes_), n, info->data);
    });
  }

  void potrf(const Matrices& a, int* infos) const override {
    const int n = a.rows;
    if (is_better_together(a)) {
      const auto list = addresses_of(a);
      return in_batches(a, [&](std::int64_t first, int count) {
        cusolver("potrfBatched", lower_triangle, n, from(list, first), n, infos + first, count);
      });
    }
    const auto work = workspace("potrf", lower_triangle, n, a.first, n);
    one_by_one(a, [&](std::int64_t i) {
      cusolver("potrf", lower_triangle, n, a.at(i, bytes_), n, work.buffer->data, work.size,
               infos + i);
    });
  }

  bool potrf_keeps_upper_triangle() const override { return false; }

  void geqrf(const Matrices& a, void* taus) const override {
    const int steps = std::min(a.rows, a.columns);
    if (is_better_together(a)) {
      for (int step = 0; step < steps; ++step) {
        const Reflection work{a, taus, steps, step, step, 1};
        reflect("find_reflector", work, 1);
        reflect("reflect_columns", work, a.columns - step - 1);
      }
      return;
    }
    const Matrices tau{taus, a.count, steps, 1};
    const auto work = workspace("geqrf", a.rows, a.columns, a.first, a.rows);
    const auto info = gpu().allocate(sizeof(int));
    one_by_one(a, [&](std::int64_t i) {
      cusolver("geqrf", a.rows, a.columns, a.at(i, bytes_), a.rows, tau.at(i, bytes_),
               work.buffer->data, work.size, info->data);
    });
  }

  // cuSOLVER has none.
  void gehrd(const Matrices& a, void* taus) const override {
    const int steps = a.rows - 1;
    for (int step = 0; step < steps; ++step) {
      const Reflection work{a, taus, steps, step, step + 1, 1};
      reflect("find_reflector", work, 1);
      reflect("reflect_rows", work, a.rows);
      reflect("reflect_columns", work, a.columns - step - 1);
    }
  }

  void orgqr(const Matrices& q, const void* taus, int reflectors) const override {
    if (is_better_together(q)) {
      for (int step = reflectors - 1; step >= 0; --step) {
        const Reflection work{q, const_cast<void*>(taus), reflectors, step, step, 0};
        reflect("reflect_columns", work, q.columns - step - 1);
        reflect("expand_reflector", work, 1);
      }
      return;
    }
    const std::string routine = dtype_ == real_dtype(dtype_) ? "orgqr" : "ungqr";
    const auto work = workspace(routine, q.rows, q.columns, reflectors, q.first, q.rows, taus);
    const auto info = gpu().allocate(sizeof(int));
    one_by_one(q, [&](std::int64_t i) {
      cusolver(routine, q.rows, q.columns, reflectors, q.at(i, bytes_), q.rows,
               static_cast<const std::byte*>(taus) + i * reflectors * bytes_, work.buffer->data,
               work.size, info->data);
    });
  }

  void gesvd(const Matrices& a, void* values, const Matrices& u, const Matrices& vh,
             int* infos) const override {
    const bool wants_vectors = u.first != nullptr;
    const signed char job = !wants_vectors ? 'N' : u.columns > a.columns ? 'A' : 'S';
    const int real_bytes = itemsize(real_dtype(dtype_));
    const Matrices s{values, a.count, a.columns, 1};
    const auto work = workspace("gesvd", a.rows, a.columns);
    const auto reals = gpu().allocate(std::int64_t{5} * a.columns * real_bytes);
    one_by_one(a, [&](std::int64_t i) {
      cusolver("gesvd", job, job, a.rows, a.columns, a.at(i, bytes_), a.rows, s.at(i, real_bytes),
               u.at(wants_vectors ? i : 0, bytes_), a.rows, vh.at(wants_vectors ? i : 0, bytes_),
               a.columns, work.buffer->data, work.size, reals->data, infos + i);
    });
  }

  void gelsd(const Matrices& /*a*/, const Matrices& /*b*/, const void* /*rtols*/, void* /*values*/,
             int* /*infos*/) const override {
    fail<DeviceError>("lstsq: cuSOLVER has no gelsd");
  }

  bool has_gelsd() const override { return false; }

 private:
  struct Work {
    runtime::BufferPtr buffer;
    int size;
  };

  cuda::Gpu& gpu() const { return cuda::Gpu::get(index_); }

  /// Whether kernels over the whole batch beat a call for each matrix, which fills the GPU only if
  /// the matrix is large.
  bool is_better_together(const Matrices& a) const {
    const int side = std::max(a.rows, a.columns);
    return whole_count_ > 1 && side <= 512 && whole_count_ > side / 32;
  }

  template <class Parameter>
  void launch(const std::string& source, std::int64_t threads, const Parameter& work) const {
    if (threads == 0) return;
    cuda::launch_work(gpu(), source, ceil_div(threads, factorization_threads),
                      factorization_threads, work);
  }

  /// One part of a step, over the whole batch.
  void reflect(std::string_view function, const Reflection& work, int warps_each) const {
    runtime::allow_interruption();
    launch(factorization_source(dtype_, function, "Reflection"),
           work.a.count * warps_each * cuda::warp_threads, work);
  }

  runtime::BufferPtr addresses_of(const Matrices& a) const {
    auto list = gpu().allocate(a.count * std::int64_t{sizeof(void*)});
    launch(factorization_source(dtype_, "list_matrices", "Listing"), a.count,
           Listing{a, reinterpret_cast<void**>(list->data)});
    return list;
  }

  // Routines go by their names without the dtype's letter.
  template <class... Arguments>
  void cusolver(const std::string& routine, Arguments... arguments) const {
    CusolverSession::use(gpu(), [&](const CusolverSession& session) {
      session.solver(lapack_letter(dtype_) + routine, arguments...);
    });
  }

  template <class... Arguments>
  void cublas(const std::string& routine, Arguments... arguments) const {
    const std::string name = "cublas" + (lapack_letter(dtype_) + routine);
    with_cublas(index_, [&](void* handle) {
      call_checked(name, find_in_cublas(name.c_str()), handle, arguments...);
    });
  }

  template <class... Arguments>
  Work workspace(const std::string& routine, Arguments... arguments) const {
    int size = 0;
    cusolver(routine + "_bufferSize", arguments..., &size);
    return {gpu().allocate(std::int64_t{std::max(size, 1)} * bytes_), size};
  }

  static void** from(const runtime::BufferPtr& list, std::int64_t first) {
    return reinterpret_cast<void**>(list->data) + first;
  }

  int index_;
  DType dtype_;
  std::int64_t whole_count_;
  int bytes_;
};

}  // namespace

std::unique_ptr<Factorizer> make_gpu_factorizer(DType dtype, std::int64_t whole_count, int index) {
  return std::make_unique<GpuFactorizer>(dtype, whole_count, index);
}

}  // namespace tilery::linalg
