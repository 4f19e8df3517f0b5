#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cuda/gpu.h"
#include "kernels/linalg/portable/matrices.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// A kernel that calls `function` of factorizations.cuh with a struct of the type `parameter`.
/// `constants` are its template arguments after the threads, each with its comma.
std::string factorization_source(DType dtype, std::string_view function, std::string_view parameter,
                                 std::string_view constants = "");
std::string elimination_source(DType dtype, Elimination kind, int n);

/// Launches those kernels. The members have the terms of `Factorizer`'s.
class FactorizationKernels {
 public:
  FactorizationKernels(cuda::Gpu& gpu, DType dtype) : gpu_(gpu), dtype_(dtype) {}

  void eliminate(Elimination kind, Eliminations work) const;
  void fill(const Matrices& a, const bool* chosen, double value) const;
  runtime::BufferPtr addresses_of(const Matrices& a) const;

  // A few launches for each column, over the whole batch.
  void geqrf(const Matrices& a, void* taus) const;
  void gehrd(const Matrices& a, void* taus) const;
  void orgqr(const Matrices& q, const void* taus, int reflectors) const;

 private:
  template <class Work>
  void launch(const std::string& source, std::int64_t threads, const Work& work) const;
  void reflect(std::string_view function, const Reflection& work, int warps_each) const;

  cuda::Gpu& gpu_;
  DType dtype_;
};

}  // namespace tilery::linalg
