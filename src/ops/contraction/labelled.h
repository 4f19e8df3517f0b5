#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/joined.h"
#include "tilery/tensor.h"

// What all contractions come down to: tensors whose axes have names.
namespace tilery::ops {

using Label = int;
using Labels = std::vector<Label>;

/// `first`, `first + 1`, ...
Labels count_labels(int count, Label first = 0);

/// 1 for a label that is not among those of the shape.
std::int64_t extent_of(Label label, const Labels& labels, const Shape& shape);

/// A label for each axis. An axis of extent 1 broadcasts, so its label means nothing.
struct Labelled {
  Tensor tensor;
  Labels labels;

  std::int64_t extent(Label label) const { return extent_of(label, labels, tensor.shape()); }
  /// The product, saturating.
  std::int64_t extent_of_all(const Labels& some) const;
  bool has(Label label) const { return extent(label) != 1; }

  /// A view with these axes, among which are all that it has. Axes with one label give their
  /// diagonal.
  Labelled arranged(const Labels& order) const;
  /// Sums over the labels that are not `kept`, in its own dtype, and arranges the rest.
  Labelled summed_to(const Labels& kept) const;
};

/// The labels of a contraction by the part that they play, without those of extent 1.
struct Roles {
  Labels batch;    ///< in both operands and the result
  Labels rows;     ///< in the first and the result
  Labels columns;  ///< in the second and the result
  Labels summed;   ///< in both operands only
};

enum class SmallProducts : std::uint8_t { as_items, as_others };

/// The sum of `a * b` over all labels that are not in `result`. Labels do not repeat in an operand,
/// and the extents of each broadcast.
Tensor contract(std::string_view operation, Labelled a, Labelled b, const Labels& result,
                SmallProducts small = SmallProducts::as_items);

/// The same as an item program, if it is a batch of small products of floats. Halves give float32.
std::optional<Tensor> contract_as_items(std::string_view operation, const Labelled& a,
                                        const Labelled& b, const Roles& roles,
                                        const Labels& result);

/// The same as one expression, which stores neither operand. `a` has all labels that are summed.
Tensor contract_fused(std::string_view operation, const Labelled& a, const Labelled& b,
                      const Labels& result);

/// The same as a call of matrix kernels, for operands that are not empty, and of one dtype that
/// those take.
Tensor contract_as_matrices(std::string_view operation, Labelled a, Labelled b, Roles roles,
                            const Labels& result);

}  // namespace tilery::ops
