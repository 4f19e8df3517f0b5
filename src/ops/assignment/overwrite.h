#pragma once

#include "index/expr.h"
#include "tilery/tensor.h"

namespace tilery::ops {

/// Rebinds `target` to its update by `value`, broadcast to `shape`, at `region`. Its memory is
/// written at once if its old value is dead, and an update that costs its whole base stays pending.
void update_region(Tensor& target, const Shape& shape, const index::Map& region,
                   const Tensor& value);

/// Whether `target`, which is stored, may be written to, once small views of its memory have been
/// given copies.
bool make_writable(const Tensor& target);

}  // namespace tilery::ops
