#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/immovable.h"
#include "tilery/tensor.h"

namespace tilery::plan {
class Lowering;
}

namespace tilery::scalar {
struct Program;
}

namespace tilery::graph {

struct Type {
  Shape shape;
  DType dtype;

  friend bool operator==(const Type&, const Type&) = default;
};

using Types = std::vector<Type>;

/// Is shown the attributes of an operation, to print them or to tell plans apart.
class Attributes : Immovable {
 public:
  /// The address of something that lives for good and stands for itself, such as a reducer.
  struct Identity {
    const void* address;
    std::string_view name;
  };
  using Value = std::variant<bool, std::int64_t, double, std::string_view,
                             std::span<const std::int64_t>, std::span<const int>, Identity>;

  virtual ~Attributes() = default;

  virtual void add(std::string_view name, const Value& value) = 0;
};

/// An operation with code of its own, such as a sort or `eigh`, with all its rules. A subclass
/// keeps its attributes as public members, and holds no tensor.
class Operator : Immovable {
 public:
  virtual ~Operator() = default;

  /// A literal, for `explain` and for errors.
  virtual std::string_view name() const = 0;
  /// All else that `lower` or `item_program` depends on. Calls that agree in these and in their
  /// operands share a plan.
  virtual void show(Attributes& /*attributes*/) const {}

  virtual Types result_types(std::span<const Type> operands) const = 0;

  /// So many leading axes, which all operands and results share, are a batch: any part of it gives
  /// that part of the results, with the same bits. Such a call can be streamed.
  virtual int batch_rank(std::span<const Type> /*operands*/) const { return 0; }
  /// A call without one is not streamed, but run whole on the host.
  virtual bool has_batch(std::span<const Type> operands) const { return batch_rank(operands) > 0; }
  /// About what its kernels allocate for each item of a small batch, beside their arrays.
  virtual std::int64_t working_bytes(std::span<const Type> /*operands*/, Device /*device*/) const {
    return 0;
  }
  /// Whether `lower` has its operands computed into memory that it then overwrites.
  virtual bool overwrites_operands() const { return false; }
  /// Whether it runs a user's code, which no cache of plans may hold or share.
  virtual bool runs_users_code() const { return false; }

  /// Whether `item_program` computes it, and not `lower`. Such a call is fused with its neighbours,
  /// and its operands are broadcast along the axes of the batch in which they have extent 1.
  virtual bool is_item_program(std::span<const Type> /*operands*/) const { return false; }
  /// The work on one item of the batch, from the operands' types without the batch's axes. It takes
  /// the parts of each element of each operand, row-major, and gives those of each result.
  virtual scalar::Program item_program(std::span<const Type> items) const;

  /// Plans the work, and gives tensors of `result_types`, which may be pending or views. It runs
  /// once for a plan and sees no values. Operands may be empty, but not all results are.
  virtual std::vector<Tensor> lower(plan::Lowering& lowering,
                                    const std::vector<Tensor>& operands) const;
};

using OperatorPtr = std::shared_ptr<const Operator>;

}  // namespace tilery::graph
