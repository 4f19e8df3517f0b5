#include <fmt/core.h>

#include "convert.h"
#include "operators.h"
#include "tilery/tilery.h"

namespace tilery::cli {
namespace {

std::optional<std::int64_t> to_bound(const Value& value) {
  if (std::holds_alternative<None>(value)) return std::nullopt;
  return to_integer(value);
}

Index to_index(const Value& entry) {
  if (const auto* slice = std::get_if<Slice>(&entry)) return *slice;
  if (std::holds_alternative<Ellipsis>(entry)) return ellipsis;
  if (std::holds_alternative<None>(entry)) return newaxis;
  const auto* number = std::get_if<Scalar>(&entry);
  if (number && !std::holds_alternative<bool>(number->value())) return to_integer(entry);
  if (!number && !std::holds_alternative<Tensor>(entry) &&
      !std::holds_alternative<Sequence>(entry)) {
    wrong_type("an integer, a slice, ..., None, a list or a tensor as an index", entry);
  }
  return to_index_tensor(entry, {});
}

Value subscript_sequence(const Sequence& sequence, const Value& index) {
  // Indexing the positions as a tensor gives Python's rules without a second copy of them.
  const Tensor positions = arange(sequence.items().size());
  const auto* slice = std::get_if<Slice>(&index);
  if (!slice) return sequence.items()[positions[to_integer(index)].item<std::int64_t>()];
  std::vector<Value> items;
  for (const auto position : positions[*slice].to_vector<std::int64_t>()) {
    items.push_back(sequence.items()[position]);
  }
  return Sequence(sequence.kind(), std::move(items));
}

}  // namespace

Slice make_slice(const Value& start, const Value& stop, const Value& step) {
  return {to_bound(start), to_bound(stop), to_bound(step).value_or(1)};
}

Indices to_indices(const Value& index) {
  const auto* entries = std::get_if<Sequence>(&index);
  if (!entries || entries->kind() != Sequence::Kind::tuple) return to_index(index);
  std::vector<Index> indices;
  for (const auto& entry : entries->items()) indices.push_back(to_index(entry));
  return indices;
}

Value subscript(const Value& value, const Value& index) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return (*tensor)[to_indices(index)];
  const auto* sequence = std::get_if<Sequence>(&value);
  if (!sequence) wrong_type("a tensor, a tuple or a list before '['", value);
  return subscript_sequence(*sequence, index);
}

Value attribute(const Value& value, std::string_view name) {
  if (const auto* tuple = std::get_if<Sequence>(&value); tuple && !tuple->fields().empty()) {
    for (std::size_t i = 0; i < tuple->fields().size(); ++i) {
      if (tuple->fields()[i] == name) return tuple->items()[i];
    }
    throw ValueError(fmt::format("this tuple has no attribute '{}'", name));
  }
  const auto* x = std::get_if<Tensor>(&value);
  if (!x) wrong_type(fmt::format("a tensor before '.{}'", name), value);
  if (name == "T") return permute_dims(*x);
  if (name == "mT") return matrix_transpose(*x);
  if (name == "real") return real(*x);
  if (name == "imag") return imag(*x);
  if (name == "shape") return tuple_of(x->shape());
  if (name == "ndim") return Scalar(x->ndim());
  if (name == "size") return Scalar(x->size());
  if (name == "dtype") return x->dtype();
  if (name == "device") return to_string(x->device());
  throw ValueError(fmt::format("a tensor has no attribute '{}'", name));
}

}  // namespace tilery::cli
