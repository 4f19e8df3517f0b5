#include "functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "api/suggestion.h"
#include "api/table.h"
#include "convert.h"
#include "operators.h"

namespace tilery::cli {
namespace {

class Argument final : public api::Argument {
 public:
  Argument(const api::Parameter& parameter, Value value, Device home, TensorMaker& maker,
           bool must_be_tensor = false)
      : api::Argument(parameter),
        value(std::move(value)),
        home_(home),
        maker_(maker),
        must_be_tensor_(must_be_tensor) {}

  Form form() const override {
    // In the order of the variant's alternatives.
    constexpr Form forms[] = {Form::none,     Form::number, Form::tensor, Form::text, Form::other,
                              Form::sequence, Form::other,  Form::other,  Form::other};
    return forms[value.index()];
  }

  void for_each(const std::function<void(const api::Argument&)>& visit) const override {
    for (const Value& item : expect<Sequence>("a tuple or a list").items()) {
      visit(Argument(parameter, item, home_, maker_));
    }
  }

  Tensor tensor() const override { return tensor({}, {}); }

  /// Without a device, a tensor stays where it is.
  Tensor tensor(std::optional<DType> dtype, std::optional<Device> device) const {
    return maker_.make(value, {dtype, device || form() == Form::tensor ? device : home_});
  }

  Tensor index_tensor() const override { return to_index_tensor(value, home_); }
  Operand operand() const override { return must_be_tensor_ ? tensor() : to_operand(value, home_); }
  Indices indices() const override { return to_indices(value); }
  Scalar scalar(std::optional<DType> /*target*/) const override { return to_scalar(value); }
  double real() const override { return to_real(value); }
  std::int64_t integer() const override { return to_integer(value); }
  int axis() const override { return to_axis(integer()); }
  std::string text() const override { return expect<std::string>("a string"); }
  Device home() const override { return home_; }

  DType dtype() const override {
    if (form() != Form::text) return expect<DType>("a dtype");
    if (const auto dtype = dtype_from_name(text())) return *dtype;
    throw TypeError(fmt::format("no dtype is called '{}'", text()));
  }

  std::function<Tensor(const Tensor&)> function() const override {
    if (form() != Form::text)
      return expect<Lambda>("a function's name in quotes, or a lambda").call;
    return [name = text(), home = home_](const Tensor& x) {
      const Value result = call_function(name, {x}, {}, home);
      if (!std::holds_alternative<Tensor>(result)) wrong_type("a tensor from f", result);
      return std::get<Tensor>(result);
    };
  }

  Device device() const override {
    if (form() == Form::none) return home_;
    if (const auto device = device_from_name(text())) return *device;
    throw TypeError("expected 'cpu', 'cuda' or 'cuda:N'");
  }

  Value value;

 private:
  template <class T>
  const T& expect(std::string_view what) const {
    if (!std::holds_alternative<T>(value)) wrong_type(what, value);
    return std::get<T>(value);
  }

  Device home_;
  TensorMaker& maker_;
  bool must_be_tensor_;
};

/// Each front end has its own `asarray`, since it reads that one's values.
Tensor as_array(api::Array obj, std::optional<DType> dtype, std::optional<Device> device,
                std::optional<bool> /*copy*/) {
  return obj->naming_faults(
      [&] { return static_cast<const Argument&>(*obj).tensor(dtype, device); });
}

const std::map<std::string_view, const api::Function*>& functions_by_name() {
  static const api::Function own("asarray(obj; dtype=None, *, device=None, copy=None)", "",
                                 as_array);
  static const auto all = [] {
    std::map<std::string_view, const api::Function*> found{{own.name, &own}};
    for (const api::Family& family : api::table()) {
      if (family.is_python_only) continue;
      for (const api::Function& function : family.functions)
        found.emplace(function.name, &function);
    }
    return found;
  }();
  return all;
}

struct FromTable {
  Value operator()(std::monostate) const { return None{}; }
  Value operator()(api::Unchanged) const { return *first_argument; }
  Value operator()(const Shape& shape) const { return tuple_of(shape); }
  Value operator()(const api::Tensors& tensors) const {
    return Sequence(Sequence::Kind::tuple, {tensors.begin(), tensors.end()}, fields);
  }
  Value operator()(const auto& value) const { return value; }

  const Value* first_argument = nullptr;
  std::span<const std::string> fields{};
};

}  // namespace

std::vector<std::string_view> function_names(std::string_view module) {
  if (module.empty()) return api::keys_of(functions_by_name());
  std::vector<std::string_view> names;
  for (const api::Family& family : api::table()) {
    if (family.module != module || family.is_python_only) continue;
    for (const api::Function& function : family.functions) names.push_back(function.name);
    names.insert(names.end(), family.guests.begin(), family.guests.end());
  }
  return names;
}

Value call_function(std::string_view name, const std::vector<Value>& values,
                    std::span<const std::string_view> keywords, Device device) {
  const auto found = functions_by_name().find(name);
  if (found == functions_by_name().end()) {
    throw ValueError(
        fmt::format("there is no function '{}'{}", name, api::suggestion(name, function_names())));
  }
  const api::Function& function = *found->second;
  const auto count = static_cast<int>(values.size() - keywords.size());
  const auto places = function.match(count, function.command_line_positions, keywords);
  // The library wants a tensor among the operands, so of plain numbers the first becomes one.
  const bool are_plain =
      std::ranges::all_of(values, [](const Value& x) { return std::holds_alternative<Scalar>(x); });

  TensorMaker maker;
  std::array<std::optional<Argument>, api::max_parameters> storage;
  api::Arguments arguments;
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const api::Parameter& parameter = function.parameters[i];
    const Value value =
        parameter.collects
            ? Sequence(Sequence::Kind::tuple, {values.begin() + places[i], values.begin() + count})
        : places[i] < 0 ? std::visit(FromTable(), parameter.default_value)
                        : values[places[i]];
    arguments[i] = &storage[i].emplace(parameter, value, device, maker, are_plain && i == 0);
  }
  return std::visit(FromTable{&storage[0]->value, function.fields}, function.call(arguments));
}

}  // namespace tilery::cli
