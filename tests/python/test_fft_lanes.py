"""The CPU's transform at every short length, in each way that it lays lines in vector lanes."""

import numpy as np
import pytest
from test_fft import check, host, signal

import tilery as ty

NAMES = ["fft", "ifft", "rfft", "irfft"]
DTYPES = [np.float32, np.float64]
# Squares of the largest radices, lengths too long to lie side by side, and tables in two parts.
AWKWARD = [511, 513, 625, 1023, 1100, 2187, 3 * 127, 61 * 61, 127 * 127, 2**16 - 1, 3**11, 2**17]
AWKWARD += [7 * 257, 8 * 257, 16 * 257, 9 * 251]


def lines(name, n, count, dtype):
    return signal(name, (count, n // 2 + 1 if name == "irfft" else n), dtype)


def transform(name, a, n, axis=-1):
    return host(getattr(ty.fft, name)(ty.asarray(a), n=n, axis=axis))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_a_line_has_the_same_bits_alone_and_beside_others(name, dtype):
    for n in [*range(2, 300), *AWKWARD]:
        a = lines(name, n, 19 if n < 5000 else 3, dtype)
        alone = check(name, ty.asarray(a[-1]), a[-1], n=n)
        a[0, 0], a[-2, -1] = np.nan, np.inf
        together = transform(name, a, n)
        assert np.array_equal(together[-1], alone), n
        assert np.isfinite(together[1:-2]).all(), n


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_short_lines_share_lanes(name, dtype):
    for n in [*range(2, 10), 15, 16, 21, 32, 33, 63, 64]:
        for count in (31, 32, 33, 1061):
            a = lines(name, n, count, dtype)
            check(name, ty.asarray(a), a, n=n)
        a = lines(name, n, 3 * 70, dtype).reshape(3, 70, -1)
        check(name, ty.asarray(a)[:, 3:], a[:, 3:], n=n)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_strided_lines(name, dtype):
    for n in (6, 45, 131, 135, 256, 1001):
        a = lines(name, n, 2 * 21, dtype)
        expected = check(name, ty.asarray(a), a, n=n)
        columns = np.ascontiguousarray(a.T)
        assert np.array_equal(transform(name, columns, n, axis=0).T, expected), n
        spaced = ty.asarray(columns)[:, ::-2].T
        assert np.array_equal(host(getattr(ty.fft, name)(spaced, n=n)), expected[::-2]), n
        inner = np.ascontiguousarray(a.reshape(21, 2, -1).transpose(0, 2, 1))
        ours = transform(name, inner, n, axis=1).transpose(0, 2, 1)
        assert np.array_equal(ours.reshape(expected.shape), expected), n


@pytest.mark.parametrize("n", [135, 625, 131, 262])
@pytest.mark.parametrize("count", [1, 9])
def test_what_must_be_real_is_real(n, count):
    ends = [0] if n % 2 else [0, -1]
    assert not transform("rfft", lines("rfft", n, count, np.float64), n)[:, ends].imag.any()
    a = lines("irfft", n, count, np.float64)
    expected = transform("irfft", a, n)
    a.imag[:, ends] = np.nan
    assert np.array_equal(transform("irfft", a, n), expected)


def test_one_of_many_short_lines_may_overflow_on_the_way():
    a = lines("ifft", 4, 203, np.float32) / 8 + 1
    huge = [5, 202]
    expected = transform("ifft", a, 4)
    for x in (a, expected):
        x[huge] *= np.float32(2.0**127)
    assert np.array_equal(transform("ifft", a, 4), expected)


@pytest.mark.parametrize(("name", "n"), [("fft", 2**17), ("rfft", 3**11), ("irfft", 70001)])
def test_threads_do_not_change_a_long_line(name, n):
    a = lines(name, n, 1, np.float32)
    before = ty.thread_count()
    try:
        results = []
        for count in (1, 3):
            ty.set_thread_count(count)
            results.append(transform(name, a, n))
    finally:
        ty.set_thread_count(before)
    assert np.array_equal(*results)
