#include "functions.h"
#include "subscripts.h"
#include "tilery/indexing.h"

namespace tilery::cli {
namespace {

Function scatter_function(Tensor (*at)(const Tensor&, const Indices&, const Operand&),
                          Tensor (*along)(const Tensor&, const Tensor&, const Operand&, int)) {
  return {"x indices values * axis?", [=](const Arguments& a) {
            const auto axis = a.optional_axis("axis");
            return axis ? along(a.tensor("x"), a.indices("indices"), a.operand("values"), *axis)
                        : at(a.tensor("x"), to_indices(a.value("indices")), a.operand("values"));
          }};
}

Value call_take(const Arguments& a) {
  return take(a.tensor("x"), a.indices("indices"), a.optional_axis("axis"));
}

Value call_take_along_axis(const Arguments& a) {
  return take_along_axis(a.tensor("x"), a.indices("indices"), a.axis("axis", -1));
}

Value call_bincount(const Arguments& a) {
  BincountOptions options{.minlength = a.integer("minlength", 0)};
  if (a.has("weights")) options.weights = a.tensor("weights");
  return bincount(a.indices("x"), options);
}

}  // namespace

FunctionTable indexing_functions() {
  return {
      {"take", {"x indices axis?", call_take}},
      {"take_along_axis", {"x indices axis?", call_take_along_axis}},
      {"nonzero", {"x", [](const Arguments& a) { return tuple_of(nonzero(a.tensor("x"))); }}},
      {"scatter", scatter_function(scatter, scatter)},
      {"scatter_add", scatter_function(scatter_add, scatter_add)},
      {"scatter_min", scatter_function(scatter_min, scatter_min)},
      {"scatter_max", scatter_function(scatter_max, scatter_max)},
      {"bincount", {"x weights? minlength?", call_bincount}},
  };
}

}  // namespace tilery::cli
