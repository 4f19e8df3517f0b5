#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "core/immovable.h"
#include "kernels/convolution/direct.h"
#include "kernels/custom/job.h"
#include "kernels/fft/job.h"
#include "kernels/filter/kernels.h"
#include "kernels/indexing/kernels.h"
#include "kernels/linalg/factorizer.h"
#include "kernels/linalg/product/gemm.h"
#include "kernels/linalg/solver.h"
#include "kernels/order/kernels.h"
#include "kernels/scan/scan.h"
#include "runtime/backend.h"
#include "tilery/device.h"

namespace tilery::kernels {

/// What suits the kernels of one kind of device.
struct Preferences {
  struct Products {
    /// A product is better fused if two of its three extents are within `max_fused_side`, or all
    /// are within `max_fused_extent` and it is of halves or in less than `min_unfused_batch`.
    std::int64_t max_fused_side = 0;
    std::int64_t max_fused_extent = 0;
    std::int64_t min_unfused_batch = 0;
    bool takes_halves = false;
    bool takes_integers = false;
    /// Sums of twice these lengths, with a vector and without, are cut into such runs.
    std::int64_t vector_run = INT64_MAX;
    std::int64_t matrix_run = INT64_MAX;
    /// So many results keep the device busy. With fewer, long sums are cut into runs too.
    std::int64_t busy_results = 0;
    /// The elements of a convolution's patches that are stored at a time.
    std::int64_t patch_room = 0;
    /// The real multiplications of a small product that one lane takes, in single and in double
    /// precision. A larger one has a lane for each row.
    std::array<std::int64_t, 2> max_lane_work{INT64_MAX, INT64_MAX};
  };

  /// From which sizes on a filter along one axis is faster in `Library::filter` than fused.
  struct Filters {
    std::int64_t min_taps = INT64_MAX;
    std::int64_t min_positions = INT64_MAX;
  };

  struct Transforms {
    int max_rank = 1;
    /// Otherwise even a complex transform needs its axes to be the last.
    bool takes_inner_axes = false;
    /// Whether it takes a factor for its results, and keeps its sums from overflowing before that.
    bool divides = false;
    /// Whether a transform to real needs an exactly Hermitian input, and overwrites it.
    bool consumes_spectrum = false;
  };

  /// A default tile of `tile_map` has up to `elements`, and no other axis grows before the last has
  /// `row`.
  struct CustomTile {
    std::int64_t elements = 1;
    std::int64_t row = 1;
  };

  /// Up to which sizes a matrix is best factored by a scalar program, which fuses but takes longer
  /// to compile. Arrays have an n for float32, float64, complex64 and complex128.
  struct SmallMatrices {
    std::array<int, 4> max_eigh{4, 4, 4, 4};
    std::array<int, 4> max_jacobi{4, 4, 4, 4};
    /// Of a matrix and its factors, for a QR beyond 8 x 8 and an SVD beyond 4 x 4.
    int max_factor_bytes = 256;
    int max_singular_values = 4;
  };

  Products products;
  Filters filters{};
  SmallMatrices small_matrices{};
  Transforms transforms;
  CustomTile custom_tile;
  bool has_fast_float64 = true;
  /// What it copies in the time that the host takes to learn a value.
  std::int64_t bytes_in_a_wait = 0;
};

/// The kernels of one device that are not generated from expressions, and what suits them. Only
/// running one needs the hardware. A kernel may still be queued when it returns.
class Library : Immovable {
 public:
  Library(const runtime::Backend& backend, const Preferences& preferences)
      : backend(backend), preferences(preferences) {}
  virtual ~Library() = default;

  /// Is stable, and takes elements of 1, 2, 4 or 8 bytes.
  virtual void sort(const order::Rows& rows, int element_bytes) const = 0;
  virtual void search(const order::Search& search, DType dtype) const = 0;

  /// Its choices shape the merge tree, so they rest on the problem alone.
  virtual scans::Method scan_method(const scans::Operation& operation,
                                    scans::Extents extents) const = 0;
  virtual scans::Kernel compile_scan(const scans::Form& form) const = 0;

  /// Fills `starts` from the mask.
  virtual void count(const indexing::Compaction& job) const = 0;
  /// Fills `selected`, whose elements are of `dtype`.
  virtual void compact(const indexing::Compaction& job, DType dtype) const = 0;
  /// Whether it takes the `keys` of this job, whose pointers are not yet set, and not its `places`.
  virtual bool sorts(const indexing::Scatter& /*job*/, indexing::ScatterForm /*form*/) const {
    return false;
  }
  virtual void scatter(const indexing::Scatter& job, indexing::ScatterForm form) const = 0;
  /// Null where a gather is as fast.
  virtual indexing::Expand* expansion() const { return nullptr; }

  /// Whether a product that BLAS can follow is better left as it lies than packed.
  virtual bool suits(const linalg::Gemm& /*gemm*/) const { return true; }
  /// All three layouts exist, and that of `c` is not transposed.
  virtual void multiply(const linalg::Gemm& gemm) const = 0;

  /// Null where products with stored patches are as fast.
  virtual convolution::Direct* direct_convolution() const { return nullptr; }
  /// For a job without its pointers and its run, if the preferences have sizes for filters.
  virtual filter::Kernel filter(const filter::Job& /*sizes*/, DType /*dtype*/) const { return {}; }

  /// For any part of a batch of `whole_count` matrices.
  virtual std::unique_ptr<linalg::Factorizer> factorizer(DType dtype,
                                                         std::int64_t whole_count) const = 0;
  /// It needs the hardware.
  virtual std::unique_ptr<linalg::Solver> eigensolver(DType dtype) const = 0;

  /// Whether it follows the input's strides. It does if they are row-major and the transformed
  /// axes are the last.
  virtual bool suits(const fft::Job& job) const = 0;
  virtual void transform(const fft::Job& job) const = 0;

  virtual bool runs(const custom::Code& code) const = 0;
  /// For code that it runs. Unlike the rest, this needs the hardware.
  virtual custom::Kernel compile(const custom::Job& job, const custom::Code& code) const = 0;

  const runtime::Backend& backend;
  const Preferences preferences;
};

/// It lives for good.
const Library& library_of(Device device);

}  // namespace tilery::kernels
