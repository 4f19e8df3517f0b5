"""The rule of each operation, to second order, and its batches."""

import numpy as np
import pytest
from derivative_checks import check_batches, check_derivatives, hosted, normal, uniform

import tilery as ty

C = np.complex128


def each(names, *args):
    return [getattr(ty, name)(*args) for name in names.split()]


SMOOTH = (
    "negative positive abs sign square reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p "
    "sigmoid sin cos tan asin acos atan sinh cosh tanh asinh atanh real imag conj round nan_to_num"
)
SPECIAL = "erf erfc ndtri lgamma digamma floor ceil trunc"
BESSEL = " ".join(f"bessel_{k}" for k in "i0 i1 i0e i1e j0 j1 k0 k1 k0e k1e y0 y1".split())
BINARY = "add subtract multiply divide pow"
REAL_BINARY = "maximum minimum remainder floor_divide copysign hypot logaddexp atan2"
INSIDE = uniform(0.1, 0.9, 7)

ELEMENTWISE = {
    "real": (lambda x: [*each(SMOOTH, x), ty.acosh(x + 1)], INSIDE),
    "complex": (lambda z: each(SMOOTH + " acosh", z), normal(5, dtype=C)),
    "special": (lambda x: [*each(SPECIAL, x), ty.polygamma(2, x)], INSIDE),
    "binary": (lambda x, y: each(f"{BINARY} {REAL_BINARY}", x, y), INSIDE, normal(3, 1)),
    "binary complex": (lambda z, x: each(BINARY, z, x), normal(2, 3, dtype=C), normal(3)),
    "powers": (lambda x: [x**p for p in (-1, -0.5, 0, 0.5, 1, 1.5, 3, 4.25)] + [2**x], INSIDE),
    "choices": (
        lambda x, y: [ty.where(x > y, x * y, 2), ty.clip(x, -0.5, y * y), ty.fma(x, y, x)],
        normal(9),
        normal(9, seed=1),
    ),
}


def assigned(x, y):
    x = x * x
    x[1:3, ::2] = y[:2, :3] * x[:2, :3]
    x.T[4] *= 3
    x[::-1, 1:] += x[:, :-1]
    x[x > 1] = 0.5
    x[[0, 3, 0], 1] = y[2, :3]
    return x


def rows_in_turn(x):
    x = x * 1
    for i in range(1, 70):
        x[i] = ty.sin(x[i - 1]) + x[i]
    return x


INDICES = np.array([[3, 0, 0], [-1, 2, 3]])
WINDOW = {"stride": (2, 1), "dilation": (1, 2), "padding": "same"}
MATRIX, CUBE = normal(4, 5), normal(3, 4, 5)


def beside(x, array):
    return ty.asarray(array, device=x.device)


def weighted(a, b):
    return a[0] + b[0], a[1] * ty.exp(b[0]) + b[1]


PRODUCT = ty.Reducer(identity=(1,), lift=lambda x, _: (x**3,), merge=lambda a, b: (a[0] * b[0],))
DISCOUNTED = ty.Reducer(identity=(0, 0), lift=lambda x, _: (x, x), merge=weighted)

STRUCTURED = {
    "slices": (lambda x: [x[1:, ::-2] ** 2, x[2], x[None, ..., 1], x.T[::3, 1:3]], MATRIX),
    "reshapes": (
        lambda x: [x.reshape(5, 12) ** 2, x[:, 1:].mT.reshape(-1), x.reshape(4, 15)],
        CUBE,
    ),
    "repeats": (
        lambda x: [
            ty.tile(x, (2, 1, 5)),
            ty.repeat(x, 5, axis=0),
            ty.roll(x, (1, -2), axis=(0, 1)),
        ],
        MATRIX,
    ),
    "pads": (
        lambda x: [ty.pad(x, ((2, 1), (7, 13)), mode=m) for m in ("edge", "reflect", "wrap")],
        MATRIX,
    ),
    "joins": (
        lambda x, y: [ty.concat([x, y * y, x]), ty.stack([x[0], y[1]], axis=1)],
        MATRIX,
        MATRIX,
    ),
    "diagonals": (lambda x: [ty.diagonal(x, offset=1), ty.trace(x), ty.triu(x)], CUBE),
    "assignment": (assigned, MATRIX, normal(3, 3)),
    "gathers": (
        lambda x: [
            x[:, INDICES] ** 2,
            x[[0, 2], :, [1, 1]],
            ty.take_along_axis(x, beside(x, INDICES[:1, :, None]), axis=1),
        ],
        CUBE,
    ),
    "scatters": (
        lambda x, y: [
            f(x, (slice(1, None), beside(x, INDICES)), y * y)
            for f in (ty.scatter, ty.scatter_add, ty.scatter_min, ty.scatter_max)
        ],
        MATRIX,
        normal(2, 3),
    ),
    "reductions": (
        lambda x: [
            f(x, axis=axis)
            for f in (ty.sum, ty.mean, ty.prod, ty.max, ty.min, ty.var, ty.std, ty.logsumexp)
            for axis in (1, (0, 2))
        ],
        CUBE,
    ),
    "complex reductions": (
        lambda z: [f(z, axis=0) for f in (ty.sum, ty.mean, ty.prod, ty.var, ty.cumulative_prod)],
        normal(4, 2, dtype=C),
    ),
    "without nan": (
        lambda x: [
            f(ty.where(beside(x, np.eye(4, 5) > 0), np.nan, x), axis=1)
            for f in (ty.nansum, ty.nanprod, ty.nanmean, ty.nanstd, ty.nanmin, ty.nanmax)
        ],
        MATRIX,
    ),
    "softmax": (lambda x: [ty.softmax(x, axis=0), ty.log_softmax(x, axis=-1)], MATRIX),
    "scans": (
        lambda x: (
            [f(x, axis=1, include_initial=True) for f in (ty.cumulative_sum, ty.cumulative_prod)]
            + [ty.cumulative_min(x, axis=0), ty.cumulative_max(x, axis=2)]
        ),
        CUBE,
    ),
    "own reducers": (
        lambda x: [*ty.reduce(x, PRODUCT, axis=1), *ty.scan(x, DISCOUNTED, axis=1)],
        MATRIX,
    ),
    "order": (
        lambda x: [
            ty.sort(x * x, axis=0, descending=True),
            ty.median(x),
            ty.quantile(x, 0.3, axis=1),
        ],
        MATRIX,
    ),
    "small products": (
        lambda a, b: [a @ b, a[0] @ b, a @ b[0, :, 0]],
        CUBE,
        normal(3, 5, 2, dtype=C),
    ),
    "large products": (
        lambda a, b: [a @ b, ty.einsum("bij,kj->kbi", a, b.T)],
        normal(2, 21, 33, dtype=C),
        normal(33, 19, dtype=C),
    ),
    "filters": (lambda x, k: ty.convolve(x, k, **WINDOW), normal(7, 6), normal(3, 2)),
    "pools": (
        lambda x: [ty.max_pool(x, (3, 2), **WINDOW), ty.avg_pool(x, (2, 3)), ty.inflate(x, (2, 3))],
        normal(7, 6),
    ),
    "channels": (
        lambda x, w: ty.conv(x, w, groups=2, **WINDOW),
        normal(2, 16, 6, 5),
        normal(16, 8, 3, 2),
    ),
    "fourier": (
        lambda z: [
            ty.fft.fft(z, n=7),
            ty.fft.ifft2(z),
            ty.fft.irfft2(z),
            ty.fft.hfft(z, n=7, axis=0),
        ],
        normal(4, 5, dtype=C),
    ),
    "real fourier": (lambda x: [ty.fft.rfft(x), ty.fft.rfftn(x.T, norm="ortho")], MATRIX),
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_rules(device, name):
    check_derivatives(*ELEMENTWISE[name], device=device)


@pytest.mark.parametrize("name", STRUCTURED)
def test_rules(device, name):
    check_derivatives(*STRUCTURED[name], device=device)


@pytest.mark.parametrize("name", STRUCTURED)
def test_batches(device, name):
    check_batches(*STRUCTURED[name], device=device)


def test_bessel_functions(device):
    check_derivatives(lambda x: each(BESSEL, x), uniform(0.2, 9, 7), device=device, order=1)


@pytest.mark.parametrize("name", ["igamma", "igammac", "zeta", "betainc"])
def test_special_functions_of_their_parameters(device, name):
    arrays = [uniform(1.1, 9, 9), uniform(0.1, 12, 9, seed=1), uniform(0.05, 0.95, 9, seed=2)]
    arrays = arrays[: 3 if name == "betainc" else 2]
    check_derivatives(getattr(ty, name), *arrays, device=device, order=1, tolerance=1e-8)


def test_shapes_that_depend_on_values(device):
    def f(x):
        counts = beside(x, [2, 0, 1, 3, 1])
        return x[x > 0] ** 2, x[x > 1.4], ty.unique_values(x), ty.repeat(x, counts, axis=1)

    check_derivatives(f, MATRIX, device=device)


def test_rows_that_are_written_in_turn(device):
    check_derivatives(rows_in_turn, normal(70, 3), device=device, order=1)


def random_view(rng, x):
    axis = int(rng.integers(x.ndim))
    extent = x.shape[axis]
    widths = [(0, 0)] * x.ndim
    widths[axis] = tuple(int(width) for width in rng.integers(0, 2 * extent + 1, 2))
    key = (slice(None),) * axis + (
        slice(int(rng.integers(extent)), None, int(rng.choice([1, 2, -1, -3]))),
    )
    taps, spacing = int(rng.integers(1, 4)), [int(step) for step in rng.integers(1, 4, 2)]
    window = {"axis": (axis,), "stride": spacing[0], "dilation": spacing[1], "padding": "full"}
    views = [
        lambda x: x[key],
        lambda x: ty.moveaxis(x, axis, 0).reshape(-1, extent),
        lambda x: ty.roll(x, widths[axis][0], axis=axis),
        lambda x: ty.repeat(x, taps, axis=axis),
        lambda x: ty.extract_patches(x, (taps,), **window),
        lambda x: ty.broadcast_to(x, (2, *x.shape)),
        lambda x: ty.diagonal(x, offset=1) if x.ndim > 1 and x.shape[-1] > 1 else x,
        *(lambda x, m=m: ty.pad(x, widths, mode=m) for m in ("edge", "reflect", "wrap")),
    ]
    return views[rng.integers(len(views))]


@pytest.mark.parametrize("seed", range(40))
def test_a_view_sums_back_to_where_it_read(device, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(int(extent) for extent in rng.integers(1, 8, rng.integers(1, 4)))
    views, places = [], ty.arange(np.prod(shape), device=device).reshape(shape)
    for _ in range(3):
        views.append(random_view(rng, places))
        places = views[-1](places + 1) - 1
    weights = rng.integers(1, 100, places.shape).astype(float)

    def viewed(x):
        for view in views:
            x = view(x)
        return x

    found = ty.vjp(viewed, ty.zeros(shape, device=device))[1](beside(places, weights))
    # Padding is at -1.
    sums = np.bincount(hosted([places])[0].ravel() + 1, weights.ravel(), np.prod(shape) + 1)
    np.testing.assert_array_equal(hosted(found)[0], sums[1:].reshape(shape))
