#pragma once

#include "plan/plan.h"

namespace tilery::plan {

/// The bytes that a kernel touches, if each is fetched once however many accesses touch it.
struct Traffic {
  double read = 0;
  double written = 0;
};

Traffic traffic_of(const ir::Kernel& kernel);

/// About how long its kernels take, in additions. It needs no launches.
double cost_of(const Plan& plan, const schedule::Tuning& tuning);

}  // namespace tilery::plan
