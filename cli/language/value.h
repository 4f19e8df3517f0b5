#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tilery/tensor.h"

namespace tilery::cli {

struct None {};
class Sequence;
/// `lambda w: ...`, which is only ever an argument.
struct Lambda {
  std::function<Tensor(const Tensor&)> call;
};

/// What an expression can stand for.
using Value =
    std::variant<None, Scalar, Tensor, std::string, DType, Sequence, Slice, Ellipsis, Lambda>;

/// A tuple or a list. Its depth and size are bounded, so it can be walked by recursion.
class Sequence {
 public:
  enum class Kind : std::uint8_t { tuple, list };

  /// `fields` names the items, as in Python's named tuples. It must outlive the sequence.
  Sequence(Kind kind, std::vector<Value> items, std::span<const std::string> fields = {});

  Kind kind() const { return kind_; }
  const std::vector<Value>& items() const { return *items_; }
  std::span<const std::string> fields() const { return fields_; }
  /// At any depth.
  bool holds_tensors() const { return holds_tensors_; }

 private:
  Kind kind_;
  std::shared_ptr<const std::vector<Value>> items_;
  std::span<const std::string> fields_;
  bool holds_tensors_ = false;
  int depth_ = 1;
  std::int64_t nested_items_ = 0;
};

Value tuple_of(const Shape& shape);

/// For messages: "a float", "a tuple".
std::string type_name(const Value& value);

/// As Python's `print` writes it.
std::string to_text(const Value& value);

/// The tensors in a value, at any depth.
std::vector<Tensor> tensors_in(const Value& value);

}  // namespace tilery::cli
