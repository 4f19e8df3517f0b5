#pragma once

#include <forward_list>
#include <vector>

#include "tilery/array.h"

namespace tilery::ops {

/// A subscript of integers gives a view, but no layout can say where one lies if those have no
/// values yet, as in a captured `x[x.argmax()]`. It gets a base of its own, which this ties to `x`.
/// So does a view that is detached from a derivative.
class Tie {
 public:
  /// Whether all its lookups are such integers.
  static bool suits(Picks picks);

  /// `shape` is that of what they pick.
  Tie(Array source, Picks picks, Shape shape);

  /// From now on only values pass, and no derivative.
  void detach() { is_detached_ = true; }
  const Array& source() const { return source_; }

  /// What is to replace `old`, which is empty if it is in memory.
  Tensor read(const Tensor& old) const;
  void write(const Tensor& values);
  bool is_to(const Array& source, Picks picks) const;

 private:
  Array source_;
  std::vector<Pick> picks_;
  std::forward_list<Array> integers_;
  Shape shape_;
  bool is_detached_ = false;
};

}  // namespace tilery::ops
