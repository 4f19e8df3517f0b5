"""Steps that reduce. A float result is exact if every order gives it, and bounded otherwise."""

import numpy as np

import tilery as ty

from .elementwise import with_positive_zeros
from .program import agree
from .values import DTYPES, Value, cast, check, result_dtype, storage, ulp, widened

NAMES = ["sum", "max", "mean", "var", "argmax", "min", "prod", "std", "argmin", "any", "all"]


def _moments(name, wide, over, correction, eps):
    """The exact result, a bound on its error, and the largest number that can occur on the way."""
    size = np.abs(wide)
    count = np.sum(np.ones(wide.shape, int), **over).max(initial=0)
    # As promised, errors grow with the root of the count.
    growth = eps * (1 + np.sqrt(count))
    if name == "prod":
        exact = np.prod(wide, **over)
        ordinary = np.where((size > 0) & np.isfinite(size), size, 1)
        reach = np.maximum(
            np.prod(np.maximum(ordinary, 1), **over), 1 / np.prod(np.minimum(ordinary, 1), **over)
        )
        # Equal factors round alike, so here the errors do add up.
        return exact, 2 * count * eps * np.abs(exact), 4 * reach
    total = np.sum(np.where(np.isfinite(size), size, 0), **over)
    if name in ("sum", "mean"):
        divisor = count if name == "mean" else 1
        return np.sum(wide, **over) / divisor, growth * total / divisor, total
    mean = np.sum(wide, **{**over, "keepdims": True}) / count
    deviations, squares = np.sum(np.abs(wide - mean) ** 2, **over), np.sum(size**2, **over)
    freedom = count - correction if count > correction else np.nan
    # Chan, Golub and LeVeque's bound for one pass: it grows with the mean over the spread.
    error = (4 * growth * np.sqrt(deviations * squares) + growth**2 * squares) / freedom
    return deviations / freedom, error, 4 * count * np.nan_to_num(squares, nan=0, posinf=0)


def _rounded(name, array, dtype, over, correction):
    """The result of sum, prod, mean, var or std in floats, and its tolerance."""
    accumulator = np.finfo(np.result_type(storage(dtype), np.float32))
    wide = widened(array)
    exact, error, reach = _moments(name, wide, over, correction, float(accumulator.eps))
    if (
        name == "sum"
        and np.all(wide == np.round(wide))
        and np.all(reach < 2**24)
        and np.isfinite(wide).all()
    ):
        return cast(exact, dtype), None
    error = error + 4 * wide.size * accumulator.smallest_subnormal * (name in ("var", "std"))
    if name == "std":
        exact, error = (
            np.sqrt(exact),
            np.sqrt(exact)
            - np.sqrt(np.maximum(exact - error, 0))
            + np.sqrt(error) * (error > exact),
        )
    tolerance = np.where(np.isfinite(exact), error + ulp(exact, dtype), 0)
    # Whether a partial result overflows depends on the order, as does a complex infinity's form.
    unknown = (reach > accumulator.max) | (np.iscomplexobj(exact) & ~np.isfinite(exact))
    return cast(exact, dtype), np.where(unknown, np.inf, tolerance)


def _expect(name, x, over, options):
    function = getattr(np, name)
    if x.kind == "c" and name in ("min", "max", "argmin", "argmax"):
        raise TypeError("complex numbers have no order")
    dtype = options.get("dtype") or result_dtype(function, x)
    array = cast(x.array, dtype) if "dtype" in options else x.array
    if name in ("min", "max") or storage(dtype).kind not in "fc":
        return np.asarray(function(array, **over, **options)), dtype, None
    result, tolerance = _rounded(name, array, dtype, over, options.get("correction", 0))
    return result, dtype, tolerance


def reduce(program):
    x, name = program.operand(), program.choice(NAMES)
    axis = program.axes(x.array.ndim)
    if name.startswith("arg") and isinstance(axis, tuple):
        axis = axis[0] if axis else None
    over, options = {"axis": axis, "keepdims": program.one_in(2)}, {}
    if name in ("sum", "prod") and program.one_in(4):
        options["dtype"] = program.choice(DTYPES)
    if name in ("var", "std"):
        options["correction"] = program.choice([0, 1, 2.5])
    program.log(name, x, over, options)
    ours = {key: getattr(ty, given) if key == "dtype" else given for key, given in options.items()}
    results = agree(
        lambda: getattr(ty, name)(x.tensor, **over, **ours), lambda: _expect(name, x, over, options)
    )
    if not results:
        return
    value = Value(results[0], *results[1])
    if value.tolerance is None:
        value = with_positive_zeros(value)
    elif program.one_in(3):
        # Once evaluated it has bits that later steps can build on.
        value = Value(value.tensor, check(value), value.dtype)
    program.add(value)
