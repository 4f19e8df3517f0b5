#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/fork.h"
#include "runtime/recent.h"

namespace tilery::fft {

/// `Plan(n)`, of which the last `Capacity` are kept.
template <class Plan, std::size_t Capacity>
std::shared_ptr<const Plan> cached(std::int64_t n) {
  auto& plans = []() -> auto& {
    const runtime::ForkGuard guard;
    static auto* const held = new runtime::Recent<std::int64_t, Plan>(Capacity);
    return *held;
  }();
  auto plan = plans.find(n);
  if (!plan) {
    plan = std::make_shared<const Plan>(n);
    plans.insert(n, plan);
  }
  return plan;
}

}  // namespace tilery::fft
