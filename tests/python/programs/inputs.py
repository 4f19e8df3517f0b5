"""The elements and memory layouts of a program's inputs."""

import numpy as np

from .values import cast, storage

NUMBERS = [
    *(2, 1, 0, -1, 3, 7, -3, 127, 128, 256, -129, 2**31, 2**63 - 1, -(2**63)),
    *(0.5, -0.0, 0.1, 1.5, -2.5, 3.0, 1e-40, 7e4, 1e300, np.inf, -np.inf, np.nan),
    *(True, False, 1j, 0.5 - 2j),
]
CONTENTS = ["small", "ordinary", "special", "any"]
LAYOUTS = ["dense", "transposed", "strided", "reversed", "broadcast", "unaligned"]


def _special(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        ends = [limits.min, limits.min + 1, limits.max - 1, limits.max]
        return np.array([0, 1, 2, limits.bits - 1, limits.bits, *ends], dtype)
    limits = np.finfo(dtype)
    ends = [limits.smallest_subnormal, limits.tiny, limits.eps, limits.max]
    return np.array([0, 0.5, 1, 1.5, 2, 2.5, 2**15, np.inf, np.nan, *ends], dtype)


def _real_elements(rng, count, dtype, contents):
    if contents == "small":
        return rng.integers(0 if dtype.kind == "u" else -4, 5, count).astype(dtype)
    if contents == "any":
        return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype) * dtype.type(1)
    ordinary = rng.normal(0, 2, count) if dtype.kind == "f" else rng.integers(-99, 100, count)
    if contents == "ordinary":
        return ordinary.astype(dtype)
    special = rng.choice(_special(dtype), count)
    special = np.where(rng.random(count) < 0.5, special, -special)
    return np.where(rng.random(count) < 0.7, special, ordinary.astype(dtype))


def elements(rng, shape, dtype, contents):
    count, stored = int(np.prod(shape)), storage(dtype)
    if stored.kind == "b":
        return (rng.random(count) < rng.choice([0.02, 0.5, 0.98])).reshape(shape)
    if stored.kind == "c":
        flat = _real_elements(rng, 2 * count, np.finfo(stored).dtype, contents).view(stored)
    else:
        flat = _real_elements(rng, count, stored, contents)
    return cast(flat, dtype).reshape(shape)


def laid_out(rng, array, layout):
    """The same elements in other memory. A broadcast repeats some of them instead."""
    shape, dtype = array.shape, array.dtype
    if layout == "broadcast":
        return np.broadcast_to(array[(*(slice(rng.choice([1, n])) for n in shape), ...)], shape)
    if layout == "transposed":
        order = rng.permutation(array.ndim)
        memory = np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order))
    elif layout in ("strided", "reversed"):
        steps = rng.choice([1, 2, 3] if layout == "strided" else [-1, -1, 1, -2], array.ndim)
        memory = np.zeros([n * abs(step) for n, step in zip(shape, steps, strict=True)], dtype)
        memory = memory[(*(slice(None, None, step) for step in steps), ...)]
    elif layout == "unaligned":
        memory = np.ndarray(shape, dtype, np.zeros(array.nbytes + 1, np.uint8), offset=1)
    else:
        memory = np.empty(shape, dtype)
    memory[...] = array
    return memory
