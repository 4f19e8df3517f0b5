#pragma once

#include "scalar/program.h"

namespace tilery::scalar {

/// The least of some uint64s, nearly all of which are the identity, all ones, as the places where
/// a check fails are. So a kernel may compute it beside other work, with an atomic for each other.
const Reducer& least_report();

}  // namespace tilery::scalar
