#include "tilery/indexing.h"

#include "api/table.h"

namespace tilery::api {
namespace {

void add_scatter(Family& f, std::string name, std::string doc,
                 Tensor (*at)(const Tensor&, const Indices&, const Operand&),
                 Tensor (*along)(const Tensor&, const Tensor&, const Operand&, int)) {
  f.add(name + "(x, indices, values, *, axis=None)",
        doc + " The places are `x[indices]`, or with an axis those of `take_along_axis`.",
        [=](Tensor x, Key key, Operand values, std::optional<int> axis) {
          return axis ? along(x, as<Places>(*key), values, *axis) : at(x, key->indices(), values);
        });
}

}  // namespace

void add_indexing(Table& table) {
  Family& f = table.emplace_back("[Indexing by data](indexing.md)", "indexing.h");
  f.add("take(x, indices; axis=None)",
        "The elements at `indices` along an axis. Without an axis, flattens first.",
        [](Array x, Places places, std::optional<int> axis) {
          return x->part([&](const Tensor& whole) { return take(whole, places, axis); });
        });
  f.add("take_along_axis(x, indices; axis=-1)",
        "From each line along an axis, the elements at that line's own `indices`.",
        [](Array x, Places places, int axis) {
          return x->part([&](const Tensor& whole) { return take_along_axis(whole, places, axis); });
        });
  f.add("nonzero(x) -> tuple[Tensor, ...]",
        "For each axis, where the elements that are not zero lie. It evaluates `x`.", nonzero);
  f.add("bincount(x, weights=None, minlength=0)",
        "How often each of 0, 1, ..., max(x) occurs in a vector, or the sum of its weights.",
        [](Places x, std::optional<Tensor> weights, std::int64_t minlength) {
          return bincount(x, {weights, minlength});
        });
  add_scatter(f, "scatter",
              "`x` with `values` in some places; of several for one place the last wins.", scatter,
              scatter);
  add_scatter(f, "scatter_add", "`x` with every value added to its place, like NumPy's `add.at`.",
              scatter_add, scatter_add);
  add_scatter(f, "scatter_min", "`x` with each place lowered to the least of its values.",
              scatter_min, scatter_min);
  add_scatter(f, "scatter_max", "`x` with each place raised to the greatest of its values.",
              scatter_max, scatter_max);
}

}  // namespace tilery::api
