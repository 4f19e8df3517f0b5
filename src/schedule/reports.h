#pragma once

#include <vector>

#include "schedule/extract.h"

namespace tilery::schedule {

/// The kernel with plain stores in place of its reports, and then one that reduces each of them.
std::vector<ir::Kernel> separate_reports(ir::Kernel kernel, const Reserve& reserve);

}  // namespace tilery::schedule
