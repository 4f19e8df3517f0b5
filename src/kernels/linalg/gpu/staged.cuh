// What the stages of the solver for medium matrices share. In their order they are
// staged_reduce.cuh, staged_merge.cuh, staged_expand.cuh and staged_reflect.cuh.
#pragma once

#include "kernels/linalg/gpu/packet.cuh"
#include "kernels/linalg/portable/secular.h"
#include "kernels/linalg/portable/stages.h"

namespace tilery::linalg {

/// The working memory of one matrix.
template <class E>
class StagedMemory {
 public:
  using Real = RealOf<E>;

  TILERY_SOLVER StagedMemory(const Staged& work, long long number)
      : layout_(work.layout), first_(static_cast<Real*>(work.memory) + number * layout_.size) {}

  TILERY_SOLVER int side() const { return layout_.side; }
  TILERY_SOLVER E* square(int number) const {
    return at<E>(0) + number * square_side * square_side;
  }
  /// Element (i, j) of a square on or below the diagonal.
  TILERY_SOLVER E& cell(unsigned i, unsigned j) const {
    return square(squares_in_triangle(i / square_side) +
                  j / square_side)[i % square_side * square_side + j % square_side];
  }
  TILERY_SOLVER E* share(int number) const { return at<E>(layout_.shares) + number * side(); }

  TILERY_SOLVER Real* diagonal() const { return at<Real>(layout_.diagonal); }
  /// Number k links rows k and k + 1. Reflector k makes it, and has k + 1 elements.
  TILERY_SOLVER Real* neighbours() const { return at<Real>(layout_.neighbours); }
  TILERY_SOLVER E* reflector(int k) const { return at<E>(layout_.reflectors) + k * side(); }
  TILERY_SOLVER E* taus() const { return at<E>(layout_.taus); }

  TILERY_SOLVER Real& factor() const { return at<Real>(layout_.notes)[0]; }
  TILERY_SOLVER Real& spoiler() const { return at<Real>(layout_.notes)[1]; }

  TILERY_SOLVER Pole<Real>* poles(int level) const {
    return at<Pole<Real>>(layout_.poles) + level * side();
  }
  /// Those of the last level are in ascending order of their values.
  TILERY_SOLVER MergedVector<Real>* merged_vectors(int level) const {
    return at<MergedVector<Real>>(layout_.merged_vectors) + level * side();
  }

 private:
  template <class T>
  TILERY_SOLVER T* at(int offset) const {
    return reinterpret_cast<T*>(first_ + offset);
  }

  const StagedLayout& layout_;
  Real* first_;
};

}  // namespace tilery::linalg
