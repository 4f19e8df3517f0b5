"""Compares a compiled function with the plain one, and counts its captures."""

import copy
import functools

import numpy as np
from numpy.testing import assert_allclose

import tilery as ty

rng = np.random.default_rng(5)


def counted(function):
    """The compiled function, which must not fall back, and a list with an item for each capture."""
    captures = []

    @functools.wraps(function)
    def body(*args, **kwargs):
        captures.append(None)
        return function(*args, **kwargs)

    return ty.compile(body, strict=True), captures


def assert_alike(got, wanted):
    assert type(got) is type(wanted)
    if isinstance(wanted, (np.ndarray, np.generic)):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)
    elif isinstance(wanted, dict):
        assert_alike(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, (tuple, list)):
        for pair in zip(got, wanted, strict=True):
            assert_alike(*pair)
    elif hasattr(wanted, "__dict__"):
        assert_alike(vars(got), vars(wanted))
    else:
        assert got == wanted


def check(function, *calls, captures=1):
    compiled, counts = counted(function)
    for args in calls:
        own, plain = copy.deepcopy(args), copy.deepcopy(args)
        assert_alike(compiled(*own), function(*plain))
        assert_alike(own, plain)
    assert len(counts) == captures


def floats(*shape, dtype="f"):
    return rng.standard_normal(shape).astype(dtype)
