#pragma once

#include <functional>
#include <vector>

#include "ir/builder.h"

// Changes of variables. A loop that would have one step is left out.
namespace tilery::ir {

/// The last that `split`, `unroll` or `flatten` added.
inline Var newest_variable(const Kernel& kernel) {
  return static_cast<Var>(kernel.extents.size() - 1);
}

/// The same computation with `var = factor * outer + inner`. The factor divides the extent.
Kernel split(const Kernel& kernel, Var var, Integer factor);

/// The same computation with `factor` steps of `var` spelled out in each step of a new
/// variable. The factor divides the extent; if it is the extent, the loop goes.
Kernel unroll(const Kernel& kernel, Var var, std::int64_t factor);

/// As `unroll`, but the state of a swept reduction over `var` holds all the elements of a step, one
/// after another, so that an emitter can sweep several steps at once.
Kernel unroll_keeping_elements(const Kernel& kernel, Var var, std::int64_t factor);

/// Spells out all of `var`. Products that go straight into a sum over it are contracted.
Kernel unroll_contracting(const Kernel& kernel, Var var);

/// The same computation with one new variable in place of adjacent `loops`.
Kernel flatten(const Kernel& kernel, const std::vector<Var>& loops);

/// The part of the computation in which `var` is in [offset, offset + size). It keeps its name.
Kernel restrict_to(const Kernel& kernel, Var var, Integer offset, Integer size);

/// The state of the steps of a reduction that are spelled out, as `unroll_contracting` merges them.
std::vector<ValueId> merge_contracting(Builder& builder, const scalar::Reducer& reducer,
                                       std::span<const std::vector<ValueId>> states);

/// May supply the final state of a reduction, by its number. An empty result keeps the reduction.
using ReductionHook = std::function<std::vector<ValueId>(int)>;

/// Copies the values of `kernel` to `builder`, with `variables[v]` in place of each variable v.
/// Gives the new id of each value.
std::vector<ValueId> copy_values(const Kernel& kernel, Builder& builder,
                                 const index::Map& variables, const ReductionHook& hook = {});

std::vector<ValueId> translate(std::span<const ValueId> ids, const std::vector<ValueId>& new_id);

}  // namespace tilery::ir
