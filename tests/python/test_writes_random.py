"""Seeded random programs of views, writes and aliases give what NumPy gives."""

import itertools
import operator
import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilery as ty

#: On each side of the sizes that are done at once, and that are written in place.
SHAPES = [(6, 4), (2, 3, 4), (5, 5), (24,), (66, 66), (12, 20, 18), (150, 150)]
DTYPES = ["int64", "float64", "int32", "complex128"]
MORE = int(os.environ.get("TILERY_TEST_PROGRAMS", 1))


class StoppedError(Exception):
    pass


def some_slice(rng, extent):
    if rng.random() < 0.5:
        return rng.choice([slice(None), slice(1, None), slice(None, -1), slice(1, -1)])
    start, stop = (rng.choice([None, rng.randint(-extent - 1, extent + 1)]) for _ in range(2))
    return slice(start, stop, rng.choice([1, 1, 2, -1, -2]))


def some_key(rng, shape):
    key = [
        rng.randrange(-n, n) if n and rng.random() < 0.3 else some_slice(rng, n)
        for n in shape[: rng.randint(0, len(shape))]
    ]
    if len(shape) < 5 and rng.random() < 0.1:
        key.insert(rng.randint(0, len(key)), None)
    return (*key, ...) if rng.random() < 0.1 else tuple(key)


def some_lookup(rng, x):
    if rng.random() < 0.4:
        return x.real % 3 == 0
    axis = rng.randrange(x.ndim)
    places = rng.sample(range(x.shape[axis]), rng.randint(1, x.shape[axis]))
    return (*[slice(None)] * axis, places)


def some_view(rng, xp, x):
    factor = rng.choice([n for n in (1, 2, 3, 5, 6) if x.size % n == 0])
    return rng.choice(
        [
            lambda: x[some_key(rng, x.shape)],
            lambda: x[some_key(rng, x.shape)],
            lambda: x.T,
            lambda: xp.permute_dims(x, rng.sample(range(x.ndim), x.ndim)),
            lambda: xp.reshape(x, (-1,)),
            lambda: xp.reshape(x, (factor, x.size // factor)),
            lambda: xp.flip(x),
            lambda: xp.squeeze(x),
            lambda: x.real,
            lambda: x.imag if x.dtype == "complex128" else x,
            lambda: next(iter(x)) if x.ndim and len(x) else x,
        ]
    )()


def some_value(rng, xp, pool, shape, dtype):
    """A number, or what is computed from an array of the pool, such as one that overlaps."""
    y = rng.choice(pool)
    y = y if dtype == "complex128" else xp.astype(y.real, dtype, copy=False)
    if y.size == 0 or rng.random() < 0.2:
        return rng.randint(-3, 3)
    if y.ndim == len(shape) and all(map(operator.ge, y.shape, shape)):
        starts = [rng.randint(0, m - n) for m, n in zip(y.shape, shape, strict=True)]
        y = y[tuple(slice(i, i + n) for i, n in zip(starts, shape, strict=True))]
        return rng.choice([lambda: y, lambda: xp.flip(y), lambda: y + 1, lambda: 3 - y])()
    return xp.max(y.real) if rng.random() < 0.5 else y[(0,) * y.ndim]


def step(rng, xp, pool):
    x = rng.choice(pool)
    is_array = x.ndim > 0 and x.size > 0
    action = rng.random()
    if action < 0.3:
        pool.append(some_view(rng, xp, x))
    elif action < 0.45:
        y = some_value(rng, xp, pool, x.shape, x.dtype)
        pool.append(rng.choice([lambda: x + y, lambda: -x, lambda: x.copy(), lambda: x * 1])())
    elif action < 0.5 and is_array:
        pool.append(xp.max(x.real, axis=rng.randrange(x.ndim)))
    elif action < 0.55 and is_array:
        pool.append(x[some_lookup(rng, x)].copy())
    elif action < 0.68:
        y = some_value(rng, xp, pool, x.shape, x.dtype)
        pool.append(rng.choice([operator.iadd, operator.isub])(x, y))
    elif action < 0.76 and is_array:
        key = some_lookup(rng, x)
        y = some_value(rng, xp, pool, x[key].shape, x.dtype)
        # NumPy does not set a value aside that overlaps what a mask picks.
        x[key] = y + 0
    elif action < 0.93 and is_array:
        key = some_key(rng, x.shape)
        y = some_value(rng, xp, pool, x[key].shape, x.dtype)
        if rng.random() < 0.5:
            x[key] = y + 0 if x[key].ndim == 1 else y
        else:
            x[key] += y
    elif action < 0.96 and len(pool) > 3:
        del pool[rng.randrange(len(pool))]
    elif xp is ty and x.size:
        (ty.eval, repr, ty.Tensor.tolist)[len(pool) % 3](x)


def program(seed, xp, *arguments):
    rng, pool = random.Random(seed), list(arguments)
    for _ in range(rng.randint(3, 24)):
        step(rng, xp, pool)
    ending = rng.random()
    if ending < 0.1:
        raise StoppedError
    return None if ending < 0.3 else rng.sample(pool, min(len(pool), rng.randint(1, 6)))


def some_arguments(seed):
    """Some memory, and views of it that may overlap and have gaps."""
    rng = random.Random(seed)
    shape, dtype = SHAPES[seed % len(SHAPES)], rng.choice(DTYPES)
    values = np.random.default_rng(seed).integers(-9, 9, (2, *shape))
    owners = [np.array(each, dtype, order=rng.choice("CCF")) for each in values]
    views = [x if rng.random() < 0.6 else x[some_key(rng, shape)] for x in [*owners, owners[0]]]
    return owners, [x for x in views[: rng.randint(2, 3)] if isinstance(x, np.ndarray)] or owners


def outcome(function, seed, xp, arguments):
    try:
        return function(seed, xp, *arguments)
    except StoppedError:
        return None


def sharing(arrays):
    return [np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2)]


@pytest.mark.parametrize("batch", range(8 * MORE))
def test_a_fused_function_does_what_the_plain_one_does(batch):
    for seed in range(21 * batch, 21 * batch + 21):
        (owners, arguments), (plain_owners, plain) = some_arguments(seed), some_arguments(seed)
        results = outcome(ty.fuse(program), seed, ty, arguments) or []
        expected = outcome(program, seed, np, plain) or []
        for got, wanted in zip([*owners, *results], [*plain_owners, *expected], strict=True):
            assert type(got) is type(wanted), seed
            assert_array_equal(got, wanted, strict=True, err_msg=f"seed {seed}")
        assert sharing([*owners, *results]) == sharing([*plain_owners, *expected]), seed


@pytest.mark.parametrize("batch", range(5 * MORE))
def test_tensors_do_what_arrays_do(batch, device):
    for seed in range(-21 * batch - 21, -21 * batch):
        arrays, _ = some_arguments(-seed)
        tensors = [ty.asarray(x, device=device) for x in arrays]
        results = outcome(program, seed, ty, tensors) or []
        expected = outcome(program, seed, np, arrays) or []
        for got, wanted in zip([*tensors, *results], [*arrays, *expected], strict=True):
            assert_array_equal(got.to_device("cpu"), wanted, strict=True, err_msg=f"seed {seed}")
