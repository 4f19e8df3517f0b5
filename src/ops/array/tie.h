#pragma once

#include <forward_list>
#include <vector>

#include "tilery/array.h"

namespace tilery::ops {

/// A subscript of integers gives a view, but no layout can say where one lies if those have no
/// values yet, as in a captured `x[x.argmax()]`. It gets a base of its own, which this ties to `x`.
/// So does a view that is detached from a derivative. The base has a gap wherever the view would,
/// since those decide whether a reshape is a view in its turn.
class Tie {
 public:
  /// Whether all its lookups are such integers.
  static bool suits(Picks picks);

  /// They pick some elements. If it `is_detached`, only values pass, and no derivative.
  Tie(Array source, Picks picks, bool is_detached);

  const Array& source() const { return source_; }
  bool is_detached() const { return is_detached_; }
  /// Where the picked elements lie in the base.
  const Layout& part() const { return part_; }
  /// Those of the lookups, in their order.
  std::vector<Array> integers() const;
  /// What a view of the base is in the source's, with a first axis for each of the `integers`.
  Array in_source(const Array& view) const;

  /// The base for these values of the part.
  Tensor spread(const Tensor& part) const;
  /// What is to replace `old`, which is empty if it is in memory.
  Tensor read(const Tensor& old) const;
  void write(const Tensor& whole);
  bool is_to(const Array& source, Picks picks) const;

 private:
  /// For a byte of the base: its distance from the source's first one, if all integers are 0.
  std::int64_t place_in_source(std::int64_t byte) const;

  Array source_;
  std::vector<Pick> picks_;
  std::forward_list<Array> integers_;
  /// Of the picked elements in the source, if all integers are 0.
  Layout first_;
  Layout part_;
  /// That of the base, and the same with extent 1 for each gap.
  Shape shape_, shape_without_gaps_;
  bool is_detached_;
};

}  // namespace tilery::ops
