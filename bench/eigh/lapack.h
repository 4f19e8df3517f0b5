#pragma once

#include <functional>
#include <string>

#include "solver.h"

namespace tilery::bench {

/// Decomposes some matrices in turn.
using Loop = std::function<void(const Matrices& matrices, void* values, void* vectors)>;

/// OpenBLAS or MKL, whose routines have the same names. What a library lacks is an exception.
class Lapack {
 public:
  static const Lapack& openblas();
  static Lapack mkl(const std::string& path);

  const std::string& description() const { return description_; }

  /// `syevd` or `syev`, each call with `threads`, in place on the copies that are in `vectors`.
  Loop loop(const Matrices& kind, bool divide_and_conquer, int threads) const;

 private:
  Lapack(const std::string& path, const std::string& set_threads);
  void* find(const std::string& name) const;

  void* library_;
  void (*set_threads_)(int);
  std::string description_;
};

}  // namespace tilery::bench
