#include "kernels/linalg/factorizer.h"

#include <algorithm>

#include "core/dtype.h"
#include "kernels/linalg/gpu/cusolver_session.h"
#include "kernels/linalg/gpu/factorization_kernels.h"
#include "kernels/linalg/product/cublas.h"
#include "runtime/supervision.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

/// Some batched routines put the batch on an axis of the grid that has 16 bits.
constexpr std::int64_t matrices_in_vendor_batch = 65535;

/// Whether kernels over the whole batch beat a call for each matrix, which fills the GPU only if
/// the matrix is large.
bool is_better_together(const Matrices& a) {
  const int side = std::max(a.rows, a.columns);
  return a.count > 1 && side <= 512 && a.count * 32 > side;
}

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
  GpuFactorizer(DType dtype, int index)
      : index_(index),
        dtype_(dtype),
        bytes_(itemsize(dtype)),
        gpu_(cuda::Gpu::get(index)),
        own_(gpu_, dtype) {}

  void eliminate(Elimination kind, Eliminations work) const override { own_.eliminate(kind, work); }

  void fill(const Matrices& a, const bool* chosen, double value) const override {
    own_.fill(a, chosen, value);
  }

  void getrf(const Matrices& a, int* pivots, int* infos) const override {
    const int n = a.rows;
    if (is_better_together(a)) {
      const auto list = own_.addresses_of(a);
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
      const auto factors = own_.addresses_of(lu);
      const auto sides = own_.addresses_of(b);
      return in_batches(lu, [&](std::int64_t first, int count) {
        int info_on_host = 0;
        cublas("getrsBatched", operation, n, b.columns, from(factors, first), n, pivots + first * n,
               from(sides, first), n, &info_on_host, count);
      });
    }
    const auto info = gpu_.allocate(sizeof(int));
    one_by_one(lu, [&](std::int64_t i) {
      cusolver("getrs", operation, n, b.columns, lu.at(i, bytes_), n, pivots + i * n,
               b.at(i, bytes_), n, info->data);
    });
  }

  void potrf(const Matrices& a, int* infos) const override {
    const int n = a.rows;
    if (is_better_together(a)) {
      const auto list = own_.addresses_of(a);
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

  void geqrf(const Matrices& a, void* taus) const override {
    if (is_better_together(a)) return own_.geqrf(a, taus);
    const Matrices tau{taus, a.count, std::min(a.rows, a.columns), 1};
    const auto work = workspace("geqrf", a.rows, a.columns, a.first, a.rows);
    const auto info = gpu_.allocate(sizeof(int));
    one_by_one(a, [&](std::int64_t i) {
      cusolver("geqrf", a.rows, a.columns, a.at(i, bytes_), a.rows, tau.at(i, bytes_),
               work.buffer->data, work.size, info->data);
    });
  }

  // cuSOLVER has none.
  void gehrd(const Matrices& a, void* taus) const override { own_.gehrd(a, taus); }

  void orgqr(const Matrices& q, const void* taus, int reflectors) const override {
    if (is_better_together(q)) return own_.orgqr(q, taus, reflectors);
    const std::string routine = dtype_ == real_dtype(dtype_) ? "orgqr" : "ungqr";
    const auto work = workspace(routine, q.rows, q.columns, reflectors, q.first, q.rows, taus);
    const auto info = gpu_.allocate(sizeof(int));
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
    const auto reals = gpu_.allocate(std::int64_t{5} * a.columns * real_bytes);
    one_by_one(a, [&](std::int64_t i) {
      cusolver("gesvd", job, job, a.rows, a.columns, a.at(i, bytes_), a.rows, s.at(i, real_bytes),
               u.at(wants_vectors ? i : 0, bytes_), a.rows, vh.at(wants_vectors ? i : 0, bytes_),
               a.columns, work.buffer->data, work.size, reals->data, infos + i);
    });
  }

 private:
  struct Work {
    runtime::BufferPtr buffer;
    int size;
  };

  // Routines go by their names without the dtype's letter.
  template <class... Arguments>
  void cusolver(const std::string& routine, Arguments... arguments) const {
    CusolverSession::use(gpu_, [&](const CusolverSession& session) {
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
    return {gpu_.allocate(std::int64_t{std::max(size, 1)} * bytes_), size};
  }

  static void** from(const runtime::BufferPtr& list, std::int64_t first) {
    return reinterpret_cast<void**>(list->data) + first;
  }

  int index_;
  DType dtype_;
  int bytes_;
  cuda::Gpu& gpu_;
  FactorizationKernels own_;
};

}  // namespace

std::unique_ptr<Factorizer> make_gpu_factorizer(DType dtype, int index) {
  return std::make_unique<GpuFactorizer>(dtype, index);
}

}  // namespace tilery::linalg
