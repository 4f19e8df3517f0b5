#pragma once

#include <memory>

#include "kernels/linalg/portable/matrices.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// LAPACK's routines, over batches that are not empty, for one device and dtype. They work in
/// place, and want finite matrices. `infos` gets an int for each matrix, which is 0 on success.
class Factorizer {
 public:
  Factorizer() = default;
  Factorizer(const Factorizer&) = delete;
  Factorizer& operator=(const Factorizer&) = delete;
  virtual ~Factorizer() = default;

  /// Tilery's own kernels, which take any values. This sets the groups of `work`.
  virtual void eliminate(Elimination kind, Eliminations work) const = 0;
  virtual void fill(const Matrices& a, const bool* chosen, double value) const = 0;

  virtual void getrf(const Matrices& a, int* pivots, int* infos) const = 0;
  virtual void getrs(const Matrices& lu, const int* pivots, const Matrices& b,
                     bool transposed) const = 0;
  /// Of the lower triangle. The other is kept on the CPU alone.
  virtual void potrf(const Matrices& a, int* infos) const = 0;

  virtual void geqrf(const Matrices& a, void* taus) const = 0;
  virtual void gehrd(const Matrices& a, void* taus) const = 0;
  /// The first columns of `q` hold the reflectors, and the rest those of the identity.
  virtual void orgqr(const Matrices& q, const void* taus, int reflectors) const = 0;

  /// `a` is not wide. For the values alone, `u.first` is null.
  virtual void gesvd(const Matrices& a, void* values, const Matrices& u, const Matrices& vh,
                     int* infos) const = 0;
};

std::unique_ptr<Factorizer> make_cpu_factorizer(DType dtype);
std::unique_ptr<Factorizer> make_gpu_factorizer(DType dtype, int index);

/// LAPACK's gelsd, which cuSOLVER lacks. `a` is not wide, and the first rows of `b` become the
/// solutions. `rtol` lies strictly between 0 and 1.
void least_squares_on_cpu(DType dtype, const Matrices& a, const Matrices& b, double rtol,
                          void* values, int* ranks, int* infos);

/// What starts the names of LAPACK's routines for `dtype`: S, D, C or Z.
constexpr char lapack_letter(DType dtype) {
  if (dtype == float32 || dtype == float64) return dtype == float32 ? 'S' : 'D';
  return dtype == complex64 ? 'C' : 'Z';
}

}  // namespace tilery::linalg
