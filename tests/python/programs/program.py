"""A program under construction: its values so far, and the choices that Hypothesis makes for it."""

import math

import numpy as np
import pytest

import tilery as ty

from . import inputs
from .values import DTYPES, Value, check, upload

# Around the widths of vectors, sub-groups and the blocks of reductions.
EXTENTS = [3, 2, 1, 4, 5, 2, 3, 7, 8, 16, 17, 33, 64, 65, 130, 0, 1, 257, 1025, 4100]
MAX_INPUT_SIZE = 20_000
MAX_OPERAND_SIZE = 50_000
ERRORS = (TypeError, ValueError, IndexError, OverflowError)


def agree(ours, theirs):
    """Both results, or None if NumPy refuses, in which case Tilery must raise the same kind."""
    try:
        expected = theirs()
    except ERRORS as error:
        with pytest.raises(tuple(kind for kind in ERRORS if isinstance(error, kind))):
            ours()
        return None
    return ours(), expected


class Program:
    def __init__(self, random, device):
        self._random = random
        self.device = device
        self.values = []
        self.lines = []
        self._used = set()

    def integer(self, low, high):
        return self._random.randint(low, high)

    def choice(self, options):
        return options[self.integer(0, len(options) - 1)]

    def one_in(self, count):
        return self.integer(1, count) == count

    def permutation(self, count):
        return tuple(self._random.sample(range(count), count))

    def axis(self, ndim):
        """Seldom out of range."""
        return (
            self.choice([ndim, -ndim - 1])
            if not ndim or self.one_in(30)
            else self.integer(-ndim, ndim - 1)
        )

    def axes(self, ndim):
        """None, one axis, or a tuple of any length."""
        form = self.choice(["tuple", "one", "none"])
        if form == "tuple":
            order = self.permutation(ndim)[: self.integer(0, ndim)]
            return tuple(axis - ndim * self.integer(0, 1) for axis in order)
        # NumPy lets some functions take axis 0 of a 0-d array; the standard does not.
        return self.axis(ndim) if form == "one" and ndim else None

    def shape(self):
        shape = []
        for _ in range(self.choice([2, 1, 3, 2, 4, 0, 3, 5])):
            room = MAX_INPUT_SIZE // math.prod(max(n, 1) for n in shape)
            shape.append(self.choice([n for n in EXTENTS if n <= room]))
        return self.choice([tuple(shape), tuple(reversed(shape))])

    def input(self, shape, dtype=None):
        dtype = dtype or self.choice(DTYPES)
        contents, layout = self.choice(inputs.CONTENTS), self.choice(inputs.LAYOUTS)
        rng = np.random.default_rng(self.integer(0, 999))
        array = inputs.laid_out(rng, inputs.elements(rng, shape, dtype, contents), layout)
        value = Value(upload(array, dtype, self.device), array, dtype)
        return self.add(value, "input", contents, layout, array.strides)

    def _usable(self):
        """The newest first, so that programs grow deep."""
        exact = (x for x in reversed(self.values) if x.tolerance is None)
        return [x for x in exact if x.array.size <= MAX_OPERAND_SIZE and x.array.ndim <= 6]

    def operand(self):
        usable = self._usable()
        if not usable:
            return self.input(self.shape())
        return self.choice(usable) if self.one_in(3) else usable[0]

    def partner(self, shape, dtype, numbers=True):
        """An old value, a new input or a plain number that nearly always broadcasts to `shape`."""
        source = self.choice(["old", "new", "number"] if numbers else ["old", "new"])
        if source == "number":
            return self.choice(inputs.NUMBERS)
        fitting = [
            x
            for x in self._usable()
            if len(x.shape) <= len(shape)
            and all(n in (1, m) for n, m in zip(x.shape[::-1], shape[::-1], strict=False))
        ]
        if source == "old" and fitting:
            return self.choice(fitting)
        if self.one_in(2):
            shape = [self.choice([n, 1]) for n in shape[self.integer(0, len(shape)) :]]
        if shape and self.one_in(20):
            shape = [*shape[:-1], shape[-1] + 1]
        return self.input(tuple(shape), self.choice([dtype, None]))

    def _text(self, argument):
        for number, value in enumerate(self.values):
            if value is argument:
                return f"v{number}"
        return repr(argument)

    def log(self, name, *arguments):
        """Notes a step before it runs, so that a failure shows the program that led to it."""
        self._used.update(id(x) for x in arguments)
        self.lines.append(f"{name}({', '.join(map(self._text, arguments))})")

    def add(self, value, *origin):
        if origin:
            self.log(*origin)
        self.lines[-1] += f" -> v{len(self.values)}: {value.dtype}{list(value.shape)}"
        assert (value.tensor.shape, value.tensor.dtype) == (value.shape, getattr(ty, value.dtype))
        self.values.append(value)
        return value

    def renew(self, value):
        """Makes a value that has been assigned to an output again."""
        self._used.discard(id(value))

    def finish(self):
        """Evaluates together the values that nothing uses, and a few that something does."""
        outputs = [x for x in self.values if id(x) not in self._used or self.one_in(5)]
        self.log("eval", *outputs)
        ty.eval(*(x.tensor for x in outputs))
        for value in outputs:
            self.log("check", value)
            check(value)
