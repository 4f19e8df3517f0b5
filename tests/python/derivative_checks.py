"""Derivatives beside differences in float64, and `vmap` beside a loop."""

import numpy as np

import tilery as ty

STEP = 1e-6


def normal(*shape, seed=0, dtype=np.float64):
    rng = np.random.default_rng([seed, *shape])
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def uniform(low, high, *shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)


def hosted(tensors):
    ty.eval(*tensors)
    return [np.asarray(x.to_device("cpu")) for x in tensors]


def _listing(f):
    def listed(*args):
        result = f(*args)
        return tuple(result) if isinstance(result, (tuple, list)) else (result,)

    return listed


def _like(arrays, seed):
    return [normal(*x.shape, seed=seed + i, dtype=x.dtype) for i, x in enumerate(arrays)]


def _dot(first, second):
    return sum(np.vdot(a, b).real for a, b in zip(first, second, strict=True))


def check_derivatives(f, *arrays, device="cpu", order=2, tolerance=1e-6):
    """Forward mode against differences, and reverse against forward. For a higher order, the same
    for the pullback, as a function of the primals and the cotangents."""
    f = _listing(f)

    def on(values):
        return tuple(ty.asarray(x, device=device) for x in values)

    directions = _like(arrays, 10 * order)
    above, below = (
        hosted(f(*on(x + step * d for x, d in zip(arrays, directions, strict=True))))
        for step in (STEP, -STEP)
    )
    values, tangents = ty.jvp(f, on(arrays), on(directions))
    found = hosted([*values, *tangents])
    values, tangents = found[: len(above)], found[len(above) :]
    for value, tangent, high, low in zip(values, tangents, above, below, strict=True):
        assert (tangent.shape, tangent.dtype) == (high.shape, high.dtype)
        slope = (high - low) / (2 * STEP)
        allowed = tolerance * max(1, np.abs(slope).max(initial=0), np.abs(high).max(initial=0))
        np.testing.assert_allclose(value, (high + low) / 2, 0, allowed, equal_nan=False)
        np.testing.assert_allclose(tangent, slope, 0, allowed, equal_nan=False)

    weights = _like(values, 10 * order + 5)
    cotangents = hosted(ty.vjp(f, *on(arrays))[1](on(weights)))
    assert [(x.shape, x.dtype) for x in cotangents] == [(x.shape, x.dtype) for x in arrays]
    size = 1 + _dot(map(np.abs, weights), map(np.abs, tangents))
    assert abs(_dot(cotangents, directions) - _dot(weights, tangents)) <= 1e-4 * tolerance * size

    def pullback(*args):
        return ty.vjp(f, *args[: len(arrays)])[1](args[len(arrays) :])

    if order > 1:
        options = {"device": device, "order": order - 1, "tolerance": tolerance}
        check_derivatives(pullback, *arrays, *weights, **options)


def check_batches(f, *arrays, device="cpu"):
    """With the batch on all arguments, and on each alone."""
    f = _listing(f)
    batches = [np.stack([x, x * 0.96875, x * 0.9375]) for x in arrays]
    places = range(len(arrays))
    for mapped in {tuple(places), *((place,) for place in places)}:

        def arguments(pick, mapped=mapped):
            return (
                ty.asarray(batches[i][pick] if i in mapped else arrays[i], device=device)
                for i in places
            )

        axes = tuple(0 if i in mapped else None for i in places)
        found = hosted(ty.vmap(f, axes)(*arguments(...)))
        items = [hosted(f(*arguments(number))) for number in range(3)]
        for result, expected in zip(found, zip(*items, strict=True), strict=True):
            np.testing.assert_allclose(result, np.stack(expected), 1e-10, 1e-11, strict=True)


def close(found, expected):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-12, atol=1e-15, equal_nan=False)
