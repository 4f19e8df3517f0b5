#pragma once

namespace tilery::python {

/// Lets the interpreter exit with its own status, whatever other threads are doing in Tilery.
void prepare_for_exit();

}  // namespace tilery::python
