"""CUDA's packed-integer intrinsics as elementwise operations, on every device.

`vadd4`, `viaddmax_s16x2_relu`, `dp4a_s` and the rest take uint32 or int32 tensors and plain
integers, of which only the bits count. The result is int32 if one of the tensors is, and otherwise
uint32. The `vib*` family returns `(result, *predicates)`.

`saturating_add`, `saturating_subtract`, `rounded_average` and `absolute_difference` take ordinary
tensors of 8, 16 or 32-bit integers.
"""

from tilery._packed import *  # noqa: F403
