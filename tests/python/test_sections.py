"""Large inputs, which the CPU reads from several sections in turn, against NumPy."""

import numpy as np
import pytest

import tilery as ty

#: Either side of one more section, of a ragged end, and of a row that is cut into blocks.
COLUMNS = [2015, 2016, 2049, 4001, 4096, 8063, 8064, 8195, 70001]


def integers(columns, dtype="float32", size=1_100_000):
    """Small, so that every order of adding them is exact."""
    return (
        np.random.default_rng(columns)
        .integers(0, 9, (size // columns + 1, columns), "uint8")
        .astype(dtype)
    )


def test_only_large_inputs_with_little_arithmetic_have_sections():
    x = ty.asarray(integers(8195))
    assert "in 8 sections" in ty.explain(x.sum(axis=1))
    assert "in 4 sections" in ty.explain(x * ty.flip(x))
    assert "sections" not in ty.explain(x[:9].sum(axis=1))
    assert "sections" not in ty.explain(ty.exp(x - x[0]) / x[1])


@pytest.mark.parametrize("columns", COLUMNS)
def test_every_element_counts_once(columns):
    values = integers(columns)
    x = ty.asarray(values)
    np.testing.assert_array_equal(x[:, 1:].sum(axis=1), values[:, 1:].sum(axis=1))
    np.testing.assert_array_equal(ty.flip(x).sum(), values.sum())
    seams = (x * ty.roll(x, columns // 3, axis=1)).sum(axis=1)
    np.testing.assert_array_equal(seams, (values * np.roll(values, columns // 3, 1)).sum(axis=1))
    np.testing.assert_allclose(x.var(axis=1), values.var(axis=1, dtype=np.float64), rtol=1e-5)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("peak", [9, np.nan])
def test_the_first_of_tied_extremes_wins(columns, peak):
    values = integers(columns)
    places = np.random.default_rng(0).integers(0, columns, (len(values), 200))
    np.put_along_axis(values, places, peak, axis=1)
    x = ty.asarray(values)
    for ours, theirs in (x, values), (x[:, ::-1], values[:, ::-1]):
        np.testing.assert_array_equal(ours.argmax(axis=1), theirs.argmax(axis=1))
        np.testing.assert_array_equal(ours.argmin(), theirs.argmin())


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("columns", [4001, 8195, 70001])
def test_every_element_is_written_in_its_place(dtype, columns):
    values = integers(columns, dtype, size=(17 << 20) // np.dtype(dtype).itemsize)
    x = ty.asarray(values)
    np.testing.assert_array_equal(x[:, 3:] - x[:, -4::-1], values[:, 3:] - values[:, -4::-1])
    np.testing.assert_array_equal(ty.roll(x, 77) + x, np.roll(values, 77) + values)
    border = [(1, 0), (columns // 2, 5)]
    np.testing.assert_array_equal(ty.pad(x, border), np.pad(values, border))


@pytest.mark.parametrize("channels", [2, 3, 5, 6, 7])
def test_large_outputs_of_a_few_channels(channels):
    values = integers(channels, size=4_300_001)
    scales = np.arange(channels, dtype=np.float32)
    np.testing.assert_array_equal(ty.asarray(values) * ty.asarray(scales), values * scales)


def test_a_destination_may_start_anywhere_in_a_cache_line():
    values = integers(4099, size=4_300_001).ravel()
    memory = np.empty(values.size + 16, np.float32)
    expected = values * 2
    for start in range(16):
        memory.fill(-1)
        ty.eval_into(ty.borrow(values) * 2, memory[start:][: values.size])
        assert np.array_equal(memory, np.pad(expected, (start, 16 - start), constant_values=-1))
