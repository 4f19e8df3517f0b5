"""A fused function beside the plain one, where a library reads an argument in its own way."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilery as ty
from tilery._numpy.routes import TRANSLATIONS

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.array([[3, -1.5, 0, 7.25], [-2, 2.5, 7.25, 1], [0.5, -0.0, -6, 4]], np.float32)
SAMPLES = [X, X > 1, (abs(X) * 30).astype(np.uint8)]
REDUCTIONS = "sum prod min max argmin argmax any all var std mean cumsum cumprod".split()


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def arrays_of(result):
    if isinstance(result, (tuple, list)):
        return [array for item in result for array in arrays_of(item)]
    return [np.asarray(result.cpu().resolve_conj() if hasattr(result, "cpu") else result)]


def check(function, array, what=""):
    for actual, expected in zip(
        arrays_of(ty.fuse(function)(array)), arrays_of(function(array)), strict=True
    ):
        tolerance = 2e-3 if expected.dtype == np.float16 else 1e-5
        assert_allclose(actual, expected, rtol=tolerance, strict=True, err_msg=str(what))


def sweep(function, arrays, arguments):
    """Checks all the calls that the library takes."""
    checked = 0
    for array in arrays:
        for rest in arguments:

            def call(x, rest=rest):
                return function(x, **rest) if isinstance(rest, dict) else function(x, *rest)

            try:
                call(array)
            except (TypeError, ValueError, IndexError, OverflowError, RuntimeError):
                continue
            check(call, array, (array.dtype, rest))
            checked += 1
    assert checked > 0


def assigned(x, key, value):
    y = x * 1
    y[key] = value
    return y


UFUNCS = [f.__name__ for f in TRANSLATIONS if isinstance(f, np.ufunc) and not f.signature]


@pytest.mark.parametrize("name", [name for name in UFUNCS if name != "clip"])
def test_numpys_ufuncs(name):
    sweep(getattr(np, name), SAMPLES[1:], [(), (-1,), (3,), (SAMPLES[2],)])


@pytest.mark.parametrize(
    "name", [*REDUCTIONS, *"nansum nanvar nanmax median count_nonzero flip round sort".split()]
)
def test_numpys_axes(name):
    axes = [{"axis": axis} for axis in [(), (1, 0), -1, None]]
    sweep(getattr(np, name), SAMPLES, [(), {"ddof": 12}, {"dtype": np.float64}, *axes])


NUMPY_CODE = [
    lambda x: np.searchsorted(x[0, :1] * 0 + np.float32(0.1), 0.1, "right"),
    lambda x: np.concatenate([x, 0.1], axis=None),
    lambda x: np.stack([x[0, 0], 0.1]),
    lambda x: (x > 0).conj(),
    lambda x: (operator.eq(x, None), operator.ne(None, x), x == "a", x == Fraction(5, 2)),
    lambda x: ((x / 0) ** 0.5, 1 / x**0.5, np.power(x / 0, 0.5), np.power(x > 0, 0.5)),
    lambda x: x[np.array([1, 0, 1], np.uint8)],
    lambda x: x[None][0, :, [1, 2]],
]


@pytest.mark.parametrize("code", NUMPY_CODE)
def test_numpys_arguments(code):
    check(code, X)


CUBE = np.arange(24.0).reshape(2, 3, 4)
LAYOUTS = [CUBE, CUBE.T, CUBE.transpose(1, 0, 2), CUBE.T[::-2], CUBE.T[:, :1], CUBE[0, 0]]


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize(
    "code", [lambda x: x, lambda x: x * 2, lambda x: np.exp(x.T) - x.max(), lambda x: x * x.mean()]
)
def test_an_order_follows_numpys_layout(order, code):
    for array in LAYOUTS:
        check(lambda x: (code(x).ravel(order), code(x).flatten(order=order)), array)
        if order != "K":
            check(lambda x: np.reshape(code(x), (-1, 2), order=order), array)


@pytest.mark.parametrize(
    "code", [lambda x: x.copy(), lambda x: x.sum(0), lambda x: x + np.ones(x.shape)]
)
def test_a_result_lies_in_memory_as_numpys_does(code):
    assert_array_equal(ty.fuse(lambda x: code(x).ravel("K"))(CUBE.T), code(CUBE.T).ravel("K"))


SQUARE = X[:, :3]
SUBCLASSES = [SQUARE.view(np.matrix), np.ma.masked_less(SQUARE, 0)]


@pytest.mark.parametrize("other", SUBCLASSES)
@pytest.mark.parametrize(
    "code",
    [
        operator.mul,
        operator.add,
        operator.lt,
        lambda x, other: other * x,
        lambda x, other: operator.imul(x * 1, np.matrix(other)),
        np.multiply,
        np.dot,
        lambda x, other: np.concatenate([x, other]),
    ],
)
def test_a_subclass_keeps_its_arithmetic(other, code):
    actual, expected = ty.fuse(lambda x: code(x, other))(SQUARE), code(SQUARE, other)
    assert (type(actual), actual.tolist()) == (type(expected), expected.tolist())


def test_an_unknown_type_gets_its_turn():
    class Labelled:
        def __array__(self, dtype=None, copy=None):
            return X

        def __radd__(self, *_, **__):
            return "theirs"

        __array_ufunc__ = __array_function__ = __radd__

    x, other = ty.asarray(X), Labelled()
    assert [x + other, np.add(x, other), np.concatenate([x, other])] == ["theirs"] * 3


def test_a_users_ufunc_runs_itself():
    numba = pytest.importorskip("numba")

    @numba.vectorize(["float32(float32)"])
    def psi(v):
        return 2 * v

    assert_array_equal(ty.fuse(lambda x: psi(x))(X), 2 * X)


def test_a_users_torch_operator_runs_itself(torch, device):
    with torch.library._scoped_library("namesakes", "DEF") as library:
        library.define("softmax(Tensor x, int dim) -> Tensor")
        library.impl("softmax", lambda x, dim: x + dim, "CompositeExplicitAutograd")
        check(lambda x: torch.ops.namesakes.softmax(x, 1), torch.tensor(X, device=device))


def test_a_torch_subclass_keeps_its_arithmetic(torch):
    class Doubling(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            return result.as_subclass(torch.Tensor) * 2 if function is torch.add else result

    array = torch.tensor(X)
    check(lambda x: torch.add(x, array.as_subclass(Doubling)), array)
    with pytest.raises(TypeError, match="Doubling has arithmetic"):
        ty.fuse(abs)(array.as_subclass(Doubling))
    check(abs, torch.nn.Parameter(array, requires_grad=False))


TORCH_ELEMENTWISE = """abs acos acosh asin asinh atan atanh ceil conj cos cosh erf erfc exp exp2
    expm1 floor imag isfinite isinf isnan log log1p log2 log10 logical_not negative real reciprocal
    round rsqrt lgamma sigmoid signbit sin sinh sqrt square tan tanh trunc add atan2 bitwise_and
    bitwise_or bitwise_xor copysign divide floor_divide hypot logaddexp logical_and logical_or
    logical_xor maximum minimum multiply pow remainder subtract"""


@pytest.mark.parametrize("name", TORCH_ELEMENTWISE.split())
def test_torchs_elementwise_functions(name, torch, device):
    arrays = [torch.tensor(array, device=device) for array in SAMPLES[1:]]
    if name in ("imag", "hypot", "logaddexp"):
        arrays = [arrays[1] * (1j if name == "imag" else 1.0)]
    others = [-1, True, 300, torch.full((4,), 3, dtype=arrays[-1].dtype, device=device)]
    sweep(getattr(torch, name), arrays, [(), *((other,) for other in others)])


@pytest.mark.parametrize("name", [*REDUCTIONS, "amin", "amax"])
def test_torchs_dims(name, torch, device):
    dims = [{"dim": dim} for dim in [[], (1, 0), -1, None]]
    more = [(), {"dim": [], "keepdim": True}, {"correction": 12}]
    sweep(getattr(torch, name), [torch.tensor(a, device=device) for a in SAMPLES], dims + more)


TORCH_CODE = [
    lambda torch, x: x[(x > 0).to(torch.uint8)],
    lambda torch, x: assigned(x, (x[:, 0] > 0).to(torch.uint8), x[1]),
    lambda torch, x: x[None][0, :, [1, 2]],
    lambda torch, x: assigned(x[None], (0, slice(None), [1, 2, 3]), x[:, :3]),
    lambda torch, x: x[[[0, 1], [1, 2]]],
    lambda torch, x: (np.sqrt(2) * x, np.float64(1) / x, np.float64(0.1) < x * 0 + 0.1),
    lambda torch, x: ((x / 0) ** 0.5, x**-0.5),
    lambda torch, x: (torch.log_softmax(1 / x, 1), x[:, :0].log_softmax(1), operator.eq(x, None)),
    lambda torch, x: x.abs().to(torch.uint8).clamp(-1, 2),
    lambda torch, x: torch.where(x > 0, x.abs().to(torch.uint8), -1),
    lambda torch, x: x.clamp(max=float("nan")),
    lambda torch, x: torch.cat([x[0, :0], x]),
    lambda torch, x: operator.iadd(x.int(), torch.tensor(2)),
]


@pytest.mark.parametrize("code", TORCH_CODE)
def test_torchs_arguments(code, torch, device):
    check(lambda x: code(torch, x), torch.tensor(X, device=device))


def test_torch_takes_numpys_keywords_without_a_handover(torch, device):
    def centred(x):
        result = torch.sum(x - x.mean(axis=1, keepdims=True), axis=0).cumsum(axis=0)
        assert type(result) is type(x)
        return result

    check(centred, torch.tensor(X, device=str(device)))
    with pytest.raises(TypeError):
        ty.fuse(lambda x: x.sum(dim=0, axis=1))(torch.tensor(X))


def test_torchs_products_do_not_promote(torch, device):
    with pytest.raises(RuntimeError):
        ty.fuse(lambda x: x @ x.T.double())(torch.tensor(X, device=device))


HALF_CODE = [
    lambda h: h.sum() / h.numel(),
    lambda h: h / (h > 0).sum(),
    lambda h: (h * 65536.0, 65536 * h, h.mul(1.2345), h.clone().__imul__(1e5)),
    lambda h: (h / 1e5, h / 1e-5, 70000.0 / (h * 8), h // 1e-5),
    lambda h: (h * -1e5 + 70000.0, 70000.0 - h * 1e5, h + 0.1),
    lambda h: (h > 0.25001, h == 0.25001),
]


@pytest.mark.parametrize("code", HALF_CODE)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_torchs_halves_meet_numbers_in_float32(code, dtype, torch, device):
    h = torch.full((100_000,), 0.25, dtype=getattr(torch, dtype), device=device)
    torch.testing.assert_close(ty.fuse(code)(h), code(h), rtol=0, atol=0)


def test_eighs_automatic_method_has_two_spellings():
    for method in ("automatic", "auto"):
        assert_allclose(ty.linalg.eigvalsh([[2.0, 1], [1, 2]], method=method), [1, 3])
