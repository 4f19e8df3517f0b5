#include "weak.h"

#include "convert.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/program.h"

namespace tilery::python {

nb::object weak_tensor(Tensor value) {
  DType widest = isdtype(value.dtype(), "integral") ? int64 : float64;
  if (value.dtype() == bool_ || isdtype(value.dtype(), "complex floating")) {
    widest = value.dtype() == bool_ ? bool_ : complex128;
  }
  nb::object object = to_python(Array(astype(std::move(value), widest), {}, {}));
  to_tensor_object(object).is_weak = true;
  return object;
}

Scalar example_of(nb::handle weak) {
  switch (to_tensor_object(weak).array.dtype()) {
    case bool_: return false;
    case float64: return 0.0;
    case complex128: return std::complex<double>();
    default: return 0;
  }
}

Tensor fitted_to(nb::handle weak, std::span<PyObject* const> operands) {
  const Tensor value = to_tensor(weak);
  std::vector<DType> dtypes;
  for (const nb::handle operand : operands) {
    if (const TensorObject* object = as_tensor_object(operand)) {
      if (!object->is_weak) dtypes.push_back(object->array.dtype());
    } else if (nb::hasattr(operand, "ndim")) {
      if (const auto dtype = try_dtype(operand.attr("dtype"))) dtypes.push_back(*dtype);
    }
  }
  return dtypes.empty() ? value : astype(value, result_type(dtypes, {example_of(weak)}));
}

bool may_have_formula(nb::handle value) {
  const TensorObject* const object = peek_at_tensor_object(value);
  return object != nullptr && !object->uncounted && object->array.is_scalar() &&
         Capture::is_running();
}

}  // namespace tilery::python
