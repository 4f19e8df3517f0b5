#include "tilery/control.h"

#include "casters.h"
#include "module.h"

// tilery/_control.py takes nested states apart, so these get lists.
namespace tilery::python {
namespace {

TensorFunction of_lists(nb::handle function) {
  return [function](const Tensors& given) { return to_tensors(function(to_python(given))); };
}

Operand number_or_tensor(nb::handle value) {
  return is_plain_number(value) ? Operand(to_scalar(value)) : Operand(to_tensor(value));
}

}  // namespace

void bind_control(nb::module_& module) {
  module.def("_loop", [](OperandArgument n, nb::handle body, const Tensors& state) {
    return loop(number_or_tensor(n), of_lists(body), state);
  });
  module.def("_while_loop", [](nb::handle condition, nb::handle body, const Tensors& state) {
    const auto holds = [&](const Tensors& given) { return to_tensor(condition(to_python(given))); };
    return while_loop(holds, of_lists(body), state);
  });
  module.def("_cond", [](OperandArgument p, nb::handle f, nb::handle g, const Tensors& operands) {
    return cond(number_or_tensor(p), of_lists(f), of_lists(g), operands);
  });
}

}  // namespace tilery::python
