#include "functions.h"
#include "tilery/statistics.h"

namespace tilery::cli {

// Those with the signature of a reduction are in functions_reductions.cpp.
FunctionTable statistics_functions() {
  using A = const Arguments&;
  const auto replace = [](A a) {
    const auto given = [&](std::string_view name) {
      return a.has(name) ? std::optional(a.real(name, 0)) : std::nullopt;
    };
    return nan_to_num(a.tensor("x"), {a.real("nan", 0), given("posinf"), given("neginf")});
  };
  return {
      {"nan_to_num", {"x * nan? posinf? neginf?", replace}},
      {"softmax", {"x axis?", [](A a) { return softmax(a.tensor("x"), a.axes("axis")); }}},
      {"log_softmax", {"x axis?", [](A a) { return log_softmax(a.tensor("x"), a.axes("axis")); }}},
  };
}

}  // namespace tilery::cli
