#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tilery/creation.h"
#include "value.h"

namespace tilery::cli {

/// The arguments of one call, by the names of their parameters.
class Arguments {
 public:
  /// `signature` lists the parameters, such as "x axis? * keepdims?": "?" marks an optional one,
  /// those after "*" need their keyword, and "*arrays" collects the positional ones in a tuple.
  /// `keywords` names the last of `values`. New tensors go to `device`.
  Arguments(std::string_view function, std::string_view signature, std::vector<Value> values,
            std::span<const std::string_view> keywords, Device device);

  /// Whether it was passed at all, and whether as something other than None.
  bool passed(std::string_view name) const { return values_.contains(name); }
  bool has(std::string_view name) const;

  Device default_device() const { return device_; }

  // Each converts one argument. An error names the function and the parameter.
  const Value& value(std::string_view name) const { return values_.at(name); }
  const std::vector<Value>& items(std::string_view name) const;
  Tensor tensor(std::string_view name) const;
  std::vector<Tensor> tensors(std::string_view name) const;
  Tensor indices(std::string_view name) const;
  Operand operand(std::string_view name) const;
  /// The library wants a tensor among the operands, so of plain numbers the first becomes one.
  std::vector<Operand> operands(std::initializer_list<std::string_view> names) const;
  Scalar scalar(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  std::vector<std::int64_t> integers(std::string_view name) const;

  // These give a default for one that is missing or None.
  Scalar scalar(std::string_view name, const Scalar& otherwise) const;
  std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
  double real(std::string_view name, double otherwise) const;
  bool flag(std::string_view name, bool otherwise) const;
  std::string text(std::string_view name, const std::string& otherwise) const;
  int axis(std::string_view name, int otherwise) const;
  std::optional<int> optional_axis(std::string_view name) const;
  Axes axes(std::string_view name) const;
  std::optional<DType> dtype() const;

  /// From the parameters `dtype` and `device`.
  CreationOptions creation(std::optional<Device> otherwise) const;

  [[noreturn]] void reject(std::string_view name, std::string_view problem) const;

 private:
  template <class Convert>
  decltype(auto) convert(std::string_view name, Convert conversion) const;

  std::string_view function_;
  Device device_;
  std::map<std::string_view, Value> values_;
};

}  // namespace tilery::cli
