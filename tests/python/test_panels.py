"""Large transpositions, which the CPU does through panels in scratch memory, against NumPy."""

import numpy as np
import pytest

import tilery as ty


def noise(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).integers(0, 100, shape, "uint8").astype(dtype)


def check(program, *arrays):
    result = program(ty, *map(ty.borrow, arrays))
    assert "through panels" in ty.explain(result)
    assert np.array_equal(result, program(np, *arrays))


def add_transposed(_, a, b):
    return a + b.T


def test_small_transpositions_and_close_rows_need_no_panels():
    for shape in (1000, 1000), (100, 40_000):
        a, b = ty.zeros(shape), ty.borrow(noise(shape[::-1]))
        assert "panels" not in ty.explain(a + b.T)


@pytest.mark.parametrize(
    "shape", [(2048, 2048), (2049, 1793), (1807, 2063), (527, 6145), (49_153, 65), (12_304, 257)]
)
def test_remainders_of_panels_and_squares(shape):
    check(add_transposed, noise(shape), noise(shape[::-1], seed=1))


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "float16", "float64", "complex64", "complex128"]
)
def test_every_size_of_element(dtype):
    shape = (2111, (13 << 20) // 2111 // np.dtype(dtype).itemsize)
    a, b = (noise(each, "uint8", seed) % 3 for seed, each in enumerate([shape, shape[::-1]]))
    check(add_transposed, a.astype(dtype), b.astype(dtype))


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: x - x.T * x[0],
        lambda xp, x: x + xp.flip(x.T),
        lambda xp, x: x + xp.roll(x.T, (300, -7), axis=(0, 1)) - x.T,
        lambda xp, x: x + xp.pad(x.T[5:, :-270], [(2, 3), (270, 0)], constant_values=7),
        lambda xp, x: x + x.T * xp.astype(x, xp.float64).T,
    ],
)
def test_views_of_the_transposed_operand(program):
    check(program, noise((1811, 1811)))


def test_operands_of_different_types():
    a, b, c = noise((1501, 2053)), noise((2053, 1501), "float64", 1), noise((2053, 1501), "int8", 2)
    check(lambda _, a, b, c: a + b.T * c.T, a, b, c)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((3, 1301, 1031), (0, 2, 1)), ((1301, 3, 1031), (2, 1, 0)), ((1301, 1031, 3), (1, 0, 2))],
)
def test_batches_and_channels(shape, axes):
    check(lambda xp, x: xp.permute_dims(x, axes).reshape(-1) + 1, noise(shape))
