#pragma once

#include "graph/node.h"

namespace tilery::ops {

/// Whether the elements of `a`, laid out as `a_place`, share a byte with those of `b`. Layouts that
/// interleave are told apart, unless they are so tangled that the search gives up and says yes.
bool may_share_bytes(const graph::Type& a, const graph::Stored& a_place, const graph::Type& b,
                     const graph::Stored& b_place);

}  // namespace tilery::ops
