#include "convert.h"
#include "functions.h"
#include "tilery/contraction.h"

namespace tilery::cli {
namespace {

Function product_of_two(Tensor (*product)(const Tensor&, const Tensor&)) {
  return {"x1 x2",
          [product](const Arguments& a) { return product(a.tensor("x1"), a.tensor("x2")); }};
}

Axes listed_axes(const Value& value) {
  std::vector<int> axes;
  for (const auto number : to_integers(value)) axes.push_back(to_axis(number));
  return axes;
}

Value call_tensordot(const Arguments& a) {
  const auto* pair = a.has("axes") ? std::get_if<Sequence>(&a.value("axes")) : nullptr;
  if (!pair) return tensordot(a.tensor("x1"), a.tensor("x2"), a.axis("axes", 2));
  if (pair->items().size() != 2) a.reject("axes", "expected a count, or a pair of lists of axes");
  return tensordot(a.tensor("x1"), a.tensor("x2"), listed_axes(pair->items()[0]),
                   listed_axes(pair->items()[1]));
}

Value call_vecdot(const Arguments& a) {
  return vecdot(a.tensor("x1"), a.tensor("x2"), a.axis("axis", -1));
}

Value call_einsum(const Arguments& a) {
  return einsum(a.text("subscripts", ""), a.tensors("operands"));
}

Value call_trace(const Arguments& a) {
  return trace(a.tensor("x"),
               {a.integer("offset", 0), a.axis("axis1", -2), a.axis("axis2", -1), a.dtype()});
}

}  // namespace

FunctionTable contraction_functions() {
  return {
      {"matmul", product_of_two(matmul)},
      {"dot", product_of_two(dot)},
      {"outer", product_of_two(outer)},
      {"tensordot", {"x1 x2 axes?", call_tensordot}},
      {"vecdot", {"x1 x2 * axis?", call_vecdot}},
      {"einsum", {"subscripts *operands", call_einsum}},
      {"trace", {"x offset? axis1? axis2? dtype?", call_trace}},
  };
}

}  // namespace tilery::cli
