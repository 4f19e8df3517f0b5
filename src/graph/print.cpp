#include <fmt/format.h>

#include <bit>

#include "core/overloaded.h"
#include "graph/control.h"

namespace tilery::graph {
namespace {

class AttributePrinter final : public Attributes {
 public:
  void add(std::string_view name, const Value& value) override {
    const auto text = Overloaded{
        [](const Identity& identity) { return std::string(identity.name); },
        []<class T>(std::span<T> list) { return fmt::format("({})", fmt::join(list, ", ")); },
        [](const auto& plain) { return fmt::to_string(plain); }};
    items_.push_back(fmt::format("{}={}", name, std::visit(text, value)));
  }

  std::string text() const {
    return items_.empty() ? "" : fmt::format("[{}]", fmt::join(items_, ", "));
  }

 private:
  std::vector<std::string> items_;
};

std::string part_text(std::uint64_t bits, DType dtype) {
  if (dtype == float64) return fmt::to_string(std::bit_cast<double>(bits));
  if (dtype == float32) return fmt::to_string(std::bit_cast<float>(static_cast<unsigned>(bits)));
  if (is_half(dtype)) return fmt::format("{:#x}", bits);
  if (kind_of(dtype) != Kind::signed_integer) return fmt::to_string(bits);
  const int unused = 64 - 8 * itemsize(dtype);
  return fmt::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

std::string map_text(const index::Map& map) {
  std::vector<std::string> items;
  for (const index::Expr& expr : map) items.push_back(to_string(expr));
  return fmt::format("({})", fmt::join(items, ", "));
}

std::string axes_text(std::uint32_t axes) {
  std::vector<int> list;
  for (; axes != 0; axes &= axes - 1) list.push_back(std::countr_zero(axes));
  return fmt::format("({})", fmt::join(list, ", "));
}

std::string operation_text(const Operation& operation, DType dtype) {
  using fmt::format;
  const auto text = Overloaded{
      [](const Stored& stored) {
        return format("stored[strides={}]", tilery::to_string(stored.strides));
      },
      [&](const Constant& constant) {
        const std::string real = part_text(constant.bits[0], real_dtype(dtype));
        if (kind_of(dtype) != Kind::complex) return format("constant[{}]", real);
        return format("constant[{}, {}]", real, part_text(constant.bits[1], real_dtype(dtype)));
      },
      [](const Positions&) { return std::string("positions"); },
      [](const Parameter&) { return std::string("parameter"); },
      [](const Elementwise& elementwise) { return elementwise.function->name; },
      [](const View& view) { return format("view[{}]", map_text(view.map)); },
      [](const Concat& concat) { return format("concat[axis={}]", concat.axis); },
      [](const Reduce& reduce) {
        const auto part = reduce.first_part > 0 ? format(", part={}", reduce.first_part) : "";
        return format("{}[axes={}{}]", reduce.reducer->name, axes_text(reduce.axes), part);
      },
      [](const Gather& gather) {
        return format("gather[{}, axes={}]", map_text(gather.map), axes_text(gather.axes));
      },
      [](const Materialize&) { return std::string("materialize"); },
      [](const Update& update) { return format("update[{}]", map_text(update.region)); },
      [&](const Call& call) {
        AttributePrinter attributes;
        // Its bodies follow on lines of their own.
        if (control_in(operation) == nullptr) call.op->show(attributes);
        return format("{}{}", call.op->name(), attributes.text());
      },
      [](const Result& result) { return format("result[{}]", result.number); }};
  return std::visit(text, operation);
}

/// `body` is null unless `function` is its.
std::string listing(const Function& function, const Body* body, const std::string& indent) {
  std::string text;
  for (int entry = 0; entry < function.size(); ++entry) {
    const Node& node = function.node(entry);
    const Operation& operation = function.definition(entry).operation;
    text += fmt::format("{}%{} = {}", indent, entry, operation_text(operation, node.dtype));
    if (body != nullptr && function.as<Parameter>(entry) != nullptr) {
      text += fmt::format("[{}]", body->parameter_numbers[entry]);
    }
    if (!function.is_leaf(entry)) {
      text += fmt::format("(%{})", fmt::join(function.inputs(entry), ", %"));
    }
    if (function.as<Call>(entry) == nullptr) {
      text += fmt::format(": {} {}", name(node.dtype), tilery::to_string(node.shape));
    }
    text += '\n';
    if (const Control* control = control_in(operation)) {
      for (const Body& inner : control->bodies)
        text += listing(inner.function, &inner, indent + "  ");
    }
  }
  return text + fmt::format("{}return %{}\n", indent, fmt::join(function.results, ", %"));
}

}  // namespace

std::string to_string(const Function& function) { return listing(function, nullptr, ""); }

}  // namespace tilery::graph
