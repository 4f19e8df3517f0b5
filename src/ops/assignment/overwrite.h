#pragma once

#include "index/expr.h"
#include "tilery/tensor.h"

namespace tilery::ops {

/// Rebinds `target` to its update by `value`, broadcast to `shape`, at `region`. Its memory is
/// written at once if its old value is dead, and an update that costs its whole base stays pending.
/// One that reads borrowed memory does so only if it `may_wait`.
void update_region(Tensor& target, const Shape& shape, const index::Map& region,
                   const Tensor& value, bool may_wait);

/// Whether an update of `shape` at `region` is as cheap into new memory as in place.
bool is_large_update(const Tensor& target, const Shape& shape, const index::Map& region);

/// Whether `value`, broadcast, can be written over the stored `target` in one short pass that
/// cannot fail half way. It may read the very elements that it replaces.
bool can_overwrite(const Tensor& target, const Tensor& value);

/// Writes `value`, broadcast, to the memory of the stored `target`, whoever else holds that. A
/// value that read what it replaces is that memory afterwards.
void overwrite(const Tensor& target, const Tensor& value);

/// Whether `target`, which is stored, may be written to, once small views of its memory have been
/// given copies.
bool make_writable(const Tensor& target);

}  // namespace tilery::ops
