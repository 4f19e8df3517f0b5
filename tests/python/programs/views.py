"""Steps that index, rearrange and join."""

import math

import numpy as np

import tilery as ty

from .program import agree
from .values import Value, cast, common_dtype


def _slice(program, extent):
    bounds = [program.integer(-extent - 2, extent + 2) if program.one_in(3) else None for _ in "ab"]
    return slice(*bounds, program.choice([None, -1, 2, 1, -2, 3, -5]))


def key(program, shape):
    """What stands between the brackets. Seldom an index is out of range or one too many."""
    entries = [
        program.axis(n) if n and program.one_in(4) else _slice(program, n) for n in shape
    ] + [0] * program.one_in(30)
    if program.one_in(2):
        start = program.integer(0, len(entries))
        stop = program.integer(start, len(entries))
        entries[start:stop] = [] if stop == len(entries) and program.one_in(2) else [...]
    if program.one_in(4):
        entries.insert(program.integer(0, len(entries)), None)
    return entries[0] if len(entries) == 1 else tuple(entries)


def index(program):
    x = program.operand()
    entries = key(program, x.shape)
    program.log("index", x, entries)
    if results := agree(lambda: x.tensor[entries], lambda: np.asarray(x.array[entries])):
        program.add(Value(*results, x.dtype))


def _reshape(program, shape):
    left, extents = math.prod(shape), []
    for _ in range(program.integer(0, 3)):
        extents.append(
            program.choice([n for n in (2, 3, 1, 4, 5, 13, *shape) if n and left % n == 0])
        )
        left //= extents[-1]
    extents.insert(
        program.integer(0, len(extents)), program.choice([left, -1]) + program.one_in(30)
    )
    return [tuple(extents)], {}


def _moveaxis(program, shape):
    count = program.integer(0, len(shape))
    return [program.permutation(len(shape))[:count] for _ in "ab"], {}


def _squeeze(program, shape):
    return [], {
        "axis": tuple(i for i, n in enumerate(shape) if program.one_in(2 if n == 1 else 30))
    }


def _broadcast_to(program, shape):
    grown = [program.choice([3, 1, 17, 0]) if n == 1 or program.one_in(40) else n for n in shape]
    return [(*program.choice([(), (2,), (1, 5)]), *grown)], {}


def _roll(program, shape):
    axis = program.axes(len(shape)) or None
    if isinstance(axis, tuple) and program.one_in(2):
        return [tuple(program.integer(-70, 70) for _ in axis)], {"axis": axis}
    return [program.integer(-70, 70)], {"axis": axis}


def _repeat(program, shape):
    axis = program.axis(len(shape)) if shape and program.one_in(2) else None
    counts = [2, 3, 1, 8, 0]
    if shape and axis in (0, -1) and shape[axis] < 18 and program.one_in(2):
        length = shape[axis] + program.one_in(10)
        return [np.array([program.choice(counts) for _ in range(length)], int)], {"axis": axis}
    return [program.choice(counts)], {"axis": axis}


def _tile(program, shape):
    count = program.integer(0, min(len(shape) + 1, 3))
    return [tuple(program.choice([2, 1, 3, 1, 2, 0]) for _ in range(count))], {}


def _pad(program, shape):
    widths = [0, 1, 2, 0, 3, 9] if len(shape) < 4 else [0, 1]
    pairs = tuple((program.choice(widths), program.choice(widths)) for _ in shape)
    mode = program.choice(["constant", "edge", "reflect", "wrap"])
    return [pairs if program.one_in(2) else program.choice(widths)], {"mode": mode}


def _windows(program, shape):
    axis = program.permutation(len(shape))[: program.integer(1, 2)]
    window = tuple(program.integer(1, min(shape[i] + 1, 5)) for i in axis)
    return [window], {"axis": axis}


# The arguments of each function, and the fewest axes that it is given.
_VIEWS = {
    "reshape": (_reshape, 0),
    "permute_dims": (lambda program, shape: ([program.permutation(len(shape))], {}), 0),
    "roll": (_roll, 1),
    "pad": (_pad, 1),
    "flip": (lambda program, shape: ([], {"axis": program.axes(len(shape))}), 0),
    "broadcast_to": (_broadcast_to, 0),
    "repeat": (_repeat, 0),
    "tile": (_tile, 0),
    "sliding_window_view": (_windows, 1),
    "diagonal": (lambda program, _: ([], {"offset": program.integer(-4, 4)}), 2),
    "expand_dims": (lambda program, shape: ([], {"axis": program.axis(len(shape) + 1)}), 0),
    "squeeze": (_squeeze, 0),
    "moveaxis": (_moveaxis, 0),
    "matrix_transpose": (lambda *_: ([], {}), 0),
}
_ELSEWHERE = {
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "diagonal": np.linalg.diagonal,
}


def view(program):
    x = program.operand()
    name = program.choice([name for name, (_, ndim) in _VIEWS.items() if x.array.ndim >= ndim])
    arguments, options = _VIEWS[name][0](program, x.shape)
    program.log(name, x, *arguments, options)
    theirs = _ELSEWHERE.get(name) or getattr(np, name)
    if results := agree(
        lambda: getattr(ty, name)(x.tensor, *arguments, **options),
        lambda: np.asarray(theirs(x.array, *arguments, **options)),
    ):
        program.add(Value(*results, x.dtype))


def join(program):
    x = program.operand()
    name = program.choice(["concat", "stack"]) if x.shape else "stack"
    axis = program.integer(-1, len(x.shape) - (name == "concat"))
    pieces, dtype = [x], program.choice([x.dtype, None])
    for _ in range(program.integer(0, 3)):
        shape = list(x.shape)
        if name == "concat":
            shape[axis] = min(program.choice([1, 3, 0, 18]), 2 * shape[axis] + 1)
        other = x if program.one_in(3) else program.input(tuple(shape), dtype)
        dtype = other.dtype if other is not x else dtype
        pieces.insert(program.integer(0, len(pieces)), other)
    if name == "concat" and program.one_in(8):
        axis = None
    program.log(name, *pieces, axis)
    dtype = common_dtype(*pieces)
    tensor = getattr(ty, name)([piece.tensor for piece in pieces], axis=axis)
    array = getattr(np, name)([cast(piece.array, dtype) for piece in pieces], axis=axis)
    program.add(Value(tensor, array, dtype))


def unstack(program):
    x = program.operand()
    if short := [axis for axis, n in enumerate(x.shape) if n <= 3]:
        axis = program.choice(short)
        pairs = zip(ty.unstack(x.tensor, axis=axis), np.unstack(x.array, axis=axis), strict=True)
        for tensor, array in pairs:
            program.add(Value(tensor, np.asarray(array), x.dtype), "unstack", x, axis)
