"""Faults that random programs and the array API's test suite have found."""

import numpy as np
import pytest

import tilery as ty


def test_a_plain_integer_beside_bool_does_not_overflow_a_half(device):
    mask = np.array([False, True])
    result = ty.copysign(100_000, ty.asarray(mask, device=device))
    np.testing.assert_array_equal(result.to_device("cpu"), np.copysign(100_000, mask), strict=True)


@pytest.mark.parametrize("text", ["", "a sentence, with a comma", "f4,(", "float64"])
def test_a_dtype_differs_from_any_other_text(text):
    assert ty.float32 != text


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_zeros_have_the_signs_of_the_standard(device, dtype):
    numbers = [complex(-0.0, 0), complex(-np.nan, 0), complex(-np.inf, -np.nan)]
    z = ty.asarray(np.array(numbers, dtype), device=device)
    assert str(complex(ty.expm1(z)[0])) == "0j"
    assert str(complex(ty.sinh(z)[1])) == "(nan+0j)"
    assert str(complex(ty.exp(z)[2])) == "0j"


@pytest.mark.parametrize("counts", [[], [3], [0, 0], [2, 2, 0, 1, 3, 3, 3, 1]])
def test_repeat_takes_a_tensor_of_counts(device, counts):
    x, counts = np.arange(2 * len(counts)).reshape(2, len(counts)), np.array(counts, np.int8)
    result = ty.repeat(ty.asarray(x, device=device), ty.asarray(counts, device=device), axis=1)
    np.testing.assert_array_equal(result.to_device("cpu"), np.repeat(x, counts, 1), strict=True)


@pytest.mark.parametrize("k", [2**63, -(2**70)])
def test_a_diagonal_past_64_bits_is_outside_the_matrix(k):
    assert ty.eye(2, k=k).tolist() == [[0, 0], [0, 0]]
