#include "schedule/late_loads.h"

#include <algorithm>
#include <utility>

namespace tilery::schedule {

std::vector<ir::Block> nest_loading_late(const ir::Kernel& kernel) {
  std::vector<ir::Block> blocks = ir::nest(kernel);
  const auto outside = std::span(blocks).first(blocks.size() - 1);
  std::vector<bool> is_late;
  for (const ir::Value& value : kernel.values)
    is_late.push_back(value.kind == ir::Value::Kind::load);
  for (const ir::Block& block : outside) {
    for (const ir::ValueId id : block[0].values) {
      for (const ir::ValueId operand : kernel.operands(kernel.values[id])) is_late[operand] = false;
    }
  }
  for (ir::Block& block : blocks) {
    std::erase_if(block[0].values, [&](ir::ValueId id) { return bool{is_late[id]}; });
  }

  std::vector<ir::ValueId> order;
  std::vector<ir::ValueId> gathers;
  const auto load = [&](std::span<const ir::ValueId> needed) {
    if (std::ranges::find_first_of(needed, gathers) != needed.end()) {
      std::ranges::copy(std::exchange(gathers, {}), std::back_inserter(order));
    }
    for (const ir::ValueId id : needed) {
      if (is_late[id]) order.push_back(id);
      is_late[id] = false;
    }
  };
  for (const ir::ValueId id : blocks.back()[0].values) {
    load(kernel.operands(kernel.values[id]));
    (kernel.values[id].kind == ir::Value::Kind::gather ? gathers : order).push_back(id);
  }
  load(kernel.stored_values());
  blocks.back()[0].values = std::move(order);
  return blocks;
}

}  // namespace tilery::schedule
