"""Steps that assign. The target gets a base of its own first, so all other values must stay."""

import operator

import numpy as np

import tilery as ty

from . import functions, views
from .elementwise import IN_PLACE, OPERATORS, converted, exact_result
from .program import agree
from .values import Value, cast, storage, tensor_of


def _target(program):
    """A value, a key that fits it, and the part that the key selects."""
    x = program.operand()
    x.tensor = x.tensor.copy() if x.shape else ty.asarray(x.tensor.copy())
    key = views.key(program, x.shape)
    program.log("index", x, key)
    parts = agree(lambda: x.tensor[key].shape, lambda: np.asarray(x.array[key]))
    return x, key, parts and Value(None, parts[1], x.dtype)


def _store(program, x, key, elements):
    x.array = x.array.copy()
    x.array[key] = elements
    program.renew(x)


def assign(program):
    x, key, part = _target(program)
    if not part:
        return
    if part.shape and program.one_in(3):
        backwards = (..., slice(None, None, -1))
        source = Value(x.tensor[key][backwards], part.array[backwards], x.dtype)
        program.log("assign_reversed", x, key)
    else:
        source = program.partner(part.shape, x.dtype)
        program.log("assign", x, key, source)
    if results := agree(
        lambda: operator.setitem(x.tensor, key, tensor_of(source)),
        lambda: np.broadcast_to(converted(source, x.dtype), part.shape),
    ):
        _store(program, x, key, results[1])


def in_place(program):
    x, key, part = _target(program)
    whole = not part or program.one_in(2)
    if whole:
        key, part = ..., x
    name, other = program.choice(IN_PLACE), program.partner(part.shape, x.dtype)
    program.log(f"{name}_in_place", x, key, other)
    function = getattr(operator, f"i{OPERATORS[name]}")

    def ours():
        if whole:
            assert function(x.tensor, tensor_of(other)) is x.tensor
        else:
            x.tensor[key] = function(ty.asarray(x.tensor[key]), tensor_of(other))

    def theirs():
        expected = functions.expect(name, [part, other], program.device)
        np.broadcast_to(expected[0], part.shape)
        if not np.can_cast(storage(expected[1]), storage(x.dtype), "same_kind"):
            raise TypeError("the result is of a higher kind")
        return expected

    if results := agree(ours, theirs):
        _store(
            program, x, key, cast(exact_result(program, name, [part, other], results[1]), x.dtype)
        )
