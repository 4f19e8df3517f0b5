#include "arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "convert.h"
#include "suggestion.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

struct Parameter {
  std::string_view name;
  bool is_optional = false;
  bool needs_keyword = false;
  bool collects = false;
};

std::vector<Parameter> parse_signature(std::string_view signature) {
  std::vector<Parameter> parameters;
  bool after_star = false;
  while (!signature.empty()) {
    auto word = signature.substr(0, signature.find(' '));
    signature.remove_prefix(std::min(word.size() + 1, signature.size()));
    const bool has_star = word.starts_with('*');
    const bool is_optional = word.ends_with('?');
    word.remove_prefix(has_star);
    word.remove_suffix(is_optional);
    if (!word.empty()) parameters.push_back({word, is_optional, after_star, has_star});
    after_star |= has_star;
  }
  return parameters;
}

template <class T>
const T& expect(const Value& value, std::string_view what) {
  if (!std::holds_alternative<T>(value)) wrong_type(what, value);
  return std::get<T>(value);
}

}  // namespace

Arguments::Arguments(std::string_view function, std::string_view signature,
                     std::vector<Value> values, std::span<const std::string_view> keywords,
                     Device device)
    : function_(function), device_(device) {
  const auto parameters = parse_signature(signature);
  const auto first_keyword = values.end() - std::ssize(keywords);
  auto next = values.begin();
  for (const auto& parameter : parameters) {
    if (parameter.collects) {
      values_.emplace(parameter.name, Sequence(Sequence::Kind::tuple, {next, first_keyword}));
      next = first_keyword;
    } else if (next != first_keyword && !parameter.needs_keyword) {
      values_.emplace(parameter.name, *next++);
    }
  }
  if (next != first_keyword) {
    throw TypeError(fmt::format("{}: too many positional arguments: {} for at most {}", function,
                                first_keyword - values.begin(), next - values.begin()));
  }
  for (const auto keyword : keywords) {
    if (std::ranges::count(parameters, keyword, &Parameter::name) == 0) {
      std::vector<std::string_view> names;
      for (const auto& parameter : parameters) names.push_back(parameter.name);
      reject(keyword, "there is no such parameter" + suggestion(keyword, names));
    }
    if (!values_.emplace(keyword, *next++).second) reject(keyword, "it is given twice");
  }
  for (const auto& parameter : parameters) {
    if (!parameter.is_optional && !passed(parameter.name)) reject(parameter.name, "it is missing");
  }
}

void Arguments::reject(std::string_view name, std::string_view problem) const {
  throw TypeError(fmt::format("{}: argument '{}': {}", function_, name, problem));
}

template <class Convert>
decltype(auto) Arguments::convert(std::string_view name, Convert conversion) const {
  try {
    return conversion(value(name));
  } catch (const TypeError& error) {
    reject(name, error.what());
  }
}

bool Arguments::has(std::string_view name) const {
  return passed(name) && !std::holds_alternative<None>(value(name));
}

const std::vector<Value>& Arguments::items(std::string_view name) const {
  return convert(name, [](const Value& x) -> const std::vector<Value>& {
    return expect<Sequence>(x, "a tuple or a list").items();
  });
}

Tensor Arguments::tensor(std::string_view name) const {
  if (const auto* tensor = std::get_if<Tensor>(&value(name))) return *tensor;
  return convert(name, [&](const Value& x) { return to_tensor(x, {.device = device_}); });
}

std::vector<Tensor> Arguments::tensors(std::string_view name) const {
  std::vector<Tensor> result;
  for (const auto& item : items(name)) {
    const auto* tensor = std::get_if<Tensor>(&item);
    const auto create = [&](const Value&) { return to_tensor(item, {.device = device_}); };
    result.push_back(tensor ? *tensor : convert(name, create));
  }
  return result;
}

Tensor Arguments::indices(std::string_view name) const {
  return convert(name, [&](const Value& given) { return to_index_tensor(given, device_); });
}

Operand Arguments::operand(std::string_view name) const {
  return convert(name, [&](const Value& x) { return to_operand(x, device_); });
}

std::vector<Operand> Arguments::operands(std::initializer_list<std::string_view> names) const {
  std::vector<Operand> result;
  for (const auto name : names) result.push_back(operand(name));
  if (std::ranges::none_of(result, &Operand::tensor)) result.front() = tensor(*names.begin());
  return result;
}

Scalar Arguments::scalar(std::string_view name) const { return convert(name, to_scalar); }

std::int64_t Arguments::integer(std::string_view name) const { return convert(name, to_integer); }

std::vector<std::int64_t> Arguments::integers(std::string_view name) const {
  return convert(name, to_integers);
}

Scalar Arguments::scalar(std::string_view name, const Scalar& otherwise) const {
  return has(name) ? scalar(name) : otherwise;
}

std::int64_t Arguments::integer(std::string_view name, std::int64_t otherwise) const {
  return has(name) ? integer(name) : otherwise;
}

double Arguments::real(std::string_view name, double otherwise) const {
  const auto number = scalar(name, otherwise);
  const auto* floating = std::get_if<double>(&number.value());
  return floating ? *floating : static_cast<double>(integer(name));
}

bool Arguments::flag(std::string_view name, bool otherwise) const {
  const auto number = scalar(name, otherwise);
  const auto* truth = std::get_if<bool>(&number.value());
  return truth ? *truth : integer(name) != 0;
}

std::string Arguments::text(std::string_view name, const std::string& otherwise) const {
  if (!has(name)) return otherwise;
  return convert(name, [](const Value& x) { return expect<std::string>(x, "a string"); });
}

int Arguments::axis(std::string_view name, int otherwise) const {
  return optional_axis(name).value_or(otherwise);
}

std::optional<int> Arguments::optional_axis(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return to_axis(integer(name));
}

Axes Arguments::axes(std::string_view name) const {
  if (!has(name)) return {};
  std::vector<int> list;
  for (const auto number : integers(name)) list.push_back(to_axis(number));
  return list;
}

std::optional<DType> Arguments::dtype() const {
  if (!has("dtype")) return std::nullopt;
  if (const auto* spelled = std::get_if<std::string>(&value("dtype"))) {
    if (const auto dtype = dtype_from_name(*spelled)) return dtype;
    reject("dtype", fmt::format("no dtype is called '{}'", *spelled));
  }
  return convert("dtype", [](const Value& x) { return expect<DType>(x, "a dtype"); });
}

CreationOptions Arguments::creation(std::optional<Device> otherwise) const {
  if (!has("device")) return {dtype(), otherwise};
  const auto device = device_from_name(text("device", ""));
  if (!device) reject("device", "expected 'cpu', 'cuda' or 'cuda:N'");
  return {dtype(), device};
}

}  // namespace tilery::cli
