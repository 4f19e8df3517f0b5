#include <algorithm>
#include <complex>
#include <string>
#include <type_traits>

#include "core/checked.h"
#include "kernels/linalg/cpu/openblas.h"
#include "kernels/linalg/product/gemm.h"
#include "runtime/scratch.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

/// From here on, OpenBLAS's own threads are worth the time that they spin beside ours afterwards.
constexpr std::int64_t min_lone_cost = 1 << 29;
/// Below this, OpenBLAS keeps to one thread.
constexpr std::int64_t min_shared_cost = 1 << 18;
/// Small products are handed out in runs of this cost.
constexpr std::int64_t run_cost = 1 << 17;
/// A product is cut into bands, either for our threads or to be interrupted between them. Each
/// packs the other operand anew, so it is wide.
constexpr std::int64_t min_thread_band = 64;
constexpr std::int64_t min_interrupted_band = 2048;
constexpr std::int64_t interrupted_band_cost = std::int64_t{1} << 36;
/// Below this, mirroring a triangle costs more than computing it.
constexpr std::int64_t min_symmetric_extent = 32;

enum CblasChoice : int { row_major = 101, as_stored = 111, transpose = 112, upper = 121 };

CblasChoice cblas_choice(BlasLayout layout) { return layout.is_transposed ? transpose : as_stored; }

template <class T>
void mirror_upper_triangle(T* matrix, std::int64_t n, std::int64_t pitch) {
  constexpr std::int64_t side = 8;
  for (std::int64_t top = 0; top < n; top += side) {
    const auto bottom = std::min(top + side, n);
    for (std::int64_t column = 0; column < bottom; ++column) {
      for (auto row = std::max(top, column + 1); row < bottom; ++row)
        matrix[row * pitch + column] = matrix[column * pitch + row];
    }
  }
}

/// Whether it is `a @ a.T`.
bool is_symmetric_product(const Gemm& g) {
  return g.a == g.b && g.rows.extent == g.columns.extent && g.rows.a == g.columns.b &&
         g.summed.a == g.summed.b &&
         std::min(g.rows.extent, g.summed.extent) >= min_symmetric_extent;
}

/// The right operand and its step. OpenBLAS 0.3.21 reads one step past a complex vector, which may
/// end where a mapped file does, so that gets a copy with room.
template <class T>
std::pair<const void*, int> vector_for_gemv(const Gemm& g) {
  if (std::is_floating_point_v<T>) return {g.b, static_cast<int>(g.summed.b)};
  auto* copy = reinterpret_cast<T*>(runtime::thread_scratch((g.summed.extent + 1) * sizeof(T)));
  for (std::int64_t i = 0; i < g.summed.extent; ++i) {
    copy[i] = reinterpret_cast<const T*>(g.b)[i * g.summed.b];
  }
  return {copy, 1};
}

template <class T, char Letter>
class Cblas {
 public:
  /// Does `count` steps of `loop`.
  static void multiply(Gemm g, const ProductLoop& loop, std::int64_t count) {
    static const Cblas blas;
    const BlasLayout a = *g.a_layout();
    const BlasLayout b = *g.b_layout();
    const int c_pitch = g.c_layout()->pitch;
    const auto m = static_cast<int>(g.rows.extent);
    const auto n = static_cast<int>(g.columns.extent);
    const auto k = static_cast<int>(g.summed.extent);
    for (std::int64_t i = 0; i < count; ++i, g.advance(loop, 1)) {
      if (n == 1) {
        const auto [x, x_step] = vector_for_gemv<T>(g);
        blas.gemv_(row_major, cblas_choice(a), a.is_transposed ? k : m, a.is_transposed ? m : k,
                   factor(one), g.a, a.pitch, x, x_step, factor(zero), g.c, c_pitch);
      } else if (is_symmetric_product(g)) {
        blas.syrk_(row_major, upper, cblas_choice(a), m, k, factor(one), g.a, a.pitch, factor(zero),
                   g.c, c_pitch);
        mirror_upper_triangle(reinterpret_cast<T*>(g.c), m, c_pitch);
      } else {
        blas.gemm_(row_major, cblas_choice(a), cblas_choice(b), m, n, k, factor(one), g.a, a.pitch,
                   g.b, b.pitch, factor(zero), g.c, c_pitch);
      }
    }
  }

 private:
  /// Complex factors are passed by address.
  using Factor = std::conditional_t<std::is_floating_point_v<T>, T, const T*>;
  static constexpr T zero{0};
  static constexpr T one{1};

  static Factor factor(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      return value;
    } else {
      return &value;
    }
  }

  static runtime::Library::Address find(const char* name) {
    return find_in_openblas((std::string("cblas_") + Letter + name).c_str());
  }

  void (*gemm_)(int order, int a_choice, int b_choice, int m, int n, int k, Factor alpha,
                const void* a, int a_pitch, const void* b, int b_pitch, Factor beta, void* c,
                int c_pitch) = find("gemm");
  void (*gemv_)(int order, int a_choice, int stored_rows, int stored_columns, Factor alpha,
                const void* a, int a_pitch, const void* x, int x_step, Factor beta, void* y,
                int y_step) = find("gemv");
  void (*syrk_)(int order, int triangle, int a_choice, int n, int k, Factor alpha, const void* a,
                int a_pitch, Factor beta, void* c, int c_pitch) = find("syrk");
};

auto cblas_routine(DType dtype) {
  if (dtype == float32) return Cblas<float, 's'>::multiply;
  if (dtype == float64) return Cblas<double, 'd'>::multiply;
  if (dtype == complex64) return Cblas<std::complex<float>, 'c'>::multiply;
  return Cblas<std::complex<double>, 'z'>::multiply;
}

struct Sharing {
  /// Along the longer side of `c`.
  std::int64_t bands = 1;
  /// Whether our threads take whole products or bands, or else OpenBLAS's work on one together.
  bool is_side_by_side = false;
};

Sharing choose_sharing(const Gemm& gemm) {
  const auto cost = gemm.cost();
  const auto side =
      is_symmetric_product(gemm) ? 1 : std::max(gemm.rows.extent, gemm.columns.extent);
  if (cost >= min_lone_cost) {
    const auto bands = std::min(cost / interrupted_band_cost, side / min_interrupted_band);
    return {std::max<std::int64_t>(bands, 1), false};
  }
  const int threads = thread_count();
  if (cost < min_shared_cost || gemm.whole_count >= 2 * threads) return {1, true};
  const auto bands = std::min<std::int64_t>(threads, side / min_thread_band);
  return 2 * bands > threads ? Sharing{bands, true} : Sharing{1, false};
}

}  // namespace

void multiply_with_openblas(Gemm gemm) {
  // `gemv` has its vector on the right.
  if (gemm.rows.extent == 1) gemm = gemm.transposed();
  const auto multiply = cblas_routine(gemm.dtype);
  const Sharing sharing = choose_sharing(gemm);
  const auto bands = sharing.bands;
  const auto side = gemm.rows.extent >= gemm.columns.extent ? &Gemm::rows : &Gemm::columns;
  const ProductLoop inner = gemm.take_longest_batch();
  const auto run = std::min(ceil_div(run_cost, gemm.cost()), inner.extent);
  const auto runs = kernel::tile_count(inner.extent, run);
  const auto count = gemm.batch_count() * runs * bands;
  const auto task = [&](int /*worker*/, std::int64_t number) {
    const auto band = kernel::partition((gemm.*side).extent, bands, number % bands);
    const auto steps = kernel::tile_at(inner.extent, run, number / bands % runs);
    Gemm part = gemm.single(number / bands / runs);
    part.advance(inner, steps.offset);
    part.advance(gemm.*side, band.offset);
    (part.*side).extent = band.size;
    multiply(std::move(part), inner, steps.size);
  };
  // A part of a batch must not get threads inside OpenBLAS that the whole would not.
  const auto in_all = gemm.cost() < min_shared_cost ? count : gemm.whole_count * bands;
  share_openblas(sharing.is_side_by_side ? openblas_workers(in_all) : 1, count,
                 gemm.cost() / bands * run, task, min_shared_cost / 2);
}

}  // namespace tilery::linalg
