#include "exec/plan_cache.h"

#include "core/interned.h"
#include "runtime/counters.h"
#include "runtime/recent.h"
#include "runtime/supervision.h"

namespace tilery::exec {

std::shared_ptr<const plan::Plan> loaded_plan(const plan::Job& job,
                                              const runtime::Backend& backend) {
  using Plans = runtime::Recent<plan::Key, plan::Plan>;
  constexpr std::size_t capacity = 256;
  static constinit Interned<std::unique_ptr<Plans>> interned;
  const auto& plans = interned.get([&] { return std::make_unique<Plans>(capacity); });
  plan::Key key = job.key();
  if (auto known = plans->find(key)) {
    ++runtime::counters().plan_hits;
    return known;
  }
  ++runtime::counters().plans;
  auto made = std::make_shared<plan::Plan>(plan::make_plan(job, backend));
  for (plan::Step& step : made->steps) {
    for (const auto& launch : step.launches) {
      runtime::allow_interruption();
      launch->load();
    }
  }
  plans->insert(std::move(key), made);
  return made;
}

}  // namespace tilery::exec
