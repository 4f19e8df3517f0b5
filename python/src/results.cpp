#include "results.h"

#include <algorithm>

#include "convert.h"

namespace tilery::python {
namespace {

using api::Gives;

std::vector<int> order_after_reducing(const Layout& operand, nb::handle axis) {
  std::vector<std::int64_t> dropped = to_integers(axis);
  for (std::int64_t& each : dropped) each = each < 0 ? each + operand.rank() : each;
  Layout rest;
  for (int each = 0; each < operand.rank(); ++each) {
    if (std::ranges::count(dropped, each) == 0) rest.add(operand.axes()[each]);
  }
  return rest.order();
}

std::vector<int> order_of(int rank, std::span<const Array* const> operands,
                          const std::function<nb::handle()>& axis) {
  if (rank < 2 || std::ranges::all_of(operands, &Layout::is_ordered, &Array::layout)) return {};
  std::vector<const Layout*> layouts;
  for (const Array* operand : operands) {
    const Layout& layout = operand->layout();
    if (layout.rank() > rank) return order_after_reducing(layout, axis());
    layouts.push_back(&layout);
  }
  return common_order(layouts, rank);
}

}  // namespace

Array new_array(Tensor value, Gives gives, std::span<const Array* const> operands,
                const std::function<nb::handle()>& axis) {
  const bool is_ordered =
      gives == Gives::ordered_values || gives == Gives::array || gives == Gives::like_operand;
  const std::vector<int> order =
      is_ordered ? order_of(value.ndim(), operands, axis) : std::vector<int>();
  Array result(std::move(value), order, operands);
  const bool may_be_scalar =
      gives == Gives::like_operand ? operands[0]->is_scalar() : gives != Gives::array;
  return may_be_scalar ? std::move(result) : std::move(result).with_access(Array::Access::writable);
}

std::optional<Array> view_among(const Tensor& view, std::span<const Array* const> operands,
                                std::span<const Tensor> stand_ins, const api::Function& function) {
  // With no elements it shows no operand, so it is computed as a value is.
  if (view.size() == 0 && operands.size() > 1) return std::nullopt;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    std::optional<Array> found = operands[i]->view_like(stand_ins[i], view);
    if (!found) continue;
    if (function.gives == Gives::view || found->access() == Array::Access::immutable) return found;
    return std::move(*found).with_access(Array::Access::read_only);
  }
  return std::nullopt;
}

}  // namespace tilery::python
