#pragma once

#include "ir/nest.h"

namespace tilery::schedule {

/// Like `ir::nest`, for a kernel without reductions, but each load that only the innermost loop
/// needs comes right before its first use there. An item has more of them than there are registers.
/// Gathers wait likewise, and then come together with all others that are ready.
std::vector<ir::Block> nest_loading_late(const ir::Kernel& kernel);

}  // namespace tilery::schedule
