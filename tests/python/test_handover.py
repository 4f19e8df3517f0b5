"""What another library runs for Tilery: its results, its writes, and how it is counted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special

import tilery as ty
from tilery import _handover


def sample(rows=4):
    return np.random.default_rng(0).random((rows, 6))


def in_numpy(function, *args, **kwargs):
    """A hand-over, whether or not Tilery has a translation."""
    if any(type(arg) is ty.Tensor for arg in args):
        return _handover.run_in_numpy(function, args, kwargs)
    return function(*args, **kwargs)


def fallbacks_of(call):
    before = ty.stats()["fallbacks"]
    return call(), ty.stats()["fallbacks"] - before


@pytest.mark.parametrize(
    "function",
    [
        np.spacing,
        lambda x: np.linalg.eig(x[:4, :4]).eigenvalues,
        lambda x: np.poly(x[0]),
        lambda x: np.spacing(x.sum()),
        lambda x: special.struve(1, x),
    ],
)
def test_a_result_is_a_tensor_again(function):
    result, count = fallbacks_of(lambda: function(ty.asarray(sample())))
    assert (type(result), count) == (ty.Tensor, 1)
    assert_array_equal(np.asarray(result), function(sample()), strict=True)
    fused = ty.fuse(lambda x: (y := function(x), type(y)))(sample())
    assert (type(fused[0]), fused[1]) == (type(function(sample())), ty.Tensor)


def test_a_result_is_not_copied():
    x = ty.asarray(sample(10_000))
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    total = float(np.spacing(x).sum())
    assert ty.stats()["peak_bytes"] - before < 10_000
    assert_allclose(total, np.spacing(sample(10_000)).sum())


def test_dtypes_that_tilery_lacks_stay_numpys():
    result = _handover.run_in_numpy(np.astype, (ty.asarray([1, 2]), "U1"), {})
    assert_array_equal(result, np.array(["1", "2"]), strict=True)


PROGRAMS = [
    lambda x: in_numpy(np.rot90, x),
    lambda x: in_numpy(np.array_split, x.T[::-1], 4)[1],
    lambda x: in_numpy(np.atleast_2d, x),
    lambda x: in_numpy(np.einsum, "ii->i", x[:4, :4]),
    lambda x: in_numpy(np.ndarray.view, x, np.complex128),
    lambda x: in_numpy(np.flipud, x * 2),
    lambda x: in_numpy(np.put, x, [0, 7], -1) or x,
    lambda x: in_numpy(np.fill_diagonal, x[1:], 9) or x,
    lambda x: in_numpy(np.copyto, x[1:], x[:-1]) or x,
    lambda x: in_numpy(np.ndarray.partition, x[:, ::-1], 2) or x,
    lambda x: in_numpy(np.cumsum, x, 0, None, x),
    lambda x: in_numpy(np.cbrt, x[0], out=(x[1],)),
]


@pytest.mark.parametrize("rows", [4, 1000])
@pytest.mark.parametrize("is_fused", [False, True])
@pytest.mark.parametrize("function", PROGRAMS)
def test_views_and_writes_reach_the_tensor_and_no_expression(function, is_fused, rows):
    def program(x):
        before = x + 0
        y = function(x)
        between = x + 0
        y *= 2
        x[0] += 1
        return before, between, x, y

    results = ty.fuse(program)(sample(rows)) if is_fused else program(ty.asarray(sample(rows)))
    for got, expected in zip(results, program(sample(rows)), strict=True):
        assert_array_equal(np.asarray(got), expected, strict=True)


def test_what_is_read_only_stays_so():
    x = ty.asarray(sample())
    with pytest.raises(ValueError, match="read-only"):
        in_numpy(np.broadcast_to, x, (2, 4, 6))[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        in_numpy(np.put, ty.broadcast_to(x, (2, 4, 6)), 0, 1)
    assert_array_equal(np.asarray(x), sample())


def test_an_array_that_is_written_to_is_returned_itself():
    target = np.zeros((4, 6))
    assert in_numpy(np.cbrt, ty.asarray(sample()), out=(target,)) is target


HANDOVERS = [
    (lambda x: np.spacing(x), "numpy.spacing"),
    (lambda x: np.linalg.eigvals(x[:, :4]), "numpy.linalg.eigvals"),
    (lambda x: special.struve(1, x), "struve"),
    (lambda x: np.arctan2.accumulate(x), "numpy.arctan2.accumulate"),
    (lambda x: ndimage.minimum_filter1d(x, 2), "minimum_filter1d"),
    (lambda x: np.from_dlpack(x), "np.from_dlpack"),
]


@pytest.mark.parametrize(("function", "name"), HANDOVERS)
def test_a_handover_is_counted_named_and_refused_if_strict(function, name):
    text, count = fallbacks_of(
        lambda: ty.fuse(lambda x: ty.explain(function(x) + x[0, 0]))(sample())
    )
    assert (count, name in text, name in ty.explain()) == (1, True, True)
    with pytest.raises(RuntimeError, match=name):
        ty.fuse(strict=True)(function)(sample())


def test_explain_names_a_handover_while_its_result_is_in_use():
    x = ty.asarray(sample(1000))
    for function in (np.spacing, ty.fuse(lambda x: np.spacing(x) * 2)):
        y = function(x) + 1
        assert "fallback: numpy.spacing" in ty.explain(y)
        del y
        assert "fallback" not in ty.explain(x + 1)


def test_strict_covers_callees_and_errors_that_are_caught():
    def forgiving(x):
        try:
            return ty.fuse(np.spacing)(x)
        except RuntimeError:
            return x

    with pytest.raises(RuntimeError, match="spacing"):
        ty.fuse(forgiving, strict=True)(sample())


def test_strict_allows_what_tilery_runs():
    @ty.fuse(strict=True)
    def function(x):
        y = np.arange(6.0)
        y += np.asarray(x).sum(0) * float(x[0, 0])
        return y

    result, count = fallbacks_of(lambda: function(sample()))
    assert count == 0
    assert_allclose(result, function.__wrapped__(sample()))


def in_torch(function, *args, **kwargs):
    if type(args[0]) is ty.Tensor:
        return _handover.run_in_torch(function, args, kwargs)
    return function(*args, **kwargs)


TORCH_PROGRAMS = [
    lambda torch, x: in_torch(torch.kthvalue, x, 2).values,
    lambda torch, x: in_torch(torch.Tensor.unfold, x, 1, 2, 3),
    lambda torch, x: in_torch(torch.Tensor.select, x[1], 0, 2),
    lambda torch, x: in_torch(torch.view_as_complex, x[:, 2:4]),
    lambda torch, x: in_torch(torch.Tensor.renorm_, x[1:], 2, 0, 0.5),
    lambda torch, x: in_torch(torch.Tensor.t_, x[1:]),
    lambda torch, x: in_torch(torch.neg, x[0], out=x[1]),
    lambda torch, x: in_torch(torch.neg, x, out=x[:0].clone()),
    lambda torch, x: in_torch(torch.sum, x),
]


@pytest.mark.parametrize("rows", [4, 1000])
@pytest.mark.parametrize("function", TORCH_PROGRAMS)
def test_pytorchs_views_and_writes_reach_the_tensor(function, rows, device):
    torch = pytest.importorskip("torch")

    def program(x):
        before = x + 0
        y = function(torch, x)
        assert type(y) is type(x)
        between = x + 0
        y *= 2
        x[0] += 1
        return before, between, x, y

    x, other = (torch.asarray(sample(rows), device=device) for _ in range(2))
    torch.testing.assert_close(ty.fuse(program)(x), program(other))


def test_what_no_tensor_can_be_stays_pytorchs():
    torch = pytest.importorskip("torch")
    x, weight = ty.asarray(sample()), torch.ones(6, dtype=torch.float64, requires_grad=True)
    assert in_torch(torch.Tensor.to_sparse, x).is_sparse
    assert in_torch(torch.mul, x, weight).requires_grad
    assert in_torch(torch.Tensor.to, x, torch.float8_e5m2).dtype == torch.float8_e5m2


def test_cupy_runs_what_numpy_would_pass_on_to_it():
    cupy = pytest.importorskip("cupy")

    def program(x):
        y = in_numpy(np.unwrap, x)
        assert type(y) is type(x)
        in_numpy(np.rot90, x)[0] = 5
        in_numpy(np.put, x, cupy.arange(2), cupy.zeros(2))
        return y + x

    x, other = cupy.asarray(sample()), cupy.asarray(sample())
    assert_allclose(ty.fuse(program)(x).get(), program(other).get())
    assert_array_equal(x.get(), other.get())
