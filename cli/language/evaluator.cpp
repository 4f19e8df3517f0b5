#include "evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "api/suggestion.h"
#include "convert.h"
#include "functions.h"
#include "operators.h"
#include "tilery/creation.h"
#include "tilery/error.h"
#include "tilery/operators.h"

namespace tilery::cli {
namespace {

using Action = Instruction::Action;

class Evaluator {
 public:
  Evaluator(Variables variables, Device device)
      : variables_(std::move(variables)), device_(device) {
    // A variable of the same name hides a constant.
    variables_.insert({{"e", std::numbers::e},
                       {"pi", std::numbers::pi},
                       {"inf", std::numeric_limits<double>::infinity()},
                       {"nan", std::numeric_limits<double>::quiet_NaN()},
                       {"newaxis", None{}}});
  }

  /// Where in the source the work stands.
  std::size_t offset() const { return offset_; }

  Value run(const Step& step) {
    auto value = run(step.value);
    if (!step.unpacked.empty()) unpack(step, value);
    if (step.target.kind == Token::Kind::end) return value;
    auto symbol = step.assignment.text;
    symbol.remove_suffix(1);
    if (!step.index.empty()) {
      value = assign_part(step, symbol, value);
    } else if (!symbol.empty()) {
      const auto old = look_up(step.target);
      offset_ = step.assignment.offset;
      value = combine(symbol, old, value);
    }
    return variables_[std::string(step.target.text)] = value;
  }

 private:
  void unpack(const Step& step, const Value& value) {
    offset_ = step.assignment.offset;
    const auto* sequence = std::get_if<Sequence>(&value);
    if (!sequence) wrong_type("a tuple or a list to unpack", value);
    const auto& items = sequence->items();
    if (items.size() != step.unpacked.size()) {
      throw ValueError(
          fmt::format("expected {} values to unpack, not {}", step.unpacked.size(), items.size()));
    }
    for (std::size_t i = 0; i < items.size(); ++i)
      variables_[std::string(step.unpacked[i].text)] = items[i];
  }

  /// `old += value`: a tensor keeps its shape and dtype.
  Value combine(std::string_view symbol, Value old, const Value& value) const {
    const auto result = apply_operator(symbol, old, value, device_);
    auto* tensor = std::get_if<Tensor>(&old);
    return tensor ? Value(update(*tensor, std::get<Tensor>(result))) : result;
  }

  Value assign_part(const Step& step, std::string_view symbol, const Value& value) {
    auto target = look_up(step.target);
    auto* tensor = std::get_if<Tensor>(&target);
    if (!tensor) wrong_type("a tensor to assign to a part of", target);
    const auto index = run(step.index);
    offset_ = step.assignment.offset;
    const auto part = symbol.empty() ? value : combine(symbol, subscript(target, index), value);
    assign(*tensor, to_indices(index), to_operand(part, tensor->device()));
    return target;
  }

  Value look_up(const Token& name) {
    offset_ = name.offset;
    if (const auto found = variables_.find(name.text); found != variables_.end()) {
      return found->second;
    }
    if (const auto dtype = dtype_from_name(name.text)) return *dtype;
    if (std::ranges::count(function_names(), name.text) > 0) {
      throw TypeError(fmt::format("the function '{}' needs arguments", name.text));
    }
    throw ValueError(fmt::format("'{0}' is not defined; pass {0}=FILE{1}", name.text,
                                 api::suggestion(name.text, api::keys_of(variables_))));
  }

  Value run(const Code& code) {
    for (const auto& instruction : code) {
      offset_ = instruction.token.offset;
      stack_.push_back(execute(instruction));
    }
    return pop(1).front();
  }

  Tensor apply(const Instruction& lambda, const Tensor& argument) {
    const Variables outer = variables_;
    variables_[std::string(lambda.token.text)] = argument;
    const std::size_t caller = offset_;
    const Operand result = to_operand(run(lambda.body), argument.device());
    variables_ = outer;
    offset_ = caller;
    return result.tensor() != nullptr ? *result.tensor() : full_like(argument, *result.scalar());
  }

  std::vector<Value> pop(std::size_t count) {
    const auto first = stack_.end() - static_cast<std::ptrdiff_t>(count);
    std::vector<Value> values(first, stack_.end());
    stack_.erase(first, stack_.end());
    return values;
  }

  Value execute(const Instruction& instruction) {
    const auto& token = instruction.token;
    auto x = pop(instruction.count);
    switch (instruction.action) {
      case Action::literal: return token.literal;
      case Action::variable: return look_up(token);
      case Action::unary: return apply_operator(token.text, x[0]);
      case Action::binary: return apply_operator(token.text, x[0], x[1], device_);
      case Action::attribute: return attribute(x[0], token.text);
      case Action::subscript: return subscript(x[0], x[1]);
      case Action::slice: return make_slice(x[0], x[1], x[2]);
      case Action::tuple: return Sequence(Sequence::Kind::tuple, std::move(x));
      case Action::list: return Sequence(Sequence::Kind::list, std::move(x));
      case Action::lambda:
        return Lambda{[&](const Tensor& argument) { return apply(instruction, argument); }};
      case Action::call: break;
    }
    return call_function(token.text, x, instruction.keywords, device_);
  }

  Variables variables_;
  Device device_;
  std::vector<Value> stack_;
  std::size_t offset_ = 0;
};

}  // namespace

Value evaluate(std::string_view source, const std::vector<Step>& steps, Variables variables,
               Device device) {
  Evaluator evaluator(std::move(variables), device);
  try {
    Value result;
    for (const auto& step : steps) result = evaluator.run(step);
    return result;
  } catch (const Error& error) {
    throw Error(fmt::format("{} (at {})", error.what(), locate(source, evaluator.offset())));
  }
}

}  // namespace tilery::cli
