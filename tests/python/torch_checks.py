"""Runs code on PyTorch's tensors both plainly and fused, and compares all that it can observe."""

import contextlib
from unittest import mock

import pytest

import tilery as ty
from tilery import _handover

torch = pytest.importorskip("torch")
# By default its convolutions on a GPU keep ten bits.
torch.backends.cudnn.allow_tf32 = False


def is_tensor(value):
    return isinstance(value, (torch.Tensor, ty.Tensor))


def steps(x):
    """The strides that matter."""
    return [
        step for step, extent in zip(x.stride(), x.shape, strict=True) if extent > 1 and x.numel()
    ]


def assert_same(actual, expected, what=""):
    assert type(actual) is type(expected), what
    if isinstance(expected, torch.Tensor):
        tolerance = {torch.float16: 4e-3, torch.bfloat16: 3e-2}.get(expected.dtype, 1e-4)
        options = {"rtol": tolerance, "atol": tolerance}
        if expected.dtype in (torch.float64, torch.complex128):
            options = {"rtol": 1e-6, "atol": 1e-6}
        elif not (expected.is_floating_point() or expected.is_complex()):
            options = {}
        torch.testing.assert_close(
            actual, expected, equal_nan=True, msg=lambda text: f"{what}\n{text}", **options
        )
    elif isinstance(expected, (tuple, list)):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, what)
    else:
        assert actual == pytest.approx(expected, nan_ok=True), f"{what}\n{actual} is not {expected}"


def without_handovers():
    def refuse(function, args, kwargs):
        raise AssertionError(f"{function} was handed over")

    return mock.patch.object(_handover, "run_in_torch", refuse)


def check(function, make_arguments, what="", *, is_translated=True):
    """The results and the arguments agree. `make_arguments` gives equal ones each time."""
    theirs, ours = make_arguments(), make_arguments()
    expected = function(*theirs)
    with without_handovers() if is_translated else contextlib.nullcontext():
        actual = ty.fuse(function)(*ours)
    assert_same(actual, expected, what)
    assert_same(ours, theirs, what)
