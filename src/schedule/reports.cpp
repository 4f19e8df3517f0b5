#include "schedule/reports.h"

#include "ir/builder.h"
#include "scalar/reports.h"

namespace tilery::schedule {

std::vector<ir::Kernel> separate_reports(ir::Kernel kernel, const Reserve& reserve) {
  constexpr ir::Type type = ir::Type::u64;
  const Integer points = kernel.points(kernel.loops);
  std::vector<ir::Kernel> kernels;
  for (ir::Store& store : kernel.stores) {
    if (!store.is_report) continue;
    const int buffer = reserve(points * size_of(type));
    ir::Builder builder;
    const ir::Var point = builder.add_variable(points);
    const ir::ValueId each = builder.load(type, {buffer, ir::Expr::variable(point)});
    builder.store(store.access, builder.reduce(scalar::least_report(), {point}, {each})[0]);
    kernels.push_back(std::move(builder).finish({}));
    store = {{buffer, index::row_major_position(kernel.loops, kernel.extents)}, store.value};
  }
  kernels.insert(kernels.begin(), std::move(kernel));
  return kernels;
}

}  // namespace tilery::schedule
