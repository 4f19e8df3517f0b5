#include <algorithm>
#include <array>

#include "functions.h"
#include "tilery/packed.h"

namespace tilery::cli {
namespace {

constexpr std::array<std::string_view, 3> parameters{"a", "b", "c"};
constexpr std::array<std::string_view, 3> signatures{"a", "a b", "a b c"};

Value call_intrinsic(const packed::Intrinsic& intrinsic, const Arguments& a) {
  std::vector<Operand> operands;
  for (int i = 0; i < intrinsic.operands; ++i) operands.push_back(a.operand(parameters[i]));
  auto outputs = packed::call(intrinsic.name, operands);
  if (std::ranges::none_of(operands, &Operand::tensor)) {
    for (Tensor& output : outputs) output = output.to(a.default_device());
  }
  return intrinsic.predicates > 0 ? tuple_of(outputs) : outputs[0];
}

Function on_elements(Tensor (*function)(const Operand&, const Operand&)) {
  return {"a b", [=](const Arguments& a) { return function(a.operand("a"), a.operand("b")); }};
}

}  // namespace

FunctionTable packed_functions() {
  FunctionTable table{
      {"saturating_add", on_elements(packed::saturating_add)},
      {"saturating_subtract", on_elements(packed::saturating_subtract)},
      {"rounded_average", on_elements(packed::rounded_average)},
      {"absolute_difference", on_elements(packed::absolute_difference)},
  };
  for (const auto& intrinsic : packed::intrinsics()) {
    table[intrinsic.name] = {signatures[intrinsic.operands - 1],
                             [&](const Arguments& a) { return call_intrinsic(intrinsic, a); }};
  }
  return table;
}

}  // namespace tilery::cli
