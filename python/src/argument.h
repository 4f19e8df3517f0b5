#pragma once

#include <span>

#include "api/argument.h"
#include "operands.h"

namespace tilery::python {

/// What the arguments of one call know of each other.
struct CallContext {
  explicit CallContext(std::span<PyObject* const> values) : values(values) {}

  /// A tensor among the arguments, a floating one if there is any. It may be null.
  const Array* partner() const;

  std::span<PyObject* const> values;
  Operands operands;
  /// For a function of views, which gets these in place of the operands.
  std::optional<std::vector<Tensor>> stand_ins;
};

class Argument final : public api::Argument {
 public:
  Argument(const api::Parameter& parameter, nb::handle value, CallContext& context)
      : api::Argument(parameter), value_(value), context_(context) {}

  Form form() const override;
  void for_each(const std::function<void(const api::Argument&)>& visit) const override;
  Tensor tensor() const override;
  Tensor index_tensor() const override;
  Operand operand() const override;
  Indices indices() const override;
  Scalar scalar(std::optional<DType> target) const override;
  double real() const override;
  std::int64_t integer() const override;
  int axis() const override;
  std::string text() const override;
  DType dtype() const override;
  std::function<Tensor(const Tensor&)> function() const override;
  Device device() const override;
  Tensor prototype() const override;
  Tensor part(const std::function<Tensor(const Tensor&)>& pick) const override;
  std::optional<Tensor> borrow() const override;
  std::string path() const override;
  void set_attribute(const char* name, const Tensor& value) const override;

 private:
  nb::handle value_;
  CallContext& context_;
};

}  // namespace tilery::python
