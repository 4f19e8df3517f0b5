"""Shapes that get kernels of their own form, against NumPy."""

import numpy as np
import pytest

import tilery as ty


def on_host(x):
    return np.asarray(x.to_device("cpu"))


def integers(shape, dtype):
    """Small, so that every order of adding them is exact."""
    return np.random.default_rng(0).integers(0, 50, shape).astype(dtype)


@pytest.mark.parametrize("length", range(2, 34))
def test_short_rows(device, length):
    dtype = [np.float32, np.float64, np.int32][length % 3]
    values = integers((2049 + 7 * length, length), dtype)
    x = ty.asarray(values, device=device)
    for rows in slice(None), slice(1, -3):
        ours, theirs = x[rows], values[rows]
        centred = ours * length - ours.sum(axis=1, keepdims=True, dtype=ours.dtype)
        expected = theirs * length - theirs.sum(axis=1, keepdims=True)
        np.testing.assert_array_equal(on_host(centred), expected)
    np.testing.assert_array_equal(on_host(x.argmax(axis=1)), values.argmax(axis=1))


def test_short_rows_too_costly_to_spell_out(device):
    values = np.random.default_rng(0).random((1001, 27))

    def costly(xp, x):
        return xp.sin(xp.cos(xp.tanh(xp.exp(x - x.mean(axis=1, keepdims=True)))))

    result = costly(ty, ty.asarray(values, device=device))
    assert "sum over" in ty.explain(result)
    np.testing.assert_allclose(on_host(result), costly(np, values), rtol=1e-14)


@pytest.mark.parametrize(
    "shape",
    [(33, 101, 29), (3, 47, 9, 61), (4099, 2, 17), (2, 37, 3, 301)]
    + [(67, 5, run) for run in (256, 257, 1031, 4096, 4097)],
)
def test_reductions_over_short_runs(device, shape):
    values = integers(shape, np.float32)
    x = ty.asarray(values, device=device)
    axes = (len(shape) - 3, len(shape) - 1)
    np.testing.assert_array_equal(on_host(x.sum(axis=axes)), values.sum(axis=axes))
    spread = values.var(axis=axes, dtype=np.float64)
    np.testing.assert_allclose(on_host(x.var(axis=axes)), spread, rtol=1e-5)
    joined = np.swapaxes(values, -3, -2).reshape(*shape[:-3], shape[-2], -1)
    firsts = ty.reshape(ty.moveaxis(x, -3, -2), joined.shape).argmax(axis=-1)
    np.testing.assert_array_equal(on_host(firsts), joined.argmax(axis=-1))


@pytest.mark.parametrize("rows", [2**18 + 1, 2**19 + 3])
def test_many_rows_against_one_operand(device, rows):
    points, centres = integers((rows, 2), np.float32), integers((31, 2), np.float32)
    a, b = ty.asarray(points, device=device), ty.asarray(centres, device=device)
    nearest = ty.square(a[:, None] - b).sum(axis=2).argmin(axis=1)
    distances = [(points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2 for x, y in centres]
    np.testing.assert_array_equal(on_host(nearest), np.argmin(distances, axis=0))


@pytest.mark.parametrize(("dtype", "columns"), [("uint8", 4099), ("float32", 1031), ("int64", 515)])
def test_large_outputs_at_every_alignment(dtype, columns):
    values = integers((4101, columns), dtype)
    x = ty.asarray(values)
    result = on_host(ty.roll(x, 5, axis=1) + x[:, :1])
    np.testing.assert_array_equal(result, np.roll(values, 5, axis=1) + values[:, :1])
    result = on_host(x.max(axis=1, keepdims=True) - x)
    np.testing.assert_array_equal(result, values.max(axis=1, keepdims=True) - values)


@pytest.mark.parametrize("columns", [17, 33, 36, 1028, 4101])
def test_threads_share_columns_of_any_length(device, columns):
    for rows in [28, 63, 65, 127, 129, 257, 1031]:
        values = integers((rows, columns), np.float32)
        x = ty.asarray(values, device=device)
        np.testing.assert_array_equal(on_host(x.sum(axis=0)), values.sum(axis=0))
        np.testing.assert_array_equal(on_host(x.argmin(axis=0)), values.argmin(axis=0))
        spread = values.var(axis=0, dtype=np.float64)
        np.testing.assert_allclose(on_host(x.var(axis=0)), spread, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_narrow_elements_are_transposed_in_words(device, dtype):
    for rows, columns in [(128, 128), (132, 260), (260, 130), (129, 132)]:
        a, b = integers((2, rows, columns), dtype), integers((2, columns, rows), dtype)[::-1]
        x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
        np.testing.assert_array_equal(on_host(ty.maximum(x, y.mT)), np.maximum(a, b.mT))
        np.testing.assert_array_equal(on_host(y.mT * 1.5), b.mT * 1.5)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_first_of_tied_extremes_wins_in_any_order_of_loops(device, order):
    for background, peak in [(-np.inf, -np.inf), (0, 1), (np.inf, np.nan)]:
        values = np.full((301, 523), background, np.float32)
        values[[299, 150, 7], [2, 3, 500]] = peak
        x = ty.permute_dims(ty.asarray(values, device=device), order)
        values = values.transpose(order)
        for axis in [None, 0, 1]:
            np.testing.assert_array_equal(on_host(x.argmax(axis=axis)), values.argmax(axis=axis))
            backwards = ty.flip(x).argmax(axis=axis)
            np.testing.assert_array_equal(on_host(backwards), np.flip(values).argmax(axis=axis))


@pytest.mark.parametrize("heights", [[168, 18, 462, 99, 1260, 252], [468, 520, 4095, 180, 130] * 3])
def test_chains_of_reshapes_and_transposes(device, heights):
    values = np.arange(720720, dtype=np.int32)
    x = ty.asarray(values, device=device)
    for height in heights:
        x, values = ty.reshape(x, (height, -1)).T, values.reshape(height, -1).T
    np.testing.assert_array_equal(on_host(x + 1), values + 1)
