#include "plan/rolling.h"

#include "plan/cuts.h"
#include "transform/roll.h"

namespace tilery::plan {

std::optional<graph::Function> rolled(const graph::Function& function, transform::Steps& steps,
                                      bool may_look_up) {
  std::optional<graph::Function> latest;
  while (steps.need_cuts()) {
    const graph::Function& own = latest ? *latest : function;
    std::vector<bool> stays_fused;
    const auto may_store = [&](int entry) {
      if (stays_fused.empty()) stays_fused = is_better_fused(own);
      return !stays_fused[entry];
    };
    const auto results = transform::roll(own, steps, {may_store, may_look_up});
    if (!results) break;
    steps = transform::find_steps(latest.emplace(*results));
  }
  return latest;
}

}  // namespace tilery::plan
