#pragma once

#include <forward_list>
#include <vector>

#include "tilery/array.h"

namespace tilery::ops {

/// A subscript of integers gives a view, but no layout can say where one lies if those have no
/// values yet, as in a captured `x[x.argmax()]`. It gets a base of its own, which this ties to `x`.
class Tie {
 public:
  /// Whether all its lookups are such integers.
  static bool suits(Picks picks);

  /// `shape` is that of what they pick.
  Tie(Array source, Picks picks, Shape shape);

  Tensor read() const;
  void write(const Tensor& values);
  bool is_to(const Array& source, Picks picks) const;

 private:
  Array source_;
  std::vector<Pick> picks_;
  std::forward_list<Array> integers_;
  Shape shape_;
};

}  // namespace tilery::ops
