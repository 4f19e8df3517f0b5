#pragma once

#include <cstdint>
#include <memory>

#include "core/immovable.h"
#include "kernels/linalg/portable/factor_batch.h"
#include "kernels/linalg/portable/matrices.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// The kernels of all factorizations, over batches that are not empty, for one device and one of
/// float32, float64, complex64 and complex128. Only running one needs the hardware.
class Factorizer : Immovable {
 public:
  virtual ~Factorizer() = default;

  // Tilery's own kernels, which take any values.

  /// See `Pivots`.
  virtual void determinants(const Matrices& lu, const int* pivots, const int* exponents,
                            void* results, void* logarithms) const = 0;
  /// Whether matrices of this form are best factored side by side.
  virtual bool suits_lanes(std::int64_t rows, std::int64_t columns, bool is_svd) const = 0;
  virtual void factor_in_lanes(FactorForm form, const FactorBatch& batch) const = 0;
  virtual void fill(const Matrices& a, const bool* chosen, double value) const = 0;

  // LAPACK's routines. They work in place, and want finite matrices. `infos` gets an int for each
  // matrix, which is 0 on success.

  virtual void getrf(const Matrices& a, int* pivots, int* infos) const = 0;
  virtual void getrs(const Matrices& lu, const int* pivots, const Matrices& b,
                     bool transposed) const = 0;
  /// Of the lower triangle.
  virtual void potrf(const Matrices& a, int* infos) const = 0;
  virtual bool potrf_keeps_upper_triangle() const = 0;

  virtual void geqrf(const Matrices& a, void* taus) const = 0;
  virtual void gehrd(const Matrices& a, void* taus) const = 0;
  /// The first columns of `q` hold the reflectors, and the rest those of the identity.
  virtual void orgqr(const Matrices& q, const void* taus, int reflectors) const = 0;

  /// `a` is not wide. For the values alone, `u.first` is null.
  virtual void gesvd(const Matrices& a, void* values, const Matrices& u, const Matrices& vh,
                     int* infos) const = 0;
  /// `a` is not wide, and the first rows of `b` become the solutions. Each matrix has a real
  /// `rtol`, strictly between 0 and 1.
  virtual void gelsd(const Matrices& a, const Matrices& b, const void* rtols, void* values,
                     int* infos) const = 0;
  virtual bool has_gelsd() const = 0;
};

// The count of a batch chooses between routes that round differently. So any part of one is
// factored as if it had the `whole_count`.
std::unique_ptr<Factorizer> make_cpu_factorizer(DType dtype, std::int64_t whole_count);
std::unique_ptr<Factorizer> make_gpu_factorizer(DType dtype, std::int64_t whole_count, int index);

/// What starts the names of LAPACK's routines for `dtype`: S, D, C or Z.
constexpr char lapack_letter(DType dtype) {
  if (dtype == float32 || dtype == float64) return dtype == float32 ? 'S' : 'D';
  return dtype == complex64 ? 'C' : 'Z';
}

}  // namespace tilery::linalg
