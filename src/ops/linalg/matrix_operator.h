#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/build.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// An operation on each matrix in the last two axes of its first operand. The axes before them are
/// a batch, with which all operands and results begin.
class MatrixOperator : public ops::Operator {
 public:
  /// `item_program` computes one that `is_small`, and `lower_flat` any other.
  MatrixOperator(std::string_view name, bool is_small) : name_(name), is_small_(is_small) {}

  std::string_view name() const final { return name_; }
  graph::Types result_types(std::span<const graph::Type> operands) const final;
  int batch_rank(std::span<const graph::Type> operands) const final;
  bool is_item_program(std::span<const graph::Type> /*operands*/) const final { return is_small_; }
  std::int64_t working_bytes(std::span<const graph::Type> operands, Device device) const final;
  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const final;

 protected:
  bool is_small() const { return is_small_; }

  // These two see the types without the batch.
  virtual graph::Types item_types(const graph::Types& items) const = 0;
  virtual std::int64_t item_bytes(const graph::Types& items, Device device) const = 0;

  /// Here the batch of operands and results is one axis.
  virtual std::vector<Tensor> lower_flat(plan::Lowering& lowering,
                                         const std::vector<Tensor>& operands) const = 0;

 private:
  graph::Types items_of(std::span<const graph::Type> operands) const;

  std::string_view name_;
  bool is_small_;
};

}  // namespace tilery::ops
