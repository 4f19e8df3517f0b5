#pragma once

#include "runtime/backend.h"

namespace tilery::cpu {

const runtime::Backend& backend();

}  // namespace tilery::cpu
