#include "scalar/lowering.h"

#include "core/dtype.h"
#include "scalar/casts.h"

namespace tilery::scalar {
namespace {

using complex::Complex;

/// Calls a lowering of any form on the stored parts of its arguments.
struct Caller {
  DType dtype;
  const Values& parts;

  Value real(int i) const { return widen(parts[i], dtype); }
  Complex pair(std::size_t i) const { return {parts[2 * i], parts[2 * i + 1]}; }
  Values stored(Value x) const { return {is_float(x.type()) ? narrow(x, dtype) : x}; }
  static Values stored(Complex z) { return {z.re, z.im}; }

  Values operator()(Value (*f)(Value)) const { return stored(f(real(0))); }
  Values operator()(Value (*f)(Value, Value)) const { return stored(f(real(0), real(1))); }
  Values operator()(Value (*f)(Value, Value, Value)) const {
    return stored(f(real(0), real(1), real(2)));
  }
  template <class Result>
  Values operator()(Result (*f)(Complex)) const {
    return stored(f(pair(0)));
  }
  template <class Result>
  Values operator()(Result (*f)(Complex, Complex)) const {
    return stored(f(pair(0), pair(1)));
  }
  Values operator()(Values (*f)(DType, const Values&)) const { return f(dtype, parts); }
};

}  // namespace

Function lower(std::string_view name, const Lowering& lowering, DType dtype,
               const std::vector<DType>& operands) {
  Tracer tracer;
  Values parts;
  for (const DType operand : operands) {
    for (const Value& part : tracer.input(operand)) parts.push_back(part);
  }
  const Values outputs = std::visit(Caller{dtype, parts}, lowering);
  DType result = outputs.size() == 1 ? real_dtype(dtype) : dtype;
  if (outputs[0].type() == Type::boolean) result = bool_;
  if (outputs[0].type() == Type::i32) result = int32;
  const Program program = tracer.finish(outputs);
  return {std::string(name), result, program, cost(program)};
}

}  // namespace tilery::scalar
