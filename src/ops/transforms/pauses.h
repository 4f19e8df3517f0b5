#pragma once

#include <type_traits>

#include "ops/transforms/annotations.h"

// What is computed or written during a pause, as under PyTorch's `no_grad`, changes no derivative.
namespace tilery::ops {

inline constinit thread_local std::add_pointer_t<bool()> is_paused = nullptr;
/// The thread is in one, whatever `is_paused` says.
using Pause = Mode<struct PauseName>;

inline bool may_pause() { return is_paused != nullptr || Pause::is_on(); }

/// Whether `x` is being differentiated, but not just now.
inline bool is_held(const Tensor& x) {
  return may_pause() && is_differentiated(x) && (Pause::is_on() || is_paused());
}

/// `value`, with the derivative of `old`, which has as many elements.
Tensor overwritten(const Tensor& old, const Tensor& value);
/// The first `old` of those that `x` was made of, or else `x`.
Tensor before_overwriting(Tensor x);

}  // namespace tilery::ops
