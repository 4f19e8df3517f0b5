#pragma once

#include "tilery/supervisor.h"

namespace tilery::python {

/// Releases the GIL during work, and lets signal handlers run, so that Ctrl-C stops that work.
extern const Supervisor interpreter;

}  // namespace tilery::python
