#pragma once

#include <type_traits>
#include <vector>

#include "exec/capturing.h"
#include "exec/reports.h"
#include "tilery/tensor.h"

// Errors that depend on values.
namespace tilery::ops {

/// Whether it depends on a parameter, and so has no values.
bool is_traced(const Tensor& x);

struct Check {
  Tensor failed;
  /// Integers that broadcast with `failed`. `raise` gets the least of those that have failed.
  Tensor witness;
  exec::Raise raise;

  /// `failed` is not empty.
  exec::Report report() const;
};

/// `tensors`, and then the two of each check.
std::vector<Tensor> with_checks(std::vector<Tensor> tensors, std::span<const Check> checks);

/// Calls `raise` if any of `failed` is true: now, or in a decorated function by the time that it
/// returns. Where that takes an evaluation now, `results` are stored in the same one.
void check(const Tensor& failed, const Tensor& witness, exec::Raise raise,
           const std::vector<Tensor>& results = {});

/// Whether `check` would evaluate these now and find no failure, if a look at them is the quickest
/// way to tell. A caller then needs no witness.
bool passes_at_a_glance(const Tensor& failed, const Tensor& result);

/// Whether `check` would evaluate nothing.
bool checks_wait();

/// Surrounds the capture of a user's function, and collects the checks that it makes.
struct CapturedChecks : exec::Capturing {
  CapturedChecks() = default;
  virtual ~CapturedChecks() = default;

  std::vector<Check> checks;
};

/// Set by a decorated call for its thread, and asked at each check.
inline constinit thread_local std::add_pointer_t<bool()> may_postpone_checks = nullptr;

}  // namespace tilery::ops
