"""Every function's result dtype or error against NumPy's, for all dtypes and plain numbers."""

import itertools

import numpy as np
import pytest
from programs import functions
from programs.inputs import NUMBERS
from programs.program import agree
from programs.values import DTYPES, Value, storage, tensor_of

import tilery as ty


def _samples():
    return [Value(ty.ones(1, dtype=getattr(ty, d)), np.ones(1, storage(d)), d) for d in DTYPES]


def _check(name, *operands):
    results = agree(
        lambda: getattr(ty, name)(*map(tensor_of, operands)),
        lambda: functions.expect(name, operands, "cpu"),
    )
    if results:
        tensor, (_, dtype, _) = results
        assert tensor.dtype == getattr(ty, dtype), operands


@pytest.mark.parametrize("name", functions.UNARY)
@np.errstate(all="ignore")
def test_unary_dtypes(name):
    for x in _samples():
        _check(name, x)


@pytest.mark.parametrize("name", functions.BINARY)
@np.errstate(all="ignore")
def test_binary_dtypes(name):
    samples = _samples()
    for a, b in itertools.product(samples, samples):
        _check(name, a, b)
    for x, number in itertools.product(samples, NUMBERS):
        _check(name, x, number)
        _check(name, number, x)


def test_the_order_of_three_operands_does_not_matter():
    for dtypes in itertools.permutations(["int16", "uint16", "float32"]):
        xs = [ty.ones(1, dtype=dtype) for dtype in dtypes]
        assert np.result_type(*dtypes) == np.float32
        for result in (ty.concat(xs), ty.stack(xs), ty.fma(*xs), ty.einsum("i,i,i", *xs)):
            assert result.dtype == ty.float32, dtypes
