#include "convert.h"
#include "functions.h"
#include "tilery/elementwise.h"

namespace tilery::cli {
namespace {

CreationOptions fresh(const Arguments& a) { return a.creation(a.default_device()); }
CreationOptions like(const Arguments& a) { return a.creation(std::nullopt); }

Value call_asarray(const Arguments& a) {
  const auto& source = a.value("obj");
  return to_tensor(source, std::holds_alternative<Tensor>(source) ? like(a) : fresh(a));
}

Value call_astype(const Arguments& a) {
  if (!a.has("dtype")) a.reject("dtype", "expected a dtype, not None");
  return to_tensor(a.tensor("x"), like(a));
}

Value call_arange(const Arguments& a) {
  const auto step = a.scalar("step", 1);
  if (!a.has("stop")) return arange(0, a.scalar("start"), step, fresh(a));
  return arange(a.scalar("start"), a.scalar("stop"), step, fresh(a));
}

Value call_linspace(const Arguments& a) {
  const auto [dtype, device] = fresh(a);
  return linspace(a.scalar("start"), a.scalar("stop"), a.integer("num"),
                  {dtype, device, a.flag("endpoint", true)});
}

Value call_eye(const Arguments& a) {
  const auto [dtype, device] = fresh(a);
  const auto rows = a.integer("n_rows");
  return eye(rows, a.integer("n_cols", rows), {a.integer("k", 0), dtype, device});
}

Value call_result_type(const Arguments& a) {
  // Promoting empty tensors treats dtypes, tensors and plain numbers alike.
  auto result = zeros({0}, {.dtype = bool_});
  const auto nowhere = result;
  for (const auto& item : a.items("arrays_and_dtypes")) {
    if (std::holds_alternative<Scalar>(item)) continue;
    const auto* dtype = std::get_if<DType>(&item);
    const auto other = dtype ? *dtype : to_tensor(item, {}).dtype();
    result = astype(result, result_type(result.dtype(), other));
  }
  for (const auto& item : a.items("arrays_and_dtypes")) {
    if (const auto* number = std::get_if<Scalar>(&item)) result = where(nowhere, result, *number);
  }
  return result.dtype();
}

}  // namespace

FunctionTable creation_functions() {
  using A = const Arguments&;
  constexpr auto of_shape = "shape dtype? * device?";
  constexpr auto of_tensor = "x dtype? * device?";
  const Function blank{of_shape, [](A a) { return zeros(a.integers("shape"), fresh(a)); }};
  const Function blank_like{of_tensor, [](A a) { return zeros_like(a.tensor("x"), like(a)); }};
  return {
      {"asarray", {"obj dtype? * device? copy?", call_asarray}},
      {"astype", {"x dtype * copy? device?", call_astype}},
      {"arange", {"start stop? step? dtype? * device?", call_arange}},
      {"linspace", {"start stop num * dtype? device? endpoint?", call_linspace}},
      {"eye", {"n_rows n_cols? k? dtype? * device?", call_eye}},
      {"zeros", blank},
      {"empty", blank},
      {"ones", {of_shape, [](A a) { return ones(a.integers("shape"), fresh(a)); }}},
      {"full",
       {"shape fill_value dtype? * device?",
        [](A a) { return full(a.integers("shape"), a.scalar("fill_value"), fresh(a)); }}},
      {"zeros_like", blank_like},
      {"empty_like", blank_like},
      {"ones_like", {of_tensor, [](A a) { return ones_like(a.tensor("x"), like(a)); }}},
      {"full_like",
       {"x fill_value dtype? * device?",
        [](A a) { return full_like(a.tensor("x"), a.scalar("fill_value"), like(a)); }}},
      {"result_type", {"*arrays_and_dtypes", call_result_type}},
  };
}

}  // namespace tilery::cli
