#include "value.h"

#include <algorithm>

#include "tilery/creation.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

constexpr int max_depth = 2 * max_rank;
constexpr std::int64_t max_nested_items = 1 << 22;

std::string sequence_text(const Sequence& sequence) {
  std::string text;
  for (const auto& item : sequence.items()) text += (text.empty() ? "" : ", ") + to_text(item);
  if (sequence.kind() == Sequence::Kind::list) return '[' + text + ']';
  return '(' + text + (sequence.items().size() == 1 ? ",)" : ")");
}

void append_tensors(const Value& value, std::vector<Tensor>& tensors) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) tensors.push_back(*tensor);
  if (const auto* sequence = std::get_if<Sequence>(&value)) {
    for (const auto& item : sequence->items()) append_tensors(item, tensors);
  }
}

}  // namespace

Sequence::Sequence(Kind kind, std::vector<Value> items, std::span<const std::string> fields)
    : kind_(kind),
      items_(std::make_shared<const std::vector<Value>>(std::move(items))),
      fields_(fields) {
  for (const auto& item : *items_) {
    const auto* text = std::get_if<std::string>(&item);
    nested_items_ += 1 + (text ? std::ssize(*text) : 0);
    holds_tensors_ |= std::holds_alternative<Tensor>(item);
    if (const auto* inner = std::get_if<Sequence>(&item)) {
      depth_ = std::max(depth_, inner->depth_ + 1);
      nested_items_ += inner->nested_items_;
      holds_tensors_ |= inner->holds_tensors_;
    }
  }
  if (depth_ > max_depth) throw ValueError("a tuple or list is nested too deeply");
  if (nested_items_ > max_nested_items) throw ValueError("a tuple or list has too many items");
}

Value tuple_of(const Shape& shape) {
  return Sequence(Sequence::Kind::tuple, {shape.begin(), shape.end()});
}

std::string type_name(const Value& value) {
  // In the order of the variants' alternatives.
  constexpr const char* numbers[] = {"a bool", "an integer", "an integer", "a float",
                                     "a complex number"};
  constexpr const char* others[] = {"None",    "",        "a tensor",    "a string", "a dtype",
                                    "a tuple", "a slice", "an ellipsis", "a lambda"};
  if (const auto* number = std::get_if<Scalar>(&value)) return numbers[number->value().index()];
  const auto* sequence = std::get_if<Sequence>(&value);
  return sequence && sequence->kind() == Sequence::Kind::list ? "a list" : others[value.index()];
}

std::string to_text(const Value& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return to_string(*tensor);
  if (const auto* number = std::get_if<Scalar>(&value)) return to_string(full({}, *number));
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* dtype = std::get_if<DType>(&value)) return std::string(name(*dtype));
  if (const auto* sequence = std::get_if<Sequence>(&value)) return sequence_text(*sequence);
  return std::holds_alternative<None>(value) ? "None" : "Ellipsis";
}

std::vector<Tensor> tensors_in(const Value& value) {
  std::vector<Tensor> tensors;
  append_tensors(value, tensors);
  return tensors;
}

}  // namespace tilery::cli
