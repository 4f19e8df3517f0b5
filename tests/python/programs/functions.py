"""What each elementwise function must give: NumPy's result, but where docs/numerics.md differs."""

import math

import numpy as np

from .values import (
    Value,
    array_of,
    cast,
    common_dtype,
    epsilon,
    result_dtype,
    storage,
    ulp,
    widened,
)

# The documented bounds in ULPs: on the CPU, and the larger of the two on a GPU.
ULPS = {
    **dict.fromkeys(["expm1", "log", "log2", "log1p"], (1, 1)),
    **dict.fromkeys(["exp", "exp2", "log10", "cosh", "rsqrt"], (1, 2)),
    **dict.fromkeys(["sin", "cos", "asin", "acos", "atan", "erf"], (1, 2)),
    **dict.fromkeys(["atan2", "hypot", "sinh", "atanh", "asinh"], (1, 3)),
    **dict.fromkeys(["tan", "pow", "acosh"], (1, 4)),
    "tanh": (2, 2),
    "sigmoid": (3, 4),
    "logaddexp": (3, 4),
}
ROUNDED_IF_COMPLEX = {"abs", "divide", "reciprocal", "sign", "sqrt"}
ORDERING = {"greater", "greater_equal", "less", "less_equal", "maximum", "minimum"}
BINARY = [
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "equal"),
    *("not_equal", *sorted(ORDERING), "logical_and", "logical_or", "logical_xor", "bitwise_and"),
    *("bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift", "copysign"),
    *("nextafter", "atan2", "hypot", "logaddexp"),
]
UNARY = [
    *("negative", "positive", "abs", "sign", "square", "reciprocal", "sqrt", "floor", "ceil"),
    *("trunc", "round", "isnan", "isinf", "isfinite", "signbit", "real", "imag", "conj"),
    *("logical_not", "bitwise_invert", *(name for name in ULPS if name not in BINARY)),
]


def _multiply(a, b):
    """NumPy contracts complex products on some processors."""
    product = np.array(np.multiply(a, b))
    if product.dtype.kind == "c":
        a, b = np.asarray(a, product.dtype), np.asarray(b, product.dtype)
        product.real = a.real * b.real - a.imag * b.imag
        product.imag = a.real * b.imag + a.imag * b.real
    return product


def _pow(a, b):
    if np.result_type(a, b).kind in "iu" and isinstance(b, int) and b < 0:
        raise ValueError("a negative plain exponent, whether or not the dtype holds it")
    if np.result_type(a, b).kind == "f":
        # NumPy takes a square root for a lone exponent of 0.5, which is wrong at -0 and -inf.
        power = np.pow(a, b)
        if power.dtype == np.longdouble:
            # The C library's long double gives inf for pow(-inf, -2**63).
            power = np.where(np.isinf(a), np.pow(a.astype(float), b.astype(float)), power)
        return np.where(np.equal(b, 0.5) & (np.isinf(a) | np.equal(a, 0)), abs(a), power).astype(
            power.dtype
        )
    if np.result_type(a, b).kind != "i" or not isinstance(b, np.ndarray):
        return np.pow(a, b)
    return np.where((b < 0) & (np.abs(a) != 1), 0, np.pow(a, np.where(b < 0, b & True, b)))


def _log1p(x):
    """NumPy's complex one loses the digits of a small argument."""
    if x.dtype == np.clongdouble:
        return np.where(
            abs(x) < 1e-3,
            x * np.polyval([(-1) ** k / widened(k + 1) for k in range(6, -1, -1)], x),
            np.log1p(x),
        )
    return np.log1p(x)


def _erf(x):
    return np.vectorize(math.erf, [np.sqrt(x).dtype])(x.astype(float, casting="same_kind"))


def _nextafter(a, b):
    """For float16, NumPy steps from 0 to -0 by staying where it is."""
    stepped = np.nextafter(a, b)
    b = np.asarray(b, stepped.dtype)
    return np.where(a == b, b, stepped)


_OWN = {
    "multiply": _multiply,
    "square": lambda x: _multiply(x, x) if np.iscomplexobj(x) else np.square(x),
    "pow": _pow,
    "reciprocal": lambda x: 1.0 / x,
    "round": lambda x: x if x.dtype == bool else np.round(x),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + 1 / np.exp(x)),
    "log1p": _log1p,
    "erf": _erf,
    "nextafter": _nextafter,
}


def _tolerance(name, wide, exact, dtype, device):
    unit = ulp(exact, dtype)
    if not any(map(np.iscomplexobj, wide)):
        if name == "logaddexp":
            # The two terms can cancel, and the exponential magnifies the rounding of a - b.
            gap = np.abs(wide[0] - wide[1])
            term = np.log1p(np.exp(-gap))
            unit = unit + epsilon(dtype) * np.nan_to_num(term * (1 + gap))
        ulps = 1 if dtype in ("float16", "bfloat16") else ULPS[name][device != "cpu"]
        # The oracle for erf is itself only a double.
        return np.where(np.isfinite(exact), (ulps + (name == "erf")) * unit, 0)
    ulps = 16 if name in ("tan", "tanh") else 8
    if name == "pow":
        ulps = ulps * (1 + np.abs(wide[1]) * (1 + np.abs(np.log(wide[0]))))
    elif name == "exp2":
        ulps = ulps * (1 + np.abs(wide[0]))
    elif name == "sigmoid":
        # 1 + exp(-z) cancels near the poles.
        ulps = ulps * (1 + np.abs(exact))
    # Complex infinities have rules of their own, which NumPy follows only in part.
    judged = np.isfinite(cast(exact, dtype)) & (ulps * epsilon(dtype) < 0.1)
    for operand in wide:
        judged = judged & np.isfinite(operand)
    return np.where(judged, ulps * unit, np.inf)


def expect(name, operands, device):
    """The array, the dtype, and the tolerance if the result is not exact. Raises as NumPy does."""
    function = _OWN.get(name) or getattr(np, name)
    common = common_dtype(*operands)
    is_complex = storage(common).kind == "c"
    if is_complex and name in ORDERING:
        raise TypeError("complex numbers have no order")
    dtype = result_dtype(function, *operands)
    arrays = [array_of(x) for x in operands]
    if common == "bfloat16" and not name.startswith("logical"):
        arrays = [cast(x, common) for x in arrays]
    kind = storage(dtype).kind
    if not (name in ULPS and kind in "fc" or is_complex and name in ROUNDED_IF_COMPLEX):
        result = np.asarray(function(*arrays))
        if name == "nextafter" and dtype == "bfloat16":
            outwards = np.abs(result) > np.abs(arrays[0])
            result = ((result.view("u4") + np.uint32(0xFFFF) * outwards) >> 16 << 16).view("f4")
        return cast(result, dtype), dtype, None
    wide = [
        widened(cast(x.array if isinstance(x, Value) else x, common if is_complex else dtype))
        for x in operands
    ]
    exact = np.asarray(function(*wide))
    return cast(exact, dtype), dtype, _tolerance(name, wide, exact, dtype, device)
