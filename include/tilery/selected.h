#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tilery/array.h"

namespace tilery {

/// For bindings: `x[mask]`, or an elementwise function of such arrays, before anything has needed
/// its length. Assigned under the same mask it is a `where`, which fuses and can be captured.
class TILERY_API Selected {
 public:
  /// Nothing unless `mask` has the first axes of `x`, and waiting may pay.
  static std::optional<Selected> of(const Array& x, const Array& mask);

  /// What it is at every place, selected or not. It may be written to.
  const Array& whole() const { return whole_; }
  /// That of the array which it stands for.
  int rank() const { return whole_.layout().rank() - mask_.layout().rank() + 1; }
  /// Whether an elementwise function of the two is that of their wholes.
  bool goes_with(const Selected& other) const;

  /// Of an elementwise function of `operands`, which go with each other and gave `whole`. Nothing
  /// if that has other axes.
  static std::optional<Selected> of_result(Array whole, std::span<const Selected* const> operands);
  /// Whether computing all its places would cost more than listing the selected ones.
  bool is_costly() const;

  /// Whether its mask has no values, since a function is being captured.
  bool is_traced() const;
  /// Counts the mask.
  Array array() const;
  /// `target[mask] = *this`, unless `mask` is another or the shapes do not fit. Says whether it
  /// did.
  bool assign_to(Array& target, const Array& mask, bool reaches_loans) const;

 private:
  Selected(Array whole, Array mask, std::vector<Tensor> sources)
      : whole_(std::move(whole)), mask_(std::move(mask)), sources_(std::move(sources)) {}

  Array whole_;
  Array mask_;
  /// The tensors that were indexed. What leads from them to `whole_` is for the selected places.
  std::vector<Tensor> sources_;
};

}  // namespace tilery
